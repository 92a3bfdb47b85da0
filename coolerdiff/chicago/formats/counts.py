"""The replicates of a run: their names, and their counts as sorted blocks of baits."""

import hashlib
import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from coolerdiff.chicago.formats.chinput import read_chinput
from coolerdiff.chicago.formats.exports import PEAK_COLUMNS
from coolerdiff.chicago.formats.fragment_cooler import read_cooler
from coolerdiff.chicago.formats.record import read_record
from coolerdiff.chicago.formats.table import read_counts
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import BLOCK_BAITS, Pairs
from coolerdiff.chicago.settings import MAX_REPLICATES, MERGED
from coolerdiff.errors import InputError
from coolerdiff.experiment.samples import check_names
from coolerdiff.io.cool.source import join_uri, split_uri

logger = logging.getLogger(__name__)

_MISSING_AT_THE_END, _STRAY_SHARE = 3, 0.01


@dataclass(frozen=True)
class CountFile:
    """A chinput, a cooler, or the folder of one replicate's run.

    ``group`` is the place of a cooler in its file.
    """

    name: str
    path: Path
    group: str

    def __str__(self) -> str:
        return join_uri(self.path, self.group)

    def read(self, design: Design) -> list[Pairs]:
        logger.debug("Reading %s", self)
        if self.path.is_dir():
            return self._blocks(read_counts(self.path, design.fragments), design)
        if h5py.is_hdf5(self.path):
            return self._blocks(read_cooler(str(self), design.fragments), design)
        return self._blocks(read_chinput(self.path, design), design)

    def _blocks(self, pieces: Iterable[Pairs], design: Design) -> list[Pairs]:
        fragments = design.fragments
        parts: list[list[Pairs]] = [[] for _ in range(0, len(fragments.baits), BLOCK_BAITS)]
        for pairs in pieces:
            rows = np.flatnonzero(pairs.count)
            rows = rows[np.argsort(pairs.bait[rows], kind="stable")]
            cuts = pairs.bait[rows].searchsorted(np.arange(1, len(parts)) * BLOCK_BAITS)
            for block, some in zip(parts, np.split(rows, cuts), strict=True):
                if len(some):
                    block.append(pairs[some])
        blocks = []
        while parts:
            pairs = Pairs.join(parts.pop(0))
            if (np.diff(pairs.keys) <= 0).any():
                pairs = pairs[np.argsort(pairs.keys)]
                if (twice := np.flatnonzero(np.diff(pairs.keys) == 0)).size:
                    ends = fragments.ids[
                        [fragments.baits[pairs.bait[twice[0]]], pairs.other[twice[0]]]
                    ]
                    raise InputError(
                        f"{self} lists the pair of {ends[0]} and {ends[1]} twice; give each "
                        "replicate as a file of its own"
                    )
            blocks.append(pairs)
        return blocks


def name_replicates(counts: Any, names: Sequence[str] | None) -> list[CountFile]:
    single = isinstance(counts, str | os.PathLike) or hasattr(counts, "uri")
    places = [split_uri(uri) for uri in ([counts] if single else counts)]
    if not 1 <= len(places) <= MAX_REPLICATES:
        raise InputError(f"give 1 to {MAX_REPLICATES} replicates, not {len(places)}")
    for path, _ in places:
        if not path.is_file():
            raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}")
    if len({(path.resolve(), group) for path, group in places}) < len(places):
        raise InputError("a replicate is listed twice; give each once")
    names = distinct_names([path for path, _ in places]) if names is None else list(names)
    if len(names) != len(places):
        raise InputError(f"there are {len(places)} replicates but {len(names)} names")
    check_names(names, "replicate")
    if taken := set(names) & {*PEAK_COLUMNS, *[MERGED] * (len(names) > 1)}:
        raise InputError(f"a replicate cannot be called {taken.pop()!r}; use --names")
    return [CountFile(name, *place) for name, place in zip(names, places, strict=True)]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """The files' stems; where those collide, with their folders, or else with numbers."""
    paths = [path.absolute() for path in paths]
    stems = [p.name if p.is_dir() else Path(p.name.removesuffix(".gz")).stem for p in paths]
    with_folder = [f"{path.parent.name}_{stem}" for path, stem in zip(paths, stems, strict=True)]
    for names in (stems, with_folder):
        if len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{stem}_{number}" for number, stem in enumerate(stems, 1)]


def ends_seen(blocks: Sequence[Pairs], design: Design) -> np.ndarray:
    """Whether each fragment occurs as a bait, and whether as an other end."""
    seen = np.zeros((2, len(design.fragments)), bool)
    for pairs in blocks:
        seen[0, design.fragments.baits[pairs.bait]] = seen[1, pairs.other] = True
    return seen


def refuse_cut_short(
    files: Sequence[CountFile], seen: Sequence[np.ndarray], design: Design
) -> None:
    """A chinput cut between two lines looks whole, but for baits that occur only as other ends.

    Excerpts have such baits all over. So those at the end count if there are hardly any before,
    or if another replicate has their rows.
    """
    fragments = design.fragments
    for file, (own, other) in zip(files, seen, strict=True):
        last = np.flatnonzero(own).max(initial=0)
        lost = other & fragments.is_bait & ~own
        if lost[:last].sum() > _STRAY_SHARE * own.sum():
            lost &= np.any([as_bait for as_bait, _ in seen], axis=0)
        if (missing := lost[last:].sum()) >= _MISSING_AT_THE_END:
            raise InputError(
                f"{file} seems truncated: its rows end at bait {fragments.ids[last]}, yet "
                f"{missing:,} later baits occur as other ends; make it again or, if it is meant "
                "as an excerpt, take those baits out of the baitmap"
            )


class Copies:
    """A copy of a library would pass for a perfect replicate, in whatever format it is stored."""

    def __init__(self) -> None:
        self._by_counts: dict[bytes, CountFile] = {}
        self._by_totals: dict[tuple[int, int], CountFile] = {}

    def refuse(self, file: CountFile, blocks: Sequence[Pairs]) -> None:
        """Raise if an earlier file had these counts."""
        digest, rows, reads = hashlib.sha256(), sum(map(len, blocks)), 0
        for pairs in blocks:
            digest.update(np.stack([pairs.keys, pairs.count]).tobytes())
            reads += int(pairs.count.sum(dtype=np.int64))
        twin = self._by_counts.setdefault(digest.digest(), file)
        # A run's table is filtered, so only the totals that it records tell what it was made of.
        if file.path.is_dir():
            totals = read_record(file.path)["filters"]["input"]
            rows, reads = totals["rows"], totals["reads"]
        alike = self._by_totals.setdefault((rows, reads), file)
        if twin is file and (file.path.is_dir() or alike.path.is_dir()):
            twin = alike
        if twin is not file and rows:
            raise InputError(
                f"{file} is a copy of {twin}: they hold the same counts, and a copy would pass "
                "for a perfect replicate; give each library once"
            )
