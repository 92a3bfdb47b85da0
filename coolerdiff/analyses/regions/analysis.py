"""Pixels and larger tiles are tested side by side, and the significant ones joined into regions."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.boxes import Boxes
from coolerdiff.analyses.counting import CountTest, fit_test
from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.pixels.analysis import scored_pixels
from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.analyses.regions.sums import SIDES, TileSums, sum_tiles
from coolerdiff.analyses.regions.table import Tests, region_table
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.model import MODEL
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.spans import Span
from coolerdiff.result.files import File
from coolerdiff.result.record import Record
from coolerdiff.result.wording import direction
from coolerdiff.stats import patches
from coolerdiff.stats.observations import EvenDraw, Observations
from coolerdiff.units import format_bp

# Pixels spend this share of the false discovery rate, and the sizes of tiles share the rest.
_PIXELS_SHARE = 0.5
# Weaker tests are dropped at once: they could only widen the edge of a region.
_WEAKEST_P = 0.02
# In log2. A tile has reads enough to show less, but the normalization is not that exact.
_LEAST_CHANGE = 0.2
# Noise that neighbouring pixels share does not average out in a tile, and two maps cannot tell it
# from a change. Real replicates differ by up to about this much, in natural logs, per sample.
_COHERENT_SD = 0.08
# Larger batches would only cost memory, and fall out of the CPU's cache.
_VALUES_PER_BATCH = 100_000

_TEST = Key[CountTest | None]("tile-noise")
# The tiles that may matter, and the number tested of each side.
_TESTS = Key[tuple[Tests, np.ndarray]]("tile-tests")


@dataclass(frozen=True)
class Regions(Analysis[TileSums]):
    name = "regions"
    by_resolution = True

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        return None if inputs.settings.published else cls(inputs.resolutions)

    def collect(self, region: FittedRegion, context: Context) -> Iterator[TileSums]:
        if "pixels" in context.settings.analyses:
            band = region.within(context.band(region.bins.resolution))
            yield from sum_tiles(region, band, context.settings.min_count)

    def prepare(self, level: FittedLevel, context: Context) -> list[list[Job]]:
        spans, contrasts = level.spans, context.contrasts
        return [
            [level.job(_TEST.of(c), self._learn_noise, context, c) for c in contrasts],
            [s.job(_TESTS.of(c), self._test_tiles, context, c) for c in contrasts for s in spans],
        ]

    def spent(self, level: FittedLevel) -> list[Key]:
        return [self.key(span) for span in level.spans]

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        found = [_candidates(span, context, contrast) for span in level.spans]
        n_tested = np.sum([sizes for _, sizes in found], axis=0)
        sides = (1, *SIDES)
        shares = np.where(np.equal(sides, 1), _PIXELS_SHARE, (1 - _PIXELS_SHARE) / len(SIDES))
        shares /= shares[n_tested > 0].sum() or 1
        # A p value times this is the number of unchanged tiles that are expected to beat it.
        log_odds = np.log10(np.maximum(n_tested, 1) / shares)
        strengths = [
            own.neglog10_p - log_odds[np.searchsorted(sides, own.side)] for own, _ in found
        ]
        threshold = patches.least_strength(np.concatenate(strengths), context.settings.fdr)
        table = pd.concat(
            [
                _regions(tests, strength, threshold, span, context, contrast)
                for span, (tests, _), strength in zip(level.spans, found, strengths, strict=True)
            ]
        )
        strength = table.pop("strength").to_numpy()
        table["pvalue"] = np.minimum(10.0**-strength / max(n_tested.sum(), 1), 1)
        table["qvalue"] = patches.patch_qvalues(strength)
        table["change"] = np.where(table["log2fc"] > 0, "gained", "lost")
        table = table[table["qvalue"] <= context.settings.fdr]
        save_table(table, File.REGIONS.at(level.resolution), context, contrast)
        return {"regions": len(table), "regions_gained": int(np.sum(table["log2fc"] > 0))}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        size = record["leading_resolution"]
        level = record["resolutions"][str(size)]
        if not level["regions"] or "regions_gained" not in level:
            return []
        gained = level["regions_gained"]
        return [
            f"Regions: at {format_bp(size)}, {gained:,} gained and {level['regions'] - gained:,} "
            f"lost contact {direction(record)}."
        ]

    def _batches(
        self, span: Span, context: Context, contrast: Contrast
    ) -> Iterator[tuple[Observations, np.ndarray]]:
        """The span's tiles and the side of each, in batches of a worthwhile size."""
        shared = 0 if contrast.replicated else 2 * _COHERENT_SD**2 / context.duplication
        pieces, size = self.pieces(context, span), _VALUES_PER_BATCH // len(context.names)
        while held := _at_least(size, pieces):
            sums = Observations.join([piece.sums for piece in held])
            sums = replace(sums, factor_variance=sums.factor_variance + shared)
            sides = np.repeat([piece.side for piece in held], [len(piece.sums) for piece in held])
            for first in range(0, len(sums), size):
                rows = np.arange(first, min(first + size, len(sums)))
                yield sums[rows], sides[rows]

    def _learn_noise(
        self, level: FittedLevel, context: Context, contrast: Contrast
    ) -> CountTest | None:
        draws: list[EvenDraw] = []
        for span in level.spans:
            parts = [EvenDraw.of(sums) for sums, _ in self._batches(span, context, contrast)]
            draws = [EvenDraw.join(draws + parts)] if parts else draws
        return fit_test(draws[0], level, contrast, context) if draws else None

    def _test_tiles(
        self, span: Span, context: Context, contrast: Contrast
    ) -> tuple[Tests, np.ndarray]:
        scratch, kept, sizes = context.scratch, [], np.zeros(len(SIDES), np.int64)
        test, peaks = (
            scratch.load(_TEST.of(contrast, span.bins)),
            Peaks.of(scratch.load(MODEL.of(span))),
        )
        for sums, side in self._batches(span, context, contrast):
            assert test is not None
            top, left = np.divmod(sums.key, 2**32)
            boxes = Boxes(top, top + side, left, left + side)
            outcome = peaks.outcome(test, sums, boxes, context.settings.min_lfc)
            tests = Tests(
                top,
                left,
                side,
                np.column_stack(list(outcome.effects().values())).astype(np.float32),
                sums.normalized_mean(),
                outcome.neglog10_p,
                np.full(len(sums), np.nan, np.float32),
                np.zeros(len(sums), bool),
            )
            sizes += np.bincount(np.searchsorted(SIDES, side), minlength=len(SIDES))
            large = np.abs(outcome.effect / contrast.unit) >= _LEAST_CHANGE
            kept.append(tests[np.flatnonzero(large & (tests.neglog10_p >= -np.log10(_WEAKEST_P)))])
        return Tests.join(kept, len(contrast.levels) or 1), sizes


