"""A zoom: the genome at one resolution, after its shards have been fitted."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.tally import Tally
from coolerdiff.plan.shards import Shard
from coolerdiff.stats.noise import Noise, Pair
from coolerdiff.units import format_bp

Absence = tuple[tuple[int, int], np.ndarray]
"""The first bin of a contig and its end, and which samples lack it."""


@dataclass
class ShardReport:
    """The small part of a shard's fit, which the main process gathers.

    ``trans`` has the trans reads of the shard's rows by chromosome and sample, at both their ends.
    ``marks`` cut its rows into runs that are packed apart: the row at which each run ends, and the
    pixels of each group's map in the shard up to there.
    """

    tally: Tally
    decay: Decay
    trans: np.ndarray
    fitted: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    absent: list[Absence] = field(default_factory=list)
    marks: list[tuple[int, np.ndarray]] = field(default_factory=list)


@dataclass(frozen=True)
class Zoom:
    """``trans_mean`` is each sample's mean count in a trans pixel, if that is known, and ``noise``
    what each pair of samples showed.
    """

    shards: list[Shard]
    reports: list[ShardReport]
    assembly: str
    trans_mean: np.ndarray | None = None
    noise: dict[Pair, Noise] = field(default_factory=dict)

    @property
    def bins(self) -> Bins:
        return self.shards[0].bins

    @property
    def resolution(self) -> int:
        return self.bins.resolution

    @property
    def tally(self) -> Tally:
        return reduce(add, (report.tally for report in self.reports))

    @property
    def decay(self) -> Decay:
        return reduce(add, (report.decay for report in self.reports))

    @property
    def fitted(self) -> list[dict[str, Any]]:
        return [contig for report in self.reports for contig in report.fitted]

    @property
    def skipped(self) -> dict[str, str]:
        return {name: why for report in self.reports for name, why in report.skipped.items()}

    @property
    def absent(self) -> list[Absence]:
        return [own for report in self.reports for own in report.absent]

    @property
    def trans(self) -> np.ndarray:
        """The trans reads by chromosome and sample."""
        return np.sum([report.trans for report in self.reports], axis=0)

    def model(self, scratch: Scratch) -> Model:
        """The model of the whole genome."""
        return Model.join(list(self.models(scratch)), len(self.bins))

    def models(self, scratch: Scratch) -> Iterator[Model]:
        return (scratch.load(MODEL.of(shard)) for shard in self.shards)

    def by_bin(self, parts: Iterable[np.ndarray], otherwise: np.ndarray) -> np.ndarray:
        """A value for every bin, from those of each shard's ``filled`` rows."""
        values = np.full(len(self.bins), otherwise)
        for shard, part in zip(self.shards, parts, strict=True):
            values[slice(*shard.filled)] = part
        return values

    def excess_background(self, contrast: Contrast) -> float:
        """The test side's extra background, as a share of its reads in the mean contig."""
        sizes = [contig["bins"][1] - contig["bins"][0] for contig in self.fitted]
        shares = [
            contrast.difference(np.array(contig["background"])) * size
            for contig, size in zip(self.fitted, sizes, strict=True)
            if "background" in contig
        ]
        return float(sum(shares) / max(sum(sizes), 1))

    def job(self, key: Key, function: Callable[..., Any], *args: Any) -> Job:
        """``function(zoom, *args)``, whose result is kept under ``key.of(zoom.bins)``."""
        # A whole genome in one job should not be the last to start.
        size = 1e9 + sum(shard.size for shard in self.shards)
        label = f"the genome at {format_bp(self.resolution)}"
        return Job(key.of(self.bins), label, function, (self, *args), size)
