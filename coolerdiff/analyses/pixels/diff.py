"""Putting ``diff.mcool`` together from the packed pixels of each resolution."""

import numpy as np

from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.cool.writer import create_mcool, write_level
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.model import Model
from coolerdiff.plan.context import Context
from coolerdiff.plan.spans import Span
from coolerdiff.result.files import File

PACKED = Key[bytes]("diff")
# Rows of the reference signal, the test signal and the calls in each of a span's filled bins.
BY_BIN = Key[np.ndarray]("by-bin")
# A span's tested trans pixels, at the one resolution that has any.
TRANS_PIXELS = Key[dict[str, np.ndarray]]("trans-pixels")


def diff_dtypes(level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, type]:
    by_level = [f"log2fc_{own.stem}" for own in contrast.levels[1:]]
    scores: dict[str, type] = dict.fromkeys(
        ("count", "mean", "neglog10_p", "neglog10_q", *by_level), np.float32
    )
    return scores | dict.fromkeys((f"raw_{name}" for name in context.names), level.tally.raw_dtype)


def trans_pixels(span: Span, context: Context, contrast: Contrast) -> dict[str, np.ndarray] | None:
    key = TRANS_PIXELS.of(contrast, span)
    return context.scratch.load(key) if context.scratch.path(key).exists() else None


def diff_jobs(levels: list[FittedLevel], context: Context) -> list[Job]:
    key = Key[None]("assemble-diff")
    return [Job(key.of(c), File.DIFF, _assemble, (levels, context, c)) for c in context.contrasts]


def _assemble(levels: list[FittedLevel], context: Context, contrast: Contrast) -> None:
    scratch = context.scratch
    metadata = {
        "count": f"log2 {contrast.term.kind}" if contrast.term else "log2(test / reference)",
        "reference": contrast.reference.name,
        "test": contrast.test.name,
    }
    attrs = {"divisive_weights": False, "ignore_diags": context.settings.ignore_diags}
    blanks = _bin_columns(
        Model.blank(0, 1, len(context.names)), np.zeros((3, 1)), context, contrast
    )
    with scratch.writing(context.output(contrast) / File.DIFF) as path, create_mcool(path) as file:
        for level in levels:
            mapped = level.resolution in context.resolutions
            if not mapped and trans_pixels(level.spans[0], context, contrast) is None:
                continue
            dtypes = diff_dtypes(level, context, contrast)
            with write_level(file, level.bins, dtypes, level.assembly, metadata) as out:
                if not mapped:
                    for span in level.spans:
                        out.add_pixels(scratch.load(TRANS_PIXELS.of(contrast, span)))
                    weight = np.where(level.model(scratch).testable, 1.0, np.nan)
                    out.add_bin_column("weight", weight, attrs)
                    continue
                out.add_segment(scratch.path(PACKED.of(contrast, level.bins)))
                parts = [
                    _bin_columns(model, scratch.load(BY_BIN.of(contrast, span)), context, contrast)
                    for span, model in zip(level.spans, level.models(scratch), strict=True)
                ]
                for name, blank in blanks.items():
                    values = level.by_bin((part[name] for part in parts), blank)
                    out.add_bin_column(name, values, attrs if name == "weight" else None)


def _bin_columns(
    model: Model, by_bin: np.ndarray, context: Context, contrast: Contrast
) -> dict[str, np.ndarray]:
    reference, test, n_calls = by_bin
    with np.errstate(invalid="ignore", divide="ignore"):
        net_change = np.log2(test / reference)
    return {
        **model.bin_columns(context.names),
        "net_change": net_change.astype(np.float32),
        "n_calls": n_calls.astype(np.int32),
        "log2_factor_ratio": model.factor_ratio(contrast).astype(np.float32),
    }
