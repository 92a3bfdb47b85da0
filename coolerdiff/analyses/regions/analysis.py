"""Pixels and larger tiles are tested side by side, and the significant ones joined into regions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.pixels.analysis import n_tested_pixels, scored_pixels, scorer
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.regions.table import Tests, region_columns
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.measure.boxes import Boxes
from coolerdiff.measure.tiles import SIDES, TileSums, sum_tiles
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.model import MODEL
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.shards import Shard
from coolerdiff.result.tables import DIFFERS, PIXELS, REGIONS
from coolerdiff.stats import patches
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.courses import Moves
from coolerdiff.stats.fdr import q_of_expected
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.stats.outcome import Outcome, count_changes

# Pixels spend this share of the false discovery rate, and the sizes of tiles share the rest.
_PIXELS_SHARE = 0.5
# Regions are outlined at this FDR and without --min-lfc, whatever the settings. A stricter setting
# would otherwise break one region into many.
_OUTLINE_FDR = 0.05
# In -log10 p. Weaker tests are dropped at once: they could only widen the edge of a region.
_WEAKEST = -np.log10(0.02)
# A few places vary far more between people than the rest, and deep tiles show that. So however
# alike the other tiles are, they lend one no more than these degrees of freedom.
_LENT_DF = 8

_TEST = Key[CountTest | None]("tile-noise")
# The tiles that may matter, and the number tested of each side.
_TESTS = Key[tuple[Tests, np.ndarray]]("tile-tests")


@dataclass(frozen=True)
class Regions(Analysis):
    name = "regions"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        return cls(inputs.resolutions)

    def measure(self, contig: FittedContig, context: Context) -> Iterator[TileSums]:
        if REGIONS.analysis in context.settings.analyses:
            band = contig.within(context.band(contig.bins.resolution))
            yield from sum_tiles(contig, band, context.settings.min_count)

    def prepare(self, question: Question) -> list[list[Job]]:
        return [[question.job(_TEST, _learn_noise)], question.shard_jobs(_TESTS, _test_tiles)]

    def test(self, question: Question) -> dict[str, Any]:
        shards, fdr = question.zoom.shards, question.context.settings.fdr
        found = [_candidates(shard, question) for shard in shards]
        n_tested = np.r_[n_tested_pixels(question), np.sum([sizes for _, sizes in found], axis=0)]
        sides = (1, *SIDES)
        shares = np.where(np.equal(sides, 1), _PIXELS_SHARE, (1 - _PIXELS_SHARE) / len(SIDES))
        shares /= shares[n_tested > 0].sum() or 1
        # A p value times this is the number of unchanged tiles that are expected to beat it.
        log_odds = np.log10(np.maximum(n_tested, 1) / shares)
        strengths = [
            np.stack([own.unlimited, own.outcome.neglog10_p])
            - log_odds[np.searchsorted(sides, own.side)]
            for own, _ in found
        ]
        every = np.concatenate([unlimited for unlimited, _ in strengths])
        threshold = float(every[q_of_expected(every) <= _OUTLINE_FDR].min(initial=0))
        parts = [
            _regions(tests, strength, threshold, shard, question)
            for shard, (tests, _), strength in zip(shards, found, strengths, strict=True)
        ]
        places = pd.concat([own for own, _ in parts], ignore_index=True)
        outcome = Outcome.join(own for _, own in parts)
        if question.contrast.can_turn:  # The mean of several moves need not be that of the mean.
            outcome = replace(outcome, effect=Moves.of(outcome.courses()).effect)
        large = np.abs(outcome.effect) >= question.limit(REGIONS)
        q = q_of_expected(strength := np.where(large, outcome.neglog10_p, -np.inf))
        of_all = np.maximum(strength + np.log10(max(n_tested.sum(), 1)), 0)
        called = question.called(REGIONS, replace(outcome, neglog10_p=of_all), q)
        table = question.frame(REGIONS, dict(places) | called)[q <= fdr]
        table = table.sort_values(["chrom1", "start1", "start2"])
        question.save(table, REGIONS.at(question.bins.resolution))
        n = count_changes(table, *REGIONS.words)
        turned = {"regions_differ": n[DIFFERS]} if DIFFERS in n else {}
        return {"regions": len(table), "regions_gained": n["gained"]} | turned


def _batches(shard: Shard, question: Question) -> Iterator[tuple[TileSums, Observations]]:
    model, shared = question.context.scratch.load(MODEL.of(shard)), 0.0
    if not question.contrast.replicated:  # Two maps cannot tell such noise from a change.
        shared = 2 * Assumed.TILE_SD.size**2 / question.noise.duplication
    for tiles in filter(None, question.context.store.batches(TileSums, shard)):
        yield tiles, tiles.observations(model, shared)


def _learn_noise(question: Question) -> CountTest | None:
    tiles = (sums for shard in question.zoom.shards for _, sums in _batches(shard, question))
    draw = EvenDraw.join(map(EvenDraw.of, tiles))
    return question.count_test(draw, most_df=_LENT_DF) if draw else None


def _test_tiles(shard: Shard, question: Question) -> tuple[Tests, np.ndarray]:
    scratch, contrast = question.context.scratch, question.contrast
    test, peaks = scratch.load(_TEST.of(question)), Peaks.of(scratch.load(MODEL.of(shard)))
    # Without replicates, the assumed variation already asks for more than the least change.
    least = contrast.replicated * Assumed.TILE_LEAST_CHANGE.size / contrast.slope_range
    limit = question.limit(REGIONS)
    kept, sizes = [Tests.none(contrast)], np.zeros(len(SIDES), np.int64)
    for tiles, sums in _batches(shard, question):
        assert test is not None
        top, left, side = tiles.top, tiles.left, tiles.side
        boxes = Boxes(top, top + side, left, left + side)
        outcome = unlimited = peaks.outcome(test, sums, boxes, least)
        if limit > least:
            outcome = peaks.outcome(test, sums, boxes, limit)
        sizes += np.bincount(np.searchsorted(SIDES, side), minlength=len(SIDES))
        q, called = np.full(len(sums), np.nan, np.float32), np.zeros(len(sums), bool)
        plain, reads = unlimited.neglog10_p, sums.normalized_mean()
        kept.append(Tests(top, left, side, outcome, plain, reads, q, called)[plain >= _WEAKEST])
    return Tests.join(kept), sizes


def _candidates(shard: Shard, question: Question) -> tuple[Tests, np.ndarray]:
    """The shard's pixels and tiles that may matter, and the number of tiles of each side."""
    tiles, sizes = question.context.scratch.load(_TESTS.of(question.contrast, shard))
    parts, limits = [tiles], (question.limit(PIXELS), question.limit(REGIONS))
    scorers = {own: scorer(shard, question, own) for own in {0, limits[1]} - {limits[0]}}
    # No weaker pixel is called, or kept. One that is tested anew may turn out stronger.
    weakest = 0 if scorers else min(_WEAKEST, -np.log10(question.context.settings.fdr)) - 1e-3
    for scored in scored_pixels(shard, question, weakest):
        tested = {own: score(scored).outcome for own, score in scorers.items()}
        tested[limits[0]] = scored.outcome
        own = Tests.of_pixels(replace(scored, outcome=tested[limits[1]]), tested[0].neglog10_p)
        parts.append(own[own.called | (own.unlimited >= _WEAKEST)])
    return Tests.join(parts), sizes


