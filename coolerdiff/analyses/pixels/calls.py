"""Deciding the calls of one contrast, and writing ``diff.mcool`` and its tables."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff.analyses.pixels.regions import region_table
from coolerdiff.analyses.pixels.score import scored_chunks
from coolerdiff.comparison.fit import SpanFactors
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.cool.writer import Segment, create_mcool, write_level
from coolerdiff.io.text.tables import append_table
from coolerdiff.normalization.copy_number import bin_runs, factor_ratio
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.spans import Context, Span
from coolerdiff.result.folder import STORED_ZERO, pixel_table
from coolerdiff.stats.clusters import split_signal
from coolerdiff.stats.fdr import Steps, fdr_steps

P_HISTOGRAM_BINS = 20


@dataclass
class Findings:
    """What ``run.json`` says of the calls of one contrast at one resolution."""

    gained: int = 0
    lost: int = 0
    regions: int = 0
    p_histogram: np.ndarray = field(default_factory=lambda: np.zeros(P_HISTOGRAM_BINS, np.int64))
    bin_runs: list[dict[str, Any]] = field(default_factory=list)


def diff_dtypes(level: FittedLevel, context: Context) -> dict[str, type]:
    scores: dict[str, type] = dict.fromkeys(
        ("count", "mean", "neglog10_p", "neglog10_q"), np.float32
    )
    return scores | dict.fromkeys((f"raw_{name}" for name in context.names), level.tally.raw_dtype)


def call_level(
    level: FittedLevel, context: Context, index: int, contrast: Contrast, folder: Path
) -> Findings:
    """Adjust the p values genome-wide; write the calls, the regions and the packed pixels."""
    scratch, resolution, dtypes = context.scratch, level.resolution, diff_dtypes(level, context)
    steps = fdr_steps(lambda: _all_p(level, context, index)) if context.settings.counting else None
    findings = Findings()
    with ExitStack() as stack:
        packed, calls_file, regions_file = (
            stack.enter_context(stack.enter_context(scratch.writing(key)).open("wb"))
            for key in (
                Path(f"diff-{index}-{resolution}"),
                folder / f"calls.{resolution}.bedpe",
                folder / f"regions.{resolution}.bedpe",
            )
        )
        segment = Segment(packed, 0, dtypes)
        for span in level.spans:
            factors: SpanFactors = scratch.load(span.key("factors"))
            parts = [{name: np.zeros(0, np.int32) for name in ("bin1_id", "bin2_id", *dtypes)}]
            by_bin = np.zeros((3, span.stop - span.first))
            for pixels, called in _decide(span, context, index, steps, dtypes):
                segment.add_pixels(pixels)
                parts.append({name: values[called] for name, values in pixels.items()})
                _add_to_bins(by_bin, pixels, called, span.first)
                p = 10.0 ** -pixels["neglog10_p"].astype(float)
                bars = np.minimum((p * P_HISTOGRAM_BINS).astype(np.int64), P_HISTOGRAM_BINS - 1)
                findings.p_histogram += np.bincount(bars, minlength=P_HISTOGRAM_BINS)
            calls = {
                name: np.concatenate([p[name] for p in parts[1:] or parts]) for name in parts[0]
            }
            table = pixel_table(calls, level.bins, factors.correction, context.names)
            regions = region_table(calls, level.bins)
            append_table(table, calls_file, header=span.first == 0)
            append_table(regions, regions_file, header=span.first == 0)
            scratch.save(span.key("by-bin", index), by_bin)
            findings.gained += int(np.sum(calls["count"] > 0))
            findings.lost += int(np.sum(calls["count"] < 0))
            findings.regions += len(regions)
            findings.bin_runs += bin_runs(factors, contrast, level.bins)
        segment.close()
    return findings


def assemble_diff(
    levels: list[FittedLevel], context: Context, index: int, contrast: Contrast, key: Path
) -> None:
    scratch = context.scratch
    metadata = {
        "count": "log2(test / reference)",
        "reference": contrast.reference.name,
        "test": contrast.test.name,
    }
    with scratch.writing(key) as path, create_mcool(path) as file:
        for level in levels:
            dtypes = diff_dtypes(level, context)
            with write_level(file, level.bins, dtypes, level.assembly, metadata) as out:
                out.add_segment(scratch.path(f"diff-{index}-{level.resolution}"))
                parts = [_bin_columns(span, context, index, contrast) for span in level.spans]
                for name in parts[0]:
                    attrs = {
                        "divisive_weights": False,
                        "ignore_diags": context.settings.ignore_diags,
                    }
                    values = np.concatenate([part[name] for part in parts])
                    out.add_bin_column(name, values, attrs if name == "weight" else None)


def _all_p(level: FittedLevel, context: Context, index: int) -> Iterator[np.ndarray]:
    for span, report in zip(level.spans, level.reports, strict=True):
        if report.n_tested:
            for scores in context.scratch.load_each(span.key("scores", index)):
                yield scores.neglog10_p


def _decide(
    span: Span, context: Context, index: int, steps: Steps | None, dtypes: dict[str, type]
) -> Iterator[tuple[dict[str, np.ndarray], np.ndarray]]:
    """The columns of each chunk of tested pixels, and the indices of its calls."""
    for tested, scores in scored_chunks(span, context, index):
        q, called = scores.neglog10_q, scores.called
        if steps is not None:
            q = steps(scores.neglog10_p).astype(np.float32)
            called = 10.0 ** -q.astype(float) <= context.settings.fdr
        assert q is not None and called is not None
        pixels = {
            "bin1_id": tested.bin1,
            "bin2_id": tested.bin2,
            "count": np.copysign(np.maximum(np.abs(scores.log2fc), STORED_ZERO), scores.log2fc),
            "mean": scores.mean,
            "neglog10_p": scores.neglog10_p,
            "neglog10_q": q,
        }
        for name, counts in zip(context.names, tested.counts.T, strict=True):
            pixels[f"raw_{name}"] = counts.astype(dtypes[f"raw_{name}"])
        yield pixels, np.flatnonzero(called)


def _add_to_bins(
    by_bin: np.ndarray, pixels: dict[str, np.ndarray], called: np.ndarray, first: int
) -> None:
    """Add each pixel's reference signal, test signal and call to both of its bins."""
    ends = np.column_stack([pixels["bin1_id"], pixels["bin2_id"]]).astype(np.intp) - first
    for sums, signal in zip(by_bin, split_signal(pixels["count"], pixels["mean"]), strict=False):
        np.add.at(sums, ends.ravel(), np.repeat(signal, 2))
    np.add.at(by_bin[2], ends[called, 0], 1)
    np.add.at(by_bin[2], ends[called, 1], ends[called, 0] != ends[called, 1])


def _bin_columns(
    span: Span, context: Context, index: int, contrast: Contrast
) -> dict[str, np.ndarray]:
    factors: SpanFactors = context.scratch.load(span.key("factors"))
    reference, test, n_calls = context.scratch.load(span.key("by-bin", index))
    with np.errstate(invalid="ignore", divide="ignore"):
        net_change = np.log2(test / reference)
    own = factors.correction.bin_factors
    return {
        "weight": np.where(factors.testable, 1.0, np.nan),
        **{f"factor_{name}": own[:, k] for k, name in enumerate(context.names)},
        "net_change": net_change.astype(np.float32),
        "n_calls": n_calls.astype(np.int32),
        "log2_factor_ratio": factor_ratio(factors, contrast).astype(np.float32),
    }
