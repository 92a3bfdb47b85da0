"""One resolution after its spans have been fitted."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

from coolerdiff.comparison.fit import SpanReport
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.normalization.decay import Decay
from coolerdiff.normalization.tally import Tally
from coolerdiff.plan.spans import Span
from coolerdiff.stats.background import Marks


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
    def n_tested(self) -> int:
        return sum(report.n_tested for report in self.reports)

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

    @property
    def removed(self) -> dict[str, int]:
        """Non-empty pixels that were not tested, by the first filter that removed them."""
        removed: Counter[str] = Counter()
        for report in self.reports:
            removed.update(report.removed)
        outside = self.tally.cis_pixels - removed.total() - self.n_tested
        return {"trans": self.tally.trans_pixels, "outside_fitted_regions": outside, **removed}
