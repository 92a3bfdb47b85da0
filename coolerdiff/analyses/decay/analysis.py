"""Testing P(s) band by band, on raw reads: the normalization removes just this difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.decay import wording
from coolerdiff.analyses.decay.background import agreed, emptiest_level, missing_background
from coolerdiff.analyses.decay.bands import Bands
from coolerdiff.analyses.decay.reads import Reads, sum_reads
from coolerdiff.analyses.outcome import Outcome, compare_scores, count_changes, side_means
from coolerdiff.analyses.protocol import Analysis, save_table, save_track
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Record, findings
from coolerdiff.stats.trend import folded, usable_pairs

# In log2: how much a band's share varies between real replicates of equal background.
_ASSUMED_SD = 0.08
_LEAST_BANDS = 3
# The track sets a bin's reads beyond this distance against its nearer ones, as HOMER's
# distal-to-local ratio does. In a small genome the distance is this part of the longest chromosome.
_DISTAL_BP, _DISTAL_PART = 3_000_000, 0.05


@dataclass(frozen=True)
class Summed:
    start: int
    usable: np.ndarray
    reads: Reads
    trans: np.ndarray | None
    ring: np.ndarray | None


@dataclass(frozen=True)
class Decay(Analysis[Summed]):
    """Distal reads begin at the diagonal ``distal``."""

    name = "decay"
    distal: int

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if not inputs.asks_for(cls.name):
            return None
        asked = cls.name in (inputs.settings.at or {})
        size = inputs.bin_size(cls.name, 0, 0) if asked else inputs.resolutions[0]
        distal = min(_DISTAL_BP, _DISTAL_PART * max(inputs.genome.chromsizes.values()))
        return cls([size], max(round(distal / size), inputs.settings.ignore_diags + 2))

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Summed]:
        usable, nearest = region.fit.testable, context.settings.ignore_diags
        reads = sum_reads(
            region.blocks, usable, len(context.names), nearest, self.distal, region.fit.ring
        )
        yield Summed(region.start, usable, reads, region.trans_level, region.fit.ring)

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        regions, size = list(self.pieces(context, *level.spans)), level.resolution
        reads, pixels = _by_diagonal(regions, len(context.names))
        first, last = context.band(size)
        # Some maps are stored only up to a distance.
        reach = min(int(np.flatnonzero(own).max(initial=0)) for own in reads.T) + 1
        stop = min(last + 1, reach)
        if stop - first < _LEAST_BANDS or not reads[first:stop].any(axis=0).all():
            raise Unsupported("the maps span too few distances")
        bands = Bands.of(reads, pixels, first, stop)
        ceiling = emptiest_level(reads[first:reach], pixels[first:reach, None], regions[0].trans)
        added = missing_background(ceiling, bands.reads.sum(axis=0) / bands.pixels.sum())
        observed, equalized = (_compare(bands, own, context, contrast) for own in (0.0, added))

        table = pd.DataFrame(
            {
                "dist_min": bands.edges[:-1] * size,
                "dist_max": bands.edges[1:] * size,
                **dict(zip(_names("share", context.names), bands.shares.T, strict=True)),
                "log2fc": observed.effect,
                "equal_background_log2fc": equalized.effect,
                "n_pixels": bands.pixels.astype(np.int64),
                **dict(zip(_names("slope", context.names), bands.slopes().T, strict=True)),
                **agreed(observed, equalized, contrast).columns(context.settings.fdr),
            }
        )
        save_table(table, File.DECAY, context, contrast)
        _save_tracks(regions, level, context, contrast)
        cis, trans = level.tally.cis, level.tally.trans
        trans_shares = side_means((trans / (cis + trans))[None], contrast)
        return {
            "bands": count_changes(table, "gained", "lost"),
            "largest": wording.largest_changes(table, bands.shares.mean(axis=1), size),
            "trans_share": {
                role: float(own[0]) for role, own in zip(ROLES, trans_shares, strict=True)
            },
            "distal_from": self.distal * size,
        }

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        leading = ["dist_min", "dist_max", *_names("share", samples), "log2fc"]
        more = ["equal_background_log2fc", "n_pixels", *_names("slope", samples)]
        return {File.DECAY: [*leading, *more, "pvalue", "qvalue", "change"]}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        return [wording.sentence(record)] if findings(record, cls.name) else []

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        from coolerdiff.analyses.decay.figures import section

        return section(result) if result.findings(cls.name) else None


def _names(prefix: str, samples: list[str]) -> list[str]:
    return [f"{prefix}_{name}" for name in samples]


def _by_diagonal(regions: list[Summed], n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The reads and the number of pixels on each diagonal, over all regions."""
    n = max((len(region.usable) for region in regions), default=0)
    reads, pixels = np.zeros((n, n_samples)), np.zeros(n)
    for region in regions:
        reads[: len(region.usable)] += region.reads.by_diagonal
        pairs = folded(usable_pairs(region.usable), region.ring)
        pixels[: len(pairs)] += pairs
    return reads, pixels


def _compare(
    bands: Bands, background: np.ndarray | float, context: Context, contrast: Contrast
) -> Outcome:
    """Each band is tested alone: bands move together, so they cannot teach one another a prior."""
    scores, variance = bands.scores(background, context.size_factors)
    scores[bands.reads.mean(axis=1) < max(context.settings.min_count, 1)] = np.nan
    rows = zip(scores[:, None], variance[:, None], strict=True)
    return Outcome.join([compare_scores(*row, _ASSUMED_SD, contrast, context) for row in rows])


def _save_tracks(
    regions: list[Summed], level: FittedLevel, context: Context, contrast: Contrast
) -> None:
    """log2 of each bin's distal over its local reads, on each side, and the difference."""
    sides = np.full((2, regions[-1].start + len(regions[-1].usable)), np.nan)
    for region in regions:
        _, near, far = region.reads
        ratios = np.array(side_means(np.log2((far + 0.5) / (near + 0.5)), contrast))
        known = near.any(axis=1) & far.any(axis=1)
        sides[:, region.start :][:, : len(near)] = np.where(known, ratios, np.nan)
    for part, values in zip((*ROLES, "delta"), (*sides, sides[1] - sides[0]), strict=True):
        save_track(values, File.DECAY_TRACK.at(part), level.bins, context, contrast)
