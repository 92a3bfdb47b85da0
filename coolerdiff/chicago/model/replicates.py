"""Filtering each replicate, and merging several."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs, split_keys, union
from coolerdiff.errors import InputError

# What each filter is called in run.json and in the audit.
FILTERS = {
    "input": "in the input",
    "length": "other end within minFragLen and maxFragLen",
    "self": "not a fragment with itself",
    "bait_reads": "bait has minNPerBait reads",
    "adjacent": "not adjacent (removeAdjacent)",
    "proximal": "bait has a pair within maxLBrownEst",
    "model": "other end not among the noisiest (tlb.filterTopPercent)",
}
Tally = dict[str, dict[str, int]]


def filter_replicate(blocks: list[Pairs], design: Design, name: str) -> Tally:
    """Filter ``blocks`` in place, and count the baits, rows and reads that each step leaves."""
    settings, fragments = design.settings, design.fragments
    left: dict[str, Counter] = {step: Counter() for step in FILTERS if step != "model"}
    best = 0
    for index, pairs in enumerate(blocks):
        keep = np.ones(len(pairs), bool)
        left["input"].update(tally(pairs, keep))
        keep &= design.fits_length[pairs.other]
        left["length"].update(tally(pairs, keep))
        keep &= pairs.distance != 0
        left["self"].update(tally(pairs, keep))
        reads = np.bincount(pairs.bait, pairs.count * keep)
        best = max(best, int(reads.max(initial=0)))
        keep &= reads[pairs.bait] >= settings.min_bait_reads
        left["bait_reads"].update(tally(pairs, keep))
        if settings.remove_adjacent:
            bait_ids = fragments.ids[fragments.baits][pairs.bait]
            keep &= np.abs(fragments.ids[pairs.other] - bait_ids) != 1
        left["adjacent"].update(tally(pairs, keep))
        proximal = (np.abs(pairs.distance) < settings.max_distance) & keep
        keep &= np.bincount(pairs.bait, proximal & ~fragments.is_bait[pairs.other])[pairs.bait] > 0
        left["proximal"].update(tally(pairs, keep))
        blocks[index] = pairs[keep]
    causes = {
        "input": "it holds no reads on a bait",
        "length": f"no other end is {settings.min_length:,} to {settings.max_length:,} bp long; "
        "change minFragLen and maxFragLen",
        "bait_reads": f"the best has {best:,} reads; "
        f"lower minNPerBait from {settings.min_bait_reads:,}",
        "proximal": "none has reads with a fragment that is no bait, is not adjacent and lies "
        f"within {settings.max_distance:,} bp; raise maxLBrownEst",
    }
    for step, cause in causes.items():
        if not left[step]["rows"]:
            raise InputError(f"every bait of {name} is filtered out: {cause}")
    return {step: dict(counts) for step, counts in left.items()}


def tally(pairs: Pairs, keep: np.ndarray) -> dict[str, int]:
    baits = pairs.bait[keep]
    return {
        "baits": int(np.count_nonzero(np.diff(baits, prepend=-1))),
        "rows": len(baits),
        "reads": int(pairs.count.sum(dtype=np.int64, where=keep)),
    }


def replicate_factors(replicates: Sequence[Sequence[Pairs]], design: Design) -> np.ndarray:
    """CHiCAGO's s_k: the median, over baits, of a replicate's share of the proximal reads."""
    totals = np.zeros((len(replicates), len(design.fragments.baits)))
    for total, blocks in zip(totals, replicates, strict=True):
        for pairs in blocks:
            near = pairs[np.abs(pairs.distance) < design.settings.max_distance]
            total += np.bincount(near.bait, near.count, len(total))
    totals = totals[:, (totals > 0).all(axis=0)]
    if not totals.size:
        raise InputError(
            "no bait passes the filters in every replicate, so they cannot be merged; "
            "lower minNPerBait, or call them one at a time"
        )
    return np.median(totals / np.exp(np.log(totals).mean(axis=0)), axis=1)


def merge(parts: Sequence[Pairs], factors: np.ndarray) -> Pairs:
    """The weighted mean count of the pairs in one block of each replicate."""
    key_sets = [pairs.keys for pairs in parts]
    keys = union(key_sets)
    total, distance = np.zeros(len(keys)), np.zeros(len(keys), np.int32)
    for pairs, own, factor in zip(parts, key_sets, factors, strict=True):
        rows = keys.searchsorted(own)
        total[rows] += factor * pairs.count
        distance[rows] = pairs.distance
    return Pairs(*split_keys(keys), whole(total / factors.sum()), distance)


def whole(counts: np.ndarray) -> np.ndarray:
    """Scaled counts as CHiCAGO rounds them: halves to even, and never to 0."""
    return np.clip(np.rint(counts), 1, 2**31 - 1).astype(np.int32)
