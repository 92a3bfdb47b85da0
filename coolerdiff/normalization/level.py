"""One resolution after its spans have been fitted."""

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
from coolerdiff.normalization.model import MODEL, Model, side_difference
from coolerdiff.normalization.tally import Tally
from coolerdiff.plan.spans import Span
from coolerdiff.units import format_bp

Absence = tuple[tuple[int, int], np.ndarray]
"""The first bin of a region and its end, and which samples lack it."""


@dataclass
class SpanReport:
    """The small part of a span's fit, which the main process gathers.

    ``trans`` holds the trans reads of the span's rows by chromosome and sample, at both their ends.
    ``marks`` cut its rows into runs that are packed apart: the row at which each run ends, and the
    pixels of each group's map in the span up to there.
    """

    tally: Tally
    decay: Decay
    trans: np.ndarray
    fitted: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    absent: list[Absence] = field(default_factory=list)
    marks: list[tuple[int, np.ndarray]] = field(default_factory=list)


@dataclass(frozen=True)
class FittedLevel:
    spans: list[Span]
    reports: list[SpanReport]
    assembly: str

    @property
    def bins(self) -> Bins:
        return self.spans[0].bins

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
        return [region for report in self.reports for region in report.fitted]

    @property
    def skipped(self) -> dict[str, str]:
        return {name: why for report in self.reports for name, why in report.skipped.items()}

    @property
    def absent(self) -> list[Absence]:
        return [own for report in self.reports for own in report.absent]

    def model(self, scratch: Scratch) -> Model:
        """The model of the whole genome."""
        return Model.join(list(self.models(scratch)), len(self.bins))

    def models(self, scratch: Scratch) -> Iterator[Model]:
        return (scratch.load(MODEL.of(span)) for span in self.spans)

    def by_bin(self, parts: Iterable[np.ndarray], otherwise: np.ndarray) -> np.ndarray:
        """A value for every bin, from those of each span's ``filled`` rows."""
        values = np.full(len(self.bins), otherwise)
        for span, part in zip(self.spans, parts, strict=True):
            values[slice(*span.filled)] = part
        return values

    def excess_background(self, contrast: Contrast) -> float:
        """The test side's extra background, as a share of its reads in the mean region."""
        sizes = [region["bins"][1] - region["bins"][0] for region in self.fitted]
        shares = [
            side_difference(np.array(region["background"]), contrast) * size
            for region, size in zip(self.fitted, sizes, strict=True)
            if "background" in region
        ]
        return float(sum(shares) / max(sum(sizes), 1))

    def job(self, key: Key, function: Callable[..., Any], *args: Any) -> Job:
        """``function(level, *args)``, whose result is kept under ``key.of(level.bins)``."""
        # A whole genome in one job should not be the last to start.
        size = 1e9 + sum(span.size for span in self.spans)
        label = f"the genome at {format_bp(self.resolution)}"
        return Job(key.of(self.bins), label, function, (self, *args), size)