def _at_least(n_tiles: int, pieces: Iterator[TileSums]) -> list[TileSums]:
    """The next pieces, until they hold so many tiles or none is left."""
    held = []
    while n_tiles > 0 and (piece := next(pieces, None)):
        held.append(piece)
        n_tiles -= len(piece.sums)
    return held


def _candidates(span: Span, context: Context, contrast: Contrast) -> tuple[Tests, np.ndarray]:
    """The span's pixels and tiles that may matter, and the number tested of each side."""
    tiles, sizes = context.scratch.load(_TESTS.of(contrast, span))
    parts, n_pixels = [tiles], 0
    for scored in scored_pixels(span, context, contrast):
        n_pixels += len(scored.called)
        parts.append(
            Tests.of_pixels(scored, scored.called | (scored.neglog10_p >= -np.log10(_WEAKEST_P)))
        )
    return Tests.join(parts), np.r_[n_pixels, sizes]


def _regions(
    tests: Tests,
    strength: np.ndarray,
    threshold: float,
    span: Span,
    context: Context,
    contrast: Contrast,
) -> pd.DataFrame:
    model = context.scratch.load(MODEL.of(span))
    origin, stop = (
        edge[tests.top - model.first] for edge in (model.region_start, model.region_stop)
    )
    tiles = patches.Tiles(
        tests.top, tests.left, tests.side, origin, stop, strength, tests.effects[:, 0]
    )
    chosen, earned = patches.choose(tiles, threshold, tests.called)
    patch = patches.join(tiles[chosen], context.settings.ignore_diags)
    best, reads = np.full(patch.max(initial=-1) + 1, -np.inf), tests.reads[chosen]
    np.maximum.at(best, patch, earned)
    names = ["log2fc", *(f"log2fc_{level.name}" for level in contrast.levels[1:])]
    means = {
        name: np.bincount(patch, reads * effect) / np.bincount(patch, reads)
        for name, effect in zip(names, tests.effects[chosen].T, strict=True)
    }
    # Called pixels within a larger tile belong to its region too.
    labels, calls = np.full(len(strength), -1), np.flatnonzero(tests.called)
    inside = tiles[chosen].holding(tests.top[calls], tests.left[calls], origin[calls])
    calls, inside = calls[inside >= 0], inside[inside >= 0]
    agree = tiles.gained[calls] == tiles.gained[chosen[inside]]
    labels[calls[agree]], labels[chosen] = patch[inside[agree]], patch
    members = np.flatnonzero(labels >= 0)
    table = region_table(tests[members], tiles[members].boxes(), labels[members], means, span.bins)
    return table.assign(strength=best).sort_values(["chrom1", "start1", "start2"])
