"""The samples of a comparison: where their counts are, their one design, and reading them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.chicago.comparing.counts import CountsOnDisk, add_up
from coolerdiff.chicago.formats.counts import Copies, CountFile, ends_seen, refuse_cut_short
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.formats.record import RECORD, read_record, recorded_design
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs
from coolerdiff.chicago.model.replicates import filter_replicate
from coolerdiff.engine.folder import PathLike
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.io.cool.source import split_uri

# The filters that `call` has applied to the table in its folder, and that cannot be undone.
_APPLIED = ("minFragLen", "maxFragLen", "removeAdjacent")
# Noise puts a read or two on a trans pair. More is an interaction, which says nothing of its end.
_NOISE_READS = 3


@dataclass(frozen=True)
class Samples:
    """Filtered counts. The arrays have a column per sample.

    Attributes
    ----------
    passed
        Whether each bait passed CHiCAGO's filters.
    trans_reads
        Of each fragment as an other end.
    known
        Whether each fragment's counts are known in all samples. A folder of ``call`` lacks those
        of its noisiest other ends.
    """

    design: Design
    counts: Sequence[CountsOnDisk]
    passed: np.ndarray
    trans_reads: np.ndarray
    known: np.ndarray


def find_counts(uri: Any) -> list[CountFile]:
    """A chinput or a cooler, or each replicate in a folder of ``call``."""
    path, group = split_uri(uri)
    if path.is_dir():
        if not (path / RECORD).exists():
            raise InputError(f"{path} is a folder, but not one of `coolerdiff chicago call`")
        folders = [path / "replicates" / name for name in read_record(path).get("replicates", ())]
        return [CountFile(folder.name, folder, "/") for folder in folders or [path]]
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    return [CountFile(path.name, path, group)]


def refuse_repeats(files: Sequence[CountFile]) -> None:
    places = [(file.path.resolve(), file.group) for file in files]
    for k, place in enumerate(places):
        if place in places[:k]:
            raise InputError(f"{files[k]} is listed twice; give each library once")


def shared_design(
    files: Sequence[CountFile], folder: PathLike | None, given: Mapping[str, Any]
) -> Design:
    """That of ``folder``, or else of the runs. A run also brings its settings."""
    runs = {file.path: recorded_design(file.path) for file in files if file.path.is_dir()}
    if folder is None and not runs:
        raise InputError("give the folder with the rmap and baitmap, with --design")
    own, recorded = next(iter(runs.values()), (Path(), {}))
    design = open_design(folder or own, recorded | dict(given), advise=True)
    used = design.settings.named()
    for path in dict.fromkeys(path.resolve() for path, _ in runs.values()):
        if not design.fragments.same_as(open_design(path, {}).fragments):
            raise InputError(
                f"{path.parent} was called with another rmap or baitmap than that in "
                f"{folder or own}; samples of different designs cannot be compared"
            )
    for run, (_, settings) in runs.items():
        for name in (*_APPLIED, *given.keys() & {"minNPerBait"}):
            if settings[name] != used[name]:
                raise InputError(
                    f"{run} was called with {name} {settings[name]}, not {used[name]}; call all "
                    "samples with the same settings, or compare their chinput files"
                )
    return design


def read_samples(
    names: Sequence[str], files: Sequence[Sequence[CountFile]], design: Design, scratch: Path
) -> Samples:
    """A sample's several files are technical replicates, and are summed."""
    fragments, reader = design.fragments, _Reader(design, {}, Copies())
    passed, present = np.zeros((2, len(fragments.baits), len(names)), bool)
    trans_reads = np.zeros((len(fragments), len(names)), np.float32)
    counts = []
    for k in track(range(len(names)), "Reading"):
        blocks = reader.read(names[k], files[k])
        for pairs in blocks:
            passed[pairs.bait, k] = True
            trans = pairs[pairs.trans]
            reads = np.minimum(trans.count, _NOISE_READS)
            trans_reads[:, k] += np.bincount(trans.other, reads, len(fragments))
        present[:, k] = np.any([reader.seen[f][0][fragments.baits] for f in files[k]], axis=0)
        counts.append(CountsOnDisk.write(scratch / str(k), blocks, fragments))
        blocks.clear()
    texts = [file for file in reader.seen if not file.path.is_dir()]
    refuse_cut_short(texts, [reader.seen[file] for file in texts], design)
    _refuse_other_baits(names, passed, present)
    known = np.ones(len(fragments), bool)
    for file, (_, as_other_end) in reader.seen.items():
        if file.path.is_dir():
            known[_left_out(file.path, as_other_end, trans_reads.sum(axis=1))] = False
    return Samples(design, counts, passed, trans_reads, known)


@dataclass(frozen=True)
class _Reader:
    """``seen`` has the ends of each file's pairs."""

    design: Design
    seen: dict[CountFile, np.ndarray]
    copies: Copies

    def read(self, name: str, files: Sequence[CountFile]) -> list[Pairs]:
        blocks: list[Pairs] = []
        for file in files:
            own = file.read(self.design)
            self.copies.refuse(file, own)
            self.seen[file] = ends_seen(own, self.design)
            if blocks:
                own = [add_up(p, self.design.fragments) for p in zip(blocks, own, strict=True)]
            blocks = own
        if not all(file.path.is_dir() for file in files):
            filter_replicate(blocks, self.design, name)
        return blocks


def _refuse_other_baits(names: Sequence[str], passed: np.ndarray, present: np.ndarray) -> None:
    """Even a failed bait has some reads, unless the sample's baitmap did not have it."""
    lacking = (~present).T.astype(float) @ passed
    own, other = np.unravel_index((lacking / passed.sum(axis=0)).argmax(), lacking.shape)
    if lacking[own, other] > passed[:, other].sum() / 2:
        raise InputError(
            f"{names[own]} has no reads for {lacking[own, other]:,.0f} of the "
            f"{passed[:, other].sum():,} baits of {names[other]}; samples of different designs "
            "cannot be compared"
        )


def _left_out(run: Path, as_other_end: np.ndarray, trans_reads: np.ndarray) -> np.ndarray:
    """The other ends that ``call`` took for its noisiest. It records their share but not which
    they were, so they are the noisiest in the other samples among those that it lacks.
    """
    record = read_record(run)
    if record["filters"]["model"] == record["filters"]["proximal"]:
        return np.zeros(0, int)
    most = math.ceil(as_other_end.sum() * record["settings"]["tlb.filterTopPercent"] / 100)
    absent = np.flatnonzero(~as_other_end)
    return absent[np.argsort(-trans_reads[absent], kind="stable")[:most]]
