"""Testing P(s) band by band, on raw reads: the normalization removes just this difference."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.errors import Unsupported
from coolerdiff.measure.background import emptiest_mean, missing_background
from coolerdiff.measure.decay import Distances
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import DECAY, UNCHANGED
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.bands import Bands, middles
from coolerdiff.stats.outcome import Outcome, count_changes

_LEAST_BANDS = 3
# Beside replicates, the assumed variation weighs as much as this many more of them.
_ASSUMED_DF = 2
# The track sets a bin's reads beyond this distance against its nearer ones, as HOMER's
# distal-to-local ratio does. In a small genome the distance is this part of the longest chromosome.
_DISTAL_BP, _DISTAL_PART = 3_000_000, 0.05


@dataclass(frozen=True)
class Decay(Analysis):
    """Distal reads begin at the diagonal ``distal``."""

    name = "decay"
    distal: int

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        asked = cls.name in (inputs.settings.at or {})
        size = inputs.bin_size(cls.name, 0, 0) if asked else inputs.resolutions[0]
        distal = min(_DISTAL_BP, _DISTAL_PART * max(inputs.genome.chromsizes.values()))
        return cls([size], max(round(distal / size), inputs.settings.ignore_diags + 2))

    def measure(self, contig: FittedContig, context: Context) -> Iterator[Distances]:
        yield Distances.of(contig, context.settings.ignore_diags, self.distal)

    def test(self, question: Question) -> dict[str, Any]:
        zoom, contrast, size = question.zoom, question.contrast, question.bins.resolution
        too_short = Unsupported("the maps span too few distances")
        if (found := question.read(Distances)) is None:
            raise too_short
        reads, pixels = found.by_diagonal()
        first, last = question.context.band(size)
        # Some maps are stored only up to a distance.
        reach = min(int(np.flatnonzero(own).max(initial=0)) for own in reads.T) + 1
        stop = min(last + 1, reach)
        if stop - first < _LEAST_BANDS or not reads[first:stop].any(axis=0).all():
            raise too_short
        bands = Bands.of(reads, pixels, first, stop)
        ceiling = emptiest_mean(reads[first:reach], pixels[first:reach, None], zoom.trans_mean)
        added = missing_background(ceiling, bands.reads.sum(axis=0) / bands.pixels.sum())
        observed, equalized = (_compare(bands, own, question) for own in (0.0, added))
        outcome = observed.surviving(equalized, contrast)
        table = question.write(
            DECAY,
            {
                "dist_min": bands.edges[:-1] * size,
                "dist_max": bands.edges[1:] * size,
                "share_*": bands.shares,
                "equal_background_log2fc": equalized.effect,
                "n_pixels": bands.pixels.astype(np.int64),
                "slope_*": bands.slopes(),
                **question.called(DECAY, outcome),
            },
        )
        question.save_tracks(DECAY, found.bin, *contrast.adjusted_means(found.distal_to_local()))
        aside = observed.set_aside(outcome, question.context.settings.fdr)
        trans_shares = contrast.side_means(zoom.tally.trans / (zoom.tally.cis + zoom.tally.trans))
        return {
            "bands": count_changes(table, *DECAY.words),
            "largest": _largest_changes(table, bands.shares.mean(axis=1), size),
            "set_aside": _largest_run(table[aside]),
            "trans_share": dict(zip(ROLES, trans_shares, strict=True)),
            "distal_from": self.distal * size,
        }


def _compare(bands: Bands, background: np.ndarray | float, question: Question) -> Outcome:
    """Each band is tested alone: bands move together, so they cannot teach one another a prior."""
    scores = bands.scores(background, question.context.size_factors)
    scores = scores.where(question.enough(bands.reads) & (bands.reads.mean(axis=1) >= 1))
    rows = np.arange(len(scores))[:, None]
    sd = Assumed.DECAY_REPLICATED_SD if question.contrast.replicated else Assumed.DECAY_SD
    test = sd.size, Assumed.DECAY_LEAST_CHANGE.size, _ASSUMED_DF
    return Outcome.join(question.test(DECAY, scores[row], *test) for row in rows)


def _largest_run(bands: pd.DataFrame) -> dict[str, float] | None:
    """The distances of the ``bands`` that adjoin their largest change and have its sign."""
    if bands.empty:
        return None
    apart = (bands["dist_min"] != bands["dist_max"].shift()) | (
        np.sign(bands["log2fc"]).diff() != 0
    )
    runs, top = apart.cumsum(), bands["log2fc"].abs().idxmax()
    run = bands[runs == runs[top]]
    ends = {"dist_min": run["dist_min"].min(), "dist_max": run["dist_max"].max()}
    return ends | {"log2fc": bands["log2fc"][top]}


def _largest_changes(
    table: pd.DataFrame, shares: np.ndarray, resolution: int
) -> list[dict[str, float]]:
    """The called band that tells the sides apart best, and the best one of the other sign.

    A band counts by its share of the reads times its squared change, per unit of log distance:
    its part of the divergence between the two curves. So a large change among a few far reads does
    not outrank one among most reads.
    """
    start, stop, log2fc, equalized = (
        table[name].to_numpy()
        for name in ("dist_min", "dist_max", "log2fc", "equal_background_log2fc")
    )
    width = np.log((stop - resolution / 2) / np.maximum(start - resolution / 2, resolution / 4))
    divergence = shares * np.minimum(log2fc**2, equalized**2) / width
    changed = ~table["change"].isin(UNCHANGED).to_numpy()
    called = (np.flatnonzero(changed & (sign * log2fc > 0)) for sign in (1, -1))
    best = [rows[divergence[rows].argmax()] for rows in called if len(rows)]
    distances = middles(start, stop, resolution)
    return [
        {"distance": distances[row], "log2fc": log2fc[row], "equal_background": equalized[row]}
        for row in sorted(best, key=lambda row: -divergence[row])
    ]
