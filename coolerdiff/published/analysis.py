"""Each contig's pixels are tested among themselves, as the papers do."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.pixels.calls import DISPERSION_COLUMNS, Scored, write_calls
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.model import MODEL
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.shards import Shard
from coolerdiff.published import paper
from coolerdiff.published.fit import LoessPixels
from coolerdiff.published.regions import touching_calls
from coolerdiff.result.files import File
from coolerdiff.result.tables import PIXELS, REGIONS
from coolerdiff.settings import Settings
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.rows import Measurements

_SCORED = Key[Scored]("scored")
# For each contig, the thresholds that its test chose; and the pixels that were not tested.
_LIMITS = Key[tuple[list[dict[str, float]], Counter[str]]]("limits")


@dataclass(frozen=True)
class Fitted(Measurements):
    """Each contig's first bin, the ``span`` of its loess or NaN, and its pixels not fitted."""

    name = "loess_fits"
    start: np.ndarray
    span: np.ndarray
    left_out: np.ndarray


@dataclass(frozen=True)
class Published(Analysis):
    """It takes the place of the analyses of pixels and regions."""

    name = "published"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        return cls(inputs.resolutions)

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Measurements]:
        pixels = LoessPixels.of(contig.blocks, contig.fit, context, contig.bins.resolution)
        yield replace(pixels, bin1=pixels.bin1 + contig.start, bin2=pixels.bin2 + contig.start)
        left_out = sum(len(block.cols) for block in contig.blocks) - len(pixels)
        span = np.array([contig.fit.notes["span"]], float)
        yield Fitted(np.array([contig.start]), span, np.array([left_out]))

    def prepare(self, question: Question) -> list[list[Job]]:
        return [question.shard_jobs(_LIMITS, _score)]

    def test(self, question: Question) -> dict[str, Any]:
        scratch, zoom = question.context.scratch, question.zoom
        question.save(pd.DataFrame(columns=DISPERSION_COLUMNS), File.DISPERSION.at(zoom.resolution))
        limits: list[dict[str, float]] = []
        removed: Counter[str] = Counter()
        for own, more in (scratch.load(_LIMITS.of(question.contrast, s)) for s in zoom.shards):
            limits += own
            removed.update(more)
        findings = write_calls(_scored, question, dict(removed))
        calls = (own[own.called] for shard in zoom.shards for own in _scored(shard, question))
        regions = question.write(REGIONS, touching_calls(calls, question))
        fitted = [a | b for a, b in zip(zoom.fitted, limits, strict=True)]
        return findings | {"fitted": fitted, "regions": len(regions)}


def _scored(shard: Shard, question: Question) -> Iterator[Scored]:
    return question.context.scratch.load_each(_SCORED.of(shard))


def _score(shard: Shard, question: Question) -> tuple[list[dict[str, float]], Counter[str]]:
    context, limits, removed = question.context, [], Counter[str]()
    fits, pixels = context.store.read(Fitted, shard), context.store.read(LoessPixels, shard)
    model = context.scratch.load(MODEL.of(shard))
    with context.scratch.appending(_SCORED.of(shard)) as keep:
        for start, span, left_out in zip(*fits.columns().values(), strict=True) if fits else []:
            assert pixels is not None
            ends = np.searchsorted(pixels.bin1, [start, model.contig_stop[start - model.first]])
            own = pixels if len(fits or ()) == 1 else pixels[np.arange(*ends)]
            maps = own.adjusted(model, context.settings, None if np.isnan(span) else span)
            scored, chosen = _test(own, maps, context.settings)
            keep(scored)
            limits.append(chosen)
            removed.update(not_fitted=left_out, outside_band_or_low_count=len(own) - len(scored))
    return limits, removed


def _test(
    pixels: LoessPixels, maps: paper.JointLoess, settings: Settings
) -> tuple[Scored, dict[str, float]]:
    """The tested pixels, and the thresholds that were chosen. The papers give no standard error."""
    distance, mean = pixels.bin2 - pixels.bin1, (maps.first + maps.second) / 2
    limits, least = {}, settings.limit(PIXELS)
    eligible = distance >= settings.ignore_diags
    if settings.method == "hicdiff":
        eligible &= mean >= (settings.min_count or 0)
    kept = np.flatnonzero(eligible)
    p: np.ndarray
    q: np.ndarray
    if len(kept) < 2:
        kept, p, q, called = kept[:0], np.zeros(0), np.zeros(0), np.zeros(0, bool)
    elif settings.method == "hicdiff":
        theta = paper.least_change(maps.m[kept]) if least is None else least
        p = paper.permutation_test(distance[kept], maps.m[kept], settings.permutations)
        called = (p < settings.alpha) & (np.abs(maps.m[kept]) >= theta)
        p, q = -np.log10(p), np.full(len(kept), np.nan)
        limits["theta"] = theta
    else:
        test = paper.z_test(
            distance[kept], maps.m[kept], maps.first[kept], maps.second[kept], settings.min_count
        )
        kept, p, q = kept[test.tested], test.neglog10_p[test.tested], test.q[test.tested]
        called = (q < settings.fdr) & (np.abs(maps.m[kept]) >= least)
        q = np.minimum(p, -np.log10(np.maximum(q, 1e-300)))
        limits["min_count"] = test.min_count
    outcome = Outcome.of_two(maps.m[kept], np.full(len(kept), np.nan), p).single()
    mean, q = mean[kept].astype(np.float32), q.astype(np.float32)
    own = pixels[kept]
    return Scored(own.bin1, own.bin2, own.counts, outcome, mean, q, called), limits
