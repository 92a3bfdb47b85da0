"""One contrast at one resolution: the way from measurements to a written table of calls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from coolerdiff.analyses.patterns import Patterns
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.higlass.bigwig import write_bin_track
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.tables import write_table
from coolerdiff.normalization.model import Model
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.result.record import ROLES
from coolerdiff.result.segments import mark_segments
from coolerdiff.result.tables import Table
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.likeness import principal_components
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.pools import pooled_variance
from coolerdiff.stats.power import Planted, found_in_half, shifted
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import ASSUMED_DF, Scores, compare_scores

M = TypeVar("M", bound=Measurements)
# Where a contrast's sides differ in copy number. It is there once every analysis has been prepared.
SEGMENTS = Key[pd.DataFrame]("segments")
# With no more than this share of its rows called, a table says what it could have shown.
_FEW_CALLS = 0.05
_LEAST_FOR_COMPONENTS = 10


@dataclass(frozen=True)
class Question:
    """``sizes`` gathers the sizes of the calls and the principal components, for ``run.json``."""

    context: Context
    contrast: Contrast
    zoom: Zoom
    sizes: dict[str, dict[str, Any]] = field(default_factory=dict, init=False)
    _planted: dict[bytes, Planted] = field(default_factory=dict, init=False)

    @property
    def key(self) -> str:
        return f"{self.contrast.key}-{self.zoom.resolution}"

    @property
    def bins(self) -> Bins:
        return self.zoom.bins

    @cached_property
    def noise(self) -> Noise:
        return Noise.of(self.contrast, self.zoom.noise)

    def model(self) -> Model:
        return self.zoom.model(self.context.scratch)

    def read(self, kind: type[M]) -> M | None:
        """The measurements of the whole genome, or None if no contig could be measured."""
        return self.context.store.read(kind, *self.zoom.shards, self.bins)

    def job(self, key: Key, function: Callable[..., Any], *args: Any) -> Job:
        """``function(*args, question)``, whose result is kept under ``key.of(question)``."""
        return replace(self.zoom.job(key.of(self.contrast), function), args=(*args, self))

    def shard_jobs(self, key: Key, function: Callable[..., Any]) -> list[Job]:
        """``function(shard, question)`` for each, kept under ``key.of(contrast, shard)``."""
        return [shard.job(key.of(self.contrast), function, self) for shard in self.zoom.shards]

    def enough(self, reads: np.ndarray) -> np.ndarray:
        """Mark the rows that reach ``--min-count``."""
        return reads.mean(axis=1) >= self.context.settings.min_count

    def limit(self, table: Table, least: float = 0) -> float:
        """What an effect is tested against: the ``least`` change, or ``--min-lfc`` if larger."""
        # A slope's least change is that over its whole range, and --min-lfc that for one unit.
        return max(self.context.settings.limit(table), least / self.contrast.slope_range)

    def test(
        self,
        table: Table,
        scores: Scores,
        assumed_sd: float,
        least: float = 0,
        assumed_df: float = ASSUMED_DF,
    ) -> Outcome:
        """Test rows of ``table`` against the ``least`` change, or against ``--min-lfc`` if that is
        larger. ``assumed_sd`` is how much real replicates vary in them. Among few rows it
        weighs as much as ``assumed_df`` more replicates.
        """
        contrast, limit = self.contrast, self.limit(table, least)
        scores = replace(scores, variance=self.noise.duplication * scores.variance)
        relative: np.ndarray | float = 1
        if self.noise.pooled:
            variance, relative = pooled_variance(scores, contrast)
            scores = replace(scores, variance=variance)

        def planted(size: float) -> Outcome:
            own = shifted(scores, contrast, size)
            return compare_scores(own, contrast, assumed_sd, 1, limit, assumed_df, relative)

        if table.components not in self.sizes:  # Later tests of a table are second views.
            self._note_components(table, scores)
        outcome = planted(0)
        self._planted.setdefault(_effects_of(outcome), planted)
        return outcome

    def _note_components(self, table: Table, scores: Scores) -> None:
        """Of all tested rows, so that the picture does not presuppose the groups."""
        if not (table.has_places and table.plots and scores.values.shape[1] > 2):
            return
        scores = scores[np.isfinite(scores.values + scores.variance).all(axis=1)]
        if len(scores) >= _LEAST_FOR_COMPONENTS:
            noise = scores.variance.mean(axis=1, keepdims=True)
            weights = 2 / (1 + noise / np.median(noise).clip(1e-12))  # Few reads count less.
            points, shares = principal_components(scores.values * np.sqrt(weights))
            found = {"n": len(scores), "points": points.round(6), "shares": shares.round(6)}
            self.sizes[table.components] = found

    def count_test(
        self, draw: EvenDraw, noise: Noise | None = None, most_df: float = np.inf
    ) -> CountTest:
        """The test of pixels or their sums, with the noise of those in ``draw``."""
        rho = self.context.settings.dispersion
        return CountTest.fit(draw, self.contrast, noise or self.noise, rho, most_df)

    def called(
        self,
        table: Table,
        outcome: Outcome,
        q: np.ndarray | None = None,
        patterns: Patterns | None = None,
    ) -> dict[str, Any]:
        """The effect and the last columns of ``table``. One that is written in parts gives the
        ``patterns`` of the whole.
        """
        up, down, *_ = table.words
        fdr = self.context.settings.fdr
        columns = outcome.called(self.contrast, fdr, table.effect, (up, down), q)
        changed = columns["qvalue"] <= fdr
        if patterns := patterns or Patterns.of([outcome[changed]], table, self.contrast):
            columns["pattern"] = patterns.column(outcome, changed)
        if table.has_places:
            effects, n = outcome.effect[changed], np.isfinite(columns["pvalue"]).sum()
            self.note_sizes(table, effects, int(n), self._planted.get(_effects_of(outcome)))
        return columns

    def note_sizes(
        self,
        table: Table,
        effects: np.ndarray,
        n_tested: int,
        planted: Planted | None,
        word: str = "change",
    ) -> None:
        """Note the median of the calls' ``effects`` and, if they are few, the size at which one
        more would be called in half of the rows. ``word`` says what is ``planted``.
        """
        own: dict[str, Any] = {}
        if len(effects):
            own["median"] = float(np.median(np.abs(effects))) * self.contrast.slope_range
        if planted and len(effects) < _FEW_CALLS * n_tested and self.contrast.n_tested == 1:
            threshold = self.context.settings.fdr * (len(effects) + 1) / n_tested
            size = found_in_half(planted, threshold)
            own |= {"found_in_half": size, "planted": word, "tested": n_tested}
        self.sizes[table.sizes] = own

    def sides(
        self, prefix: str, values: np.ndarray, outcome: Outcome | None = None
    ) -> dict[str, np.ndarray]:
        """A column for each side, from ``values`` with one for each sample. They are adjusted for
        covariates as the ``outcome`` of their test is.
        """
        change = None if outcome is None else outcome.between_sides()
        means = self.contrast.adjusted_means(values, change)
        return {f"{prefix}_{role}": own for role, own in zip(ROLES, means, strict=True)}

    def frame(self, table: Table, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """``columns`` as ``table`` arranges them, or else its header alone."""
        names, levels = self.context.names, [level.name for level in self.contrast.levels[1:]]
        if columns is None:
            return pd.DataFrame(
                columns=[x for x in table.types(names, levels) if not table.optional(x)]
            )
        return pd.DataFrame(table.arranged(columns, names, levels))

    def write(self, table: Table, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Write and return the :meth:`frame`."""
        self.save(frame := self.frame(table, columns), table.at(self.zoom.resolution))
        return frame

    def save(self, frame: pd.DataFrame, file: str) -> None:
        with self.context.scratch.writing(self.path(file)) as path:
            write_table(self.marked(frame) if "change" in frame else frame, path)

    def save_track(self, values: np.ndarray, file: str) -> None:
        """A bigWig file with one value, or NaN, for the genome's first bins, or all."""
        with self.context.scratch.writing(self.path(file)) as path:
            write_bin_track(path, self.bins, values)

    def save_tracks(self, table: Table, bins: np.ndarray, *values: np.ndarray) -> None:
        """The reference's and the test side's values in these bins, and their change."""
        for part, own in zip((*ROLES, "delta"), (*values, values[1] - values[0]), strict=False):
            self._save_in_bins(own, bins, table.track.format(part))

    def save_level_tracks(self, table: Table, bins: np.ndarray, values: np.ndarray) -> None:
        """The mean of each level between those two, from ``values`` with a column per sample."""
        values = self.contrast.adjusted(values)
        for level in self.contrast.levels[1:-1]:
            means = values[:, level.members].mean(axis=1)
            self._save_in_bins(means, bins, table.level_track(level.stem))

    def _save_in_bins(self, values: np.ndarray, bins: np.ndarray, file: str) -> None:
        track = np.full(bins[-1] + 1, np.nan)
        track[bins] = values
        self.save_track(track, file)

    def marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With the column that marks the rows in segments of changed copy number, if known."""
        scratch, key = self.context.scratch, SEGMENTS.of(self.contrast)
        return mark_segments(frame, scratch.load(key)) if scratch.path(key).exists() else frame

    def path(self, file: str) -> Path:
        return self.context.output(self.contrast.folder) / file


def _effects_of(outcome: Outcome) -> bytes:
    """Tells the test that gave a table its effects from the second views, which only change p."""
    return outcome.effect[np.isfinite(outcome.effect)].tobytes()
