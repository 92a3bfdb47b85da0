"""Writing the calls of one contrast at one resolution, and packing its tested pixels."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.diff import BY_BIN, PACKED, diff_dtypes, trans_pixels
from coolerdiff.analyses.pixels.hot import hot_table
from coolerdiff.analyses.pixels.select import Selected
from coolerdiff.analyses.protocol import marked, save_table
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.cool.writer import Segment
from coolerdiff.io.text.tables import append_table
from coolerdiff.normalization.copy_number import bin_runs
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.model import MODEL
from coolerdiff.plan.context import Context
from coolerdiff.plan.spans import Span
from coolerdiff.result.files import File
from coolerdiff.result.folder import STORED_ZERO, pixel_table
from coolerdiff.stats.clusters import split_signal
from coolerdiff.stats.fdr import Steps

Columns = dict[str, np.ndarray]
_P_BARS = 20
# A smaller effect is a rounding error. A slope per second or per nanomole is tiny, but not this.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Scored:
    pixels: Selected
    log2fc: np.ndarray
    mean: np.ndarray
    neglog10_p: np.ndarray
    neglog10_q: np.ndarray
    called: np.ndarray
    by_level: Iterable[np.ndarray] = ()

    @classmethod
    def of(cls, pixels: Selected, scores: np.ndarray, steps: Steps, fdr: float) -> "Scored":
        """From the rows of ``Outcome.rows``."""
        q = steps(scores[2]).astype(np.float32)
        return cls(
            pixels, scores[0], scores[1], scores[2], q, 10.0 ** -q.astype(float) <= fdr, scores[3:]
        )

    def columns(self, dtypes: dict[str, type]) -> dict[str, np.ndarray]:
        """As ``diff.mcool`` stores them."""
        zero = np.abs(self.log2fc) < _ROUNDING
        change = np.where(zero, np.copysign(STORED_ZERO, self.log2fc), self.log2fc)
        values: tuple[np.ndarray, ...] = change, self.mean, self.neglog10_p, self.neglog10_q
        values += (*self.by_level, *self.pixels.counts.T)
        own: dict[str, np.ndarray] = {
            n: x.astype(dtypes[n], copy=False) for n, x in zip(dtypes, values, strict=True)
        }
        return {"bin1_id": self.pixels.bin1, "bin2_id": self.pixels.bin2, **own}


def dispersion_table() -> pd.DataFrame:
    return pd.DataFrame(columns=["dist_bp", "mean_count", "cv", "n_pixels"])


def write_calls(
    scored: Callable[[Span], Iterable[Scored]],
    level: FittedLevel,
    context: Context,
    contrast: Contrast,
) -> dict[str, Any]:
    """Write the tables from each span's ``scored`` pixels; return what ``run.json`` says."""
    scratch, size, dtypes = context.scratch, level.resolution, diff_dtypes(level, context, contrast)
    levels = [(own.name, own.stem) for own in contrast.levels]
    found: Counter[str] = Counter(gained=0, lost=0)
    removed: Counter[str] = Counter()
    histogram, by_diagonal = (
        np.zeros(_P_BARS, np.int64),
        np.zeros(np.diff(level.bins.offsets).max()),
    )
    runs = []
    with (
        scratch.opened(PACKED.of(contrast, level.bins)) as packed,
        scratch.opened(context.output(contrast) / File.CALLS.at(size)) as calls_file,
    ):
        segment = Segment(packed, 0, dtypes)
        for span in level.spans:
            parts = [{name: np.zeros(0, np.int32) for name in ("bin1_id", "bin2_id", *dtypes)}]
            by_bin = np.zeros((3, span.filled[1] - span.filled[0]))
            trans = trans_pixels(span, context, contrast)
            for own in scored(span):
                removed.update(own.pixels.removed)
                if not len(own.called):
                    continue
                pixels, called = own.columns(dtypes), np.flatnonzero(own.called)
                merged, trans = _with_trans(pixels, trans)
                segment.add_pixels(merged)
                parts.append({name: values[called] for name, values in pixels.items()})
                _add_to_bins(by_bin, pixels, called, span.filled[0])
                bars = (10.0 ** -own.neglog10_p.astype(float) * _P_BARS).astype(np.int64)
                histogram += np.bincount(np.minimum(bars, _P_BARS - 1), minlength=_P_BARS)
                by_diagonal += np.bincount(
                    own.pixels.bin2 - own.pixels.bin1, None, len(by_diagonal)
                )
            if trans is not None:
                segment.add_pixels(trans)
            calls = {n: np.concatenate([p[n] for p in parts[1:] or parts]) for n in parts[0]}
            model = scratch.load(MODEL.of(span))
            table = pixel_table(calls, level.bins, model, context.names, levels)
            append_table(marked(table, context, contrast), calls_file, header=span.first == 0)
            scratch.save(BY_BIN.of(contrast, span), by_bin)
            gained = int(np.sum(calls["count"] > 0))
            found.update(gained=gained, lost=len(table) - gained)
            runs += bin_runs(model, contrast, level.bins)
        segment.close()

    decay, tally, tested = level.decay, level.tally, int(histogram.sum())
    table = decay.table(by_diagonal, context.names, size)
    save_table(table, File.MEAN_COUNTS.at(size), context, contrast)
    hot, noise = hot_table(level.bins, context), context.noise_at(size, contrast)
    save_table(hot, File.HOT_PIXELS.at(size), context, contrast)
    removed.update(hot=len(hot))
    outside = tally.cis_pixels - removed.total() - tested
    return {
        "tested": tested,
        **found,
        "hot_pixels": len(hot),
        "duplication": noise.duplication,
        "pixel_cv": (noise.ratio_variance / 2) ** 0.5,
        "p_histogram": histogram,
        "bin_runs": runs,
        "enough_reads_to": decay.reach(by_diagonal, context.settings.ignore_diags) * size,
        "excess_background": level.excess_background(contrast),
        "removed": {"trans": tally.trans_pixels, "outside_fitted_regions": outside, **removed},
    }


def _with_trans(cis: Columns, trans: Columns | None) -> tuple[Columns, Columns | None]:
    """In table order with the trans pixels of the rows before their last; and those that remain."""
    if trans is None:
        return cis, None
    n = np.searchsorted(trans["bin1_id"], cis["bin1_id"][-1])
    both = {name: np.concatenate([values, trans[name][:n]]) for name, values in cis.items()}
    order = np.argsort(both["bin1_id"], kind="stable")
    return {name: x[order] for name, x in both.items()}, {name: x[n:] for name, x in trans.items()}


def _add_to_bins(
    by_bin: np.ndarray, pixels: dict[str, np.ndarray], called: np.ndarray, first: int
) -> None:
    """Add each pixel's reference signal, test signal and call to both of its bins."""
    ends = np.column_stack([pixels["bin1_id"], pixels["bin2_id"]]).astype(np.intp) - first
    for sums, signal in zip(by_bin, split_signal(pixels["count"], pixels["mean"]), strict=False):
        np.add.at(sums, ends.ravel(), np.repeat(signal, 2))
    np.add.at(by_bin[2], ends[called, 0], 1)
    np.add.at(by_bin[2], ends[called, 1], ends[called, 0] != ends[called, 1])
