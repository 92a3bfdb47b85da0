"""Each region's pixels are tested among themselves, as the papers do."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.calls import Scored, dispersion_table, write_calls
from coolerdiff.analyses.pixels.diff import diff_jobs
from coolerdiff.analyses.pixels.select import Selected
from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.analyses.published.regions import touching_calls
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.loess import LoessPixels
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.spans import Span
from coolerdiff.result.files import File
from coolerdiff.settings import Settings
from coolerdiff.stats import paper

_SCORED = Key[Scored]("scored")
# For each region, the thresholds that its test chose.
_LIMITS = Key[list[dict[str, float]]]("limits")


@dataclass(frozen=True)
class Fitted:
    """A region's pixels, its first bin, the span of its loess, and the pixels not fitted."""

    pixels: LoessPixels
    start: int
    span: float | None
    left_out: int


@dataclass(frozen=True)
class Published(Analysis[Fitted]):
    name = "published"
    by_resolution = True

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        return cls(inputs.resolutions) if inputs.settings.published else None

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Fitted]:
        pixels = LoessPixels.of(region.blocks, region.fit, context, region.bins.resolution)
        left_out = sum(len(block.cols) for block in region.blocks) - len(pixels.bin1)
        yield Fitted(pixels, region.start, region.fit.notes["span"], left_out)

    def prepare(self, level: FittedLevel, context: Context) -> list[list[Job]]:
        return [[span.job(_LIMITS, self._score, context) for span in level.spans]]

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        scratch = context.scratch
        save_table(dispersion_table(), File.DISPERSION.at(level.resolution), context, contrast)
        findings = write_calls(lambda s: scratch.load_each(_SCORED.of(s)), level, context, contrast)
        limits = [own for span in level.spans for own in scratch.load(_LIMITS.of(span))]
        parts = [touching_calls(scratch.load_each(_SCORED.of(s)), level.bins) for s in level.spans]
        save_table(pd.concat(parts), File.REGIONS.at(level.resolution), context, contrast)
        fitted = [a | b for a, b in zip(level.fitted, limits, strict=True)]
        return findings | {"fitted": fitted, "regions": sum(map(len, parts))}

    def assemble(self, levels: list[FittedLevel], context: Context) -> list[Job]:
        return diff_jobs(levels, context)

    def _score(self, span: Span, context: Context) -> list[dict[str, float]]:
        limits: list[dict[str, float]] = []
        with context.scratch.appending(_SCORED.of(span)) as keep:
            for region in self.pieces(context, span):
                limits.append({})
                keep(_test(region, context.settings, limits[-1]))
        return limits


def _test(region: Fitted, settings: Settings, limits: dict[str, float]) -> Scored:
    pixels = region.pixels
    maps, distance = pixels.adjusted(settings, region.span), pixels.bin2 - pixels.bin1
    mean = (maps.first + maps.second) / 2
    eligible = distance >= settings.ignore_diags
    if settings.method == "hicdiff":
        eligible &= mean >= (settings.min_count or 0)
    kept = np.flatnonzero(eligible)
    p: np.ndarray
    q: np.ndarray
    if len(kept) < 2:
        kept, p, q, called = kept[:0], np.zeros(0), np.zeros(0), np.zeros(0, bool)
    elif settings.method == "hicdiff":
        theta = paper.least_change(maps.m[kept]) if settings.min_lfc is None else settings.min_lfc
        p = paper.permutation_test(distance[kept], maps.m[kept], settings.permutations)
        called = (p < settings.alpha) & (np.abs(maps.m[kept]) >= theta)
        p, q = -np.log10(p), np.full(len(kept), np.nan)
        limits["theta"] = theta
    else:
        test = paper.z_test(
            distance[kept], maps.m[kept], maps.first[kept], maps.second[kept], settings.min_count
        )
        kept, p, q = kept[test.tested], test.neglog10_p[test.tested], test.q[test.tested]
        called = (q < settings.fdr) & (np.abs(maps.m[kept]) >= settings.min_lfc)
        q = np.minimum(p, -np.log10(np.maximum(q, 1e-300)))
        limits["min_count"] = test.min_count
    removed = Counter(not_fitted=region.left_out, outside_band_or_low_count=len(mean) - len(kept))
    bin1, bin2 = pixels.bin1[kept] + region.start, pixels.bin2[kept] + region.start
    log2fc, mean, p, q = (x.astype(np.float32) for x in (maps.m[kept], mean[kept], p, q))
    return Scored(Selected(bin1, bin2, pixels.counts[kept], removed), log2fc, mean, p, q, called)
