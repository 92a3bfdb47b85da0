"""One data set with its fitted model: a replicate, or the merge of several."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from coolerdiff.chicago.model.background import Background
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import (
    BLOCK_BAITS,
    Pairs,
    look_up,
    pair_keys,
    split_keys,
    union,
)
from coolerdiff.chicago.model.replicates import Tally, merge, replicate_factors, tally
from coolerdiff.chicago.model.weight_fit import Tested
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import MERGED
from coolerdiff.errors import InputError


@dataclass(frozen=True)
class FittedSample:
    """``replicates`` and their ``factors`` (s_k) are empty unless the sample is a merge."""

    name: str
    design: Design
    blocks: Sequence[Pairs]
    background: Background
    filters: Tally
    replicates: Sequence["FittedSample"] = ()
    factors: Sequence[float] = ()

    @classmethod
    def fit(
        cls,
        name: str,
        design: Design,
        blocks: Sequence[Pairs],
        filters: Tally,
        replicates: Sequence["FittedSample"] = (),
        factors: Sequence[float] = (),
    ) -> "FittedSample":
        try:
            background = Background.fit(blocks, design)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        left: Counter = Counter()
        for pairs in blocks:
            left.update(tally(pairs, background.covers(pairs)))
        filters = filters | {"model": dict(left)}
        return cls(name, design, blocks, background, filters, replicates, factors)

    @classmethod
    def merged(cls, replicates: Sequence["FittedSample"]) -> "FittedSample":
        design, counts = replicates[0].design, [replicate.blocks for replicate in replicates]
        factors = replicate_factors(counts, design)
        blocks = [merge(parts, factors) for parts in zip(*counts, strict=True)]
        return cls.fit(MERGED, design, blocks, {}, replicates, factors.tolist())

    def covered(self, block: int) -> Pairs:
        pairs = self.blocks[block]
        return pairs[self.background.covers(pairs)]

    def tested(self) -> Iterator[Tested]:
        fragments = self.design.fragments
        for pairs in map(self.covered, range(len(self.blocks))):
            keys = pair_keys(fragments.ids[fragments.baits[pairs.bait]], fragments.ids[pairs.other])
            yield keys, pairs.span, self.background.test(pairs)[2]

    def calls(
        self, passing: np.ndarray, weights: Weights, bait_bait: str, cutoff: float
    ) -> pd.DataFrame:
        """The rows to export, given the keys of those whose own score is ``passing``."""
        reverse = self._reverse(passing)
        rows = self.report(union([passing, reverse[reverse >= 0]]), weights, bait_bait)
        return rows[rows["score"] >= cutoff]

    def report(self, keys: np.ndarray, weights: Weights, bait_bait: str) -> pd.DataFrame:
        """The count and score of some pairs; the score is NaN for one that was not tested."""
        counts, scores = self._scores(keys, weights)
        if bait_bait != "both":
            combine = np.fmax if bait_bait == "max" else np.fmin
            both = combine(scores, self._scores(self._reverse(keys), weights)[1])
            scores = np.where(np.isnan(scores), np.nan, both)
        bait, other = split_keys(keys)
        return pd.DataFrame({"bait": bait, "other": other, "count": counts, "score": scores})

    def _reverse(self, keys: np.ndarray) -> np.ndarray:
        """The key of each pair's other direction; negative if its other end is no bait."""
        bait, other = split_keys(keys)
        return pair_keys(self.design.fragments.bait_of[other], self.design.fragments.baits[bait])

    def _scores(self, keys: np.ndarray, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        counts, scores = np.zeros(len(keys), np.int32), np.full(len(keys), np.nan)
        blocks = split_keys(keys)[0] // BLOCK_BAITS
        for block in np.unique(blocks[blocks >= 0]):
            wanted, pairs = np.flatnonzero(blocks == block), self.blocks[block]
            rows = look_up(pairs.keys, np.arange(len(pairs)), keys[wanted], -1)
            wanted, pairs = wanted[rows >= 0], pairs[rows[rows >= 0]]
            covered = self.background.covers(pairs)
            wanted, pairs = wanted[covered], pairs[covered]
            counts[wanted] = pairs.count
            scores[wanted] = weights.rescore(self.background.test(pairs)[2], pairs.span)
        return counts, scores