def _regions(
    tests: Tests, strength: np.ndarray, threshold: float, shard: Shard, question: Question
) -> tuple[pd.DataFrame, Outcome]:
    """The place of each patch, and its tiles' mean change with the strength of their best.

    ``strength`` has a row without ``--min-lfc``, and one with it.
    """
    model = question.context.scratch.load(MODEL.of(shard))
    origin, stop = (
        edge[tests.top - model.first] for edge in (model.contig_start, model.contig_stop)
    )
    tiles = patches.Tiles(
        tests.top, tests.left, tests.side, origin, stop, strength[0], tests.outcome.effect
    )
    chosen, earned = patches.choose(tiles, threshold, strength[1])
    patch = patches.join(tiles[chosen], question.context.settings.ignore_diags)
    best, own = np.full(patch.max(initial=-1) + 1, -np.inf), tests[chosen]
    np.maximum.at(best, patch, earned)
    # Called pixels within a larger tile belong to its region too.
    labels, calls = np.full(len(tests), -1), np.flatnonzero(tests.called)
    inside = tiles[chosen].holding(tests.top[calls], tests.left[calls], origin[calls])
    calls, inside = calls[inside >= 0], inside[inside >= 0]
    agree = tiles.gained[calls] == tiles.gained[chosen[inside]]
    labels[calls[agree]], labels[chosen] = patch[inside[agree]], patch
    members = np.flatnonzero(labels >= 0)
    places = region_columns(tests[members], tiles[members].boxes(), labels[members], shard.bins)
    return pd.DataFrame(places), replace(own.means(patch), neglog10_p=best)
