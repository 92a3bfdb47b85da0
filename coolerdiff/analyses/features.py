"""Testing the user's features: each one's window sum, with the FDR over that list."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_features
from coolerdiff.measure.windows import REASONS, Windows, WindowSums
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.tables import FEATURES
from coolerdiff.stats.observations import EvenDraw
from coolerdiff.stats.outcome import Outcome, count_changes


@dataclass(frozen=True)
class Features(Analysis):
    """The user's ``table`` as text, its ``anchors`` as numbers, and their margin in bp."""

    name = "features"
    table: pd.DataFrame
    anchors: pd.DataFrame
    flank: int | None
    _windows: dict[int, Windows] = field(default_factory=dict, init=False)

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if inputs.settings.features is None:
            return None
        listed = read_features(inputs.settings.features, inputs.chromosomes)
        table = listed.table.reset_index(drop=True)
        return cls(inputs.resolutions, table, listed.anchors, inputs.settings.flank)

    def windows(self, bins: Bins) -> Windows:
        if bins.resolution not in self._windows:
            self._windows[bins.resolution] = Windows.around(self.anchors, bins, self.flank)
        return self._windows[bins.resolution]

    def measure(self, contig: FittedContig, context: Context) -> Iterator[WindowSums]:
        yield self.windows(contig.bins).sum(contig, context.band(contig.bins.resolution))

    def test(self, question: Question) -> dict[str, Any]:
        results = _results(self.windows(question.bins), question)
        clashes = self.table.columns.intersection(results.columns)
        table = self.table.rename(columns={n: _free_name(n, self.table.columns) for n in clashes})
        question.save(pd.concat([table, results], axis=1), FEATURES.at(question.bins.resolution))
        return {"features": count_changes(results, *FEATURES.words)}


def _results(windows: Windows, question: Question) -> pd.DataFrame:
    """The columns that follow each of the user's rows. Rows with one window are one test."""
    # The last row stands for the features that have no window, whose number is -1.
    n_rows = windows.n_features + 1
    raw, normalized = np.full((2, n_rows, len(question.context.names)), np.nan)
    reasons = np.full(n_rows, "outside_fitted_regions", object)
    outcome = Outcome.untested(n_rows, question.contrast)
    if (found := question.read(WindowSums)) is not None:
        listed = found[found.sums.key < windows.n_features]
        reasons[listed.sums.key] = np.array(REASONS)[listed.reason]
        own = listed.filled()
        raw[own.key], normalized[own.key] = own.counts, own.counts / np.exp(own.offsets)
        if len(own := own[question.enough(own.counts)]):
            filled = found.filled()
            test = question.count_test(EvenDraw.of(filled[question.enough(filled.counts)]))
            peaks, boxes = Peaks.of(question.model()), windows.boxes(own.key)
            outcome[own.key] = peaks.outcome(test, own, boxes, question.limit(FEATURES))
            reasons[own.key] = "."
    columns = {"raw_*": raw, "normalized_*": normalized, "untested_reason": reasons}
    table = question.frame(FEATURES, columns | question.called(FEATURES, outcome))
    table = table.iloc[windows.of_row].reset_index(drop=True)
    table.loc[windows.of_row < 0, "untested_reason"] = windows.reasons[windows.of_row < 0]
    return table


def _free_name(name: str, taken: pd.Index) -> str:
    name = f"input_{name}"
    return _free_name(name, taken) if name in taken else name
