"""One resolution after its spans have been fitted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from operator import add
from typing import Any

from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.tally import Tally
from coolerdiff.plan.spans import Span
from coolerdiff.stats.background import Marks
from coolerdiff.units import format_bp


@dataclass
class SpanReport:
    """The small part of a span's fit, which the main process gathers."""

    tally: Tally
    decay: Decay
    fitted: list[dict[str, Any]] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    background: list[Marks] = field(default_factory=list)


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

    def excess_background(self, contrast: Contrast) -> tuple[float, float]:
        """The test side's extra background, in a pixel and as a share of the reads."""
        if not (parts := [marks for report in self.reports for marks in report.background]):
            return 0.0, 0.0
        marks = Marks.join(parts)
        excess = marks.excess(contrast.reference.members, contrast.test.members)
        return excess, marks.share(excess)

    def job(self, key: Key, function: Callable[..., Any], *args: Any) -> Job:
        """``function(level, *args)``, whose result is kept under ``key.of(level.bins)``."""
        # A whole genome in one job should not be the last to start.
        size = 1e9 + sum(span.size for span in self.spans)
        label = f"the genome at {format_bp(self.resolution)}"
        return Job(key.of(self.bins), label, function, (self, *args), size)
