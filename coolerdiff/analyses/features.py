"""Testing the user's features: each one's window sum, with the FDR over that list."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.sets import kept_in_trans
from coolerdiff.analyses.trans.margins import Margins, TransPixels
from coolerdiff.block import Block
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import read_features
from coolerdiff.measure.boxes import Boxes, range_sums
from coolerdiff.measure.planes import Plane
from coolerdiff.measure.windows import Fault, WindowReads, Windows, covered, place_pairs
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.model import Model
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.tables import FEATURES
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.outcome import OWN_SHARE, Outcome, count_changes
from coolerdiff.stats.ratios import centred
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import Scores
from coolerdiff.stats.sets import at_equal_background

# Noise is learnt from at least this many windows: the features, and copies moved along the
# diagonal, which have the same shape and distance.
_WINDOWS_FOR_NOISE = 6000


@dataclass(frozen=True)
class WindowSums(Measurements):
    """``key`` is the number of a window in its ``Layout``."""

    name = "features"
    key: np.ndarray
    reads: WindowReads


class _NearFeatures(TransPixels):
    """They wait until the whole genome is fitted."""

    name = "feature_pixels"
    lasting = False


@dataclass(frozen=True)
class Layout:
    """Distinct ``windows``; the first ``n_features`` are the user's, and the rest are copies.

    ``of_row`` gives the window of each row of the user's table, unless the row has ``faults``.
    """

    windows: Windows
    trans: np.ndarray
    n_features: int
    of_row: np.ndarray
    faults: np.ndarray

    @classmethod
    def of(cls, pairs: pd.DataFrame, bins: Bins, flank_bp: int | None) -> Self:
        windows, faults, _ = place_pairs(pairs, bins, flank_bp, 1)
        shapes = np.column_stack([windows.anchors, (windows.anchors - windows.centre)[:, ::2]])
        own, inverse = np.unique(shapes[faults == Fault.NONE], axis=0, return_inverse=True)
        of_row = np.full(len(pairs), -1)
        of_row[faults == Fault.NONE] = inverse.ravel()
        shapes = np.r_[own, _copies(own, bins)]
        windows = Windows.of_pairs(shapes[:, :4], shapes[:, 4:], bins.resolution)
        return cls(windows, windows.in_trans(bins), len(own), of_row, faults)


@dataclass(frozen=True)
class Features(Analysis):
    """The user's ``table`` as text, its ``anchors`` as numbers, and their margin in bp."""

    name = "features"
    table: pd.DataFrame
    anchors: pd.DataFrame
    flank: int | None
    _layouts: dict[int, Layout] = field(default_factory=dict, init=False)

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if inputs.settings.features is None:
            return None
        listed = read_features(inputs.settings.features, inputs.chromosomes)
        table = listed.table.reset_index(drop=True)
        return cls(inputs.resolutions, table, listed.anchors, inputs.settings.flank)

    def layout(self, bins: Bins) -> Layout:
        if bins.resolution not in self._layouts:
            self._layouts[bins.resolution] = Layout.of(self.anchors, bins, self.flank)
        return self._layouts[bins.resolution]

    def measure(self, contig: FittedContig, context: Context) -> Iterator[WindowSums]:
        windows, band = self.layout(contig.bins).windows, context.band(contig.bins.resolution)
        at = windows.middles - contig.start
        keys = np.flatnonzero(((at >= 0) & (at < len(contig))).all(axis=1))
        if len(keys := keys[windows[keys].faults(contig.model, contig.bins, band) == Fault.NONE]):
            yield WindowSums(keys, windows[keys].in_contig(contig, band))

    def scan(self, block: Block, bins: Bins) -> Iterator[_NearFeatures]:
        if (layout := self.layout(bins)).trans.any():
            near = covered(block, layout.windows[layout.trans].extents)
            yield _NearFeatures(block.rows(), block.cols, block.counts)[near]

    def look_again(self, zoom: Zoom, context: Context) -> Iterator[WindowSums]:
        if not (layout := self.layout(zoom.bins)).trans.any() or not zoom.tally.trans.all():
            return
        model = zoom.model(context.scratch)
        faults = layout.windows.faults(model, zoom.bins, context.band(zoom.resolution))
        if len(keys := np.flatnonzero(layout.trans & (faults == Fault.NONE))):
            plane = Plane.in_trans(
                lambda: context.store.batches(_NearFeatures, *zoom.shards),
                Margins.of(zoom, context).factors,
            )
            yield WindowSums(keys, layout.windows[keys].within(model).reads(plane))

    def test(self, question: Question) -> dict[str, Any]:
        results = _results(self.layout(question.bins), question)
        clashes = self.table.columns.intersection(results.columns)
        table = self.table.rename(columns={n: _free_name(n, self.table.columns) for n in clashes})
        question.save(pd.concat([table, results], axis=1), FEATURES.at(question.bins.resolution))
        return {"features": count_changes(results, *FEATURES.words)}


def _results(layout: Layout, question: Question) -> pd.DataFrame:
    """The columns that follow each of the user's rows. Rows with one window are one test."""
    # The last row stands for the features that have no window, whose number is -1.
    n_rows, model, bins = layout.n_features + 1, question.model(), question.bins
    raw, normalized, enrichment = np.full((3, n_rows, len(question.context.names)), np.nan)
    contact, outcome, own_change = (Outcome.untested(n_rows, question.contrast) for _ in range(3))
    faults = layout.windows.faults(model, bins, question.context.band(bins.resolution))
    faults = np.append(np.where(faults, faults, Fault.TOO_FEW_READS)[: layout.n_features], 0)
    found = question.read(WindowSums)
    for trans in () if found is None else (False, True):
        assert found is not None
        kind = found[(layout.trans[found.key] == trans) & found.reads.centre.observed.any(axis=1)]
        sums = _observations(kind, layout.windows[kind.key], trans, model)
        listed, enough = kind.key < layout.n_features, question.enough(sums.counts)
        raw[kind.key[listed]] = sums.counts[listed]
        normalized[kind.key[listed]] = (sums.counts / np.exp(sums.offsets))[listed]
        if not len(own := kind[listed & enough]):
            continue
        test, boxes = question.count_test(EvenDraw.of(sums[enough])), layout.windows[own.key].centre
        tested = Peaks.of(model).outcome(
            test, sums[listed & enough], Boxes(*boxes.T), question.limit(FEATURES)
        )
        contact[own.key], faults[own.key] = tested, Fault.NONE
        variance = sums.factor_variance[listed & enough]
        enrichment[own.key], views = _enrichments(own.reads, variance, trans, question)
        local = [question.test(FEATURES, view, Assumed.LOOP_SD.size) for view in views]
        own_change[own.key] = local[0]
        # A feature that only follows the domain or compartment around it is not called.
        for view in local:
            tested = tested.surviving(view, question.contrast, unless=OWN_SHARE)
        outcome[own.key] = tested
    sides = question.sides("enrichment", enrichment, own_change)
    columns = {
        "raw_*": raw,
        "normalized_*": normalized,
        **{name: np.exp2(values) for name, values in sides.items()},
        "log2fc_enrichment": own_change.effect,
        "qvalue_contact": benjamini_hochberg(10.0**-contact.neglog10_p),
        "untested_reason": faults,
    }
    table = question.frame(FEATURES, columns | question.called(FEATURES, outcome))
    table = table.iloc[layout.of_row].reset_index(drop=True)
    reasons = np.array([".", *(fault.name.lower() for fault in list(Fault)[1:])], object)
    return table.assign(untested_reason=reasons[table["untested_reason"] + layout.faults])


def _observations(sums: WindowSums, windows: Windows, trans: bool, model: Model) -> Observations:
    top, bottom, left, right = windows.anchors.T
    # The pixels of a square on the diagonal lie at a third of its side, on average.
    distance = np.maximum(np.abs(left + right - top - bottom) // 2, (right - top) // 3)
    # A box averages the factors of its rows, and those of its columns.
    variance = sum(
        range_sums(model.testable * model.variance, *ends)
        / np.maximum(range_sums(model.testable, *ends), 1) ** 2
        for ends in windows.within(model).centre.T.reshape(2, 2, -1)
    )
    centre = sums.reads.centre
    return Observations(
        centre.observed,
        centred(np.log(centre.expected)),
        np.ones_like(distance) if trans else distance,
        variance * np.where(top == left, 2, 1),
        sums.key,
    )


def _enrichments(
    reads: WindowReads, factor_variance: np.ndarray, trans: bool, question: Question
) -> tuple[np.ndarray, list[Scores]]:
    """log2 of each centre over its surroundings, and the views in which to test it."""
    more = factor_variance[:, None] / len(question.context.names) / np.log(2) ** 2
    relative = reads.centre.scores(more) - reads.around.scores()
    centre, around = np.where(reads.ratios > 0, reads.ratios, np.nan).T
    scores = replace(relative, values=relative.values + np.log2(centre / around)[:, None])
    equalized = [at_equal_background(scores, around, kept_in_trans(question.zoom))] if trans else []
    return scores.values, [relative, *equalized]


def _copies(shapes: np.ndarray, bins: Bins) -> np.ndarray:
    """Each window again, moved along the diagonal by whole multiples of its longer side."""
    each_way = _WINDOWS_FOR_NOISE // (2 * max(len(shapes), 1))
    steps = np.r_[-each_way:0, 1 : each_way + 1]
    side = (shapes[:, 1:4:2] - shapes[:, 0:4:2] + 2 * shapes[:, 4:]).max(axis=1)
    moved = shapes[:, None] + np.outer(side, steps)[..., None] * [1, 1, 1, 1, 0, 0]
    cis, was_cis = (bins.chrom_of(x[..., 0]) == bins.chrom_of(x[..., 2]) for x in (moved, shapes))
    moved = moved[(moved[..., 0] >= 0) & (moved[..., 3] <= len(bins)) & (cis == was_cis[:, None])]
    distinct, first = np.unique(np.r_[shapes, moved], axis=0, return_index=True)
    return distinct[first >= len(shapes)]


def _free_name(name: str, taken: pd.Index) -> str:
    name = f"input_{name}"
    return _free_name(name, taken) if name in taken else name
