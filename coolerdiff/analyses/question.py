"""One contrast at one resolution: the way from measurements to a written table of calls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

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
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.pools import pooled_variance
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import ASSUMED_DF, Scores, compare_scores

M = TypeVar("M", bound=Measurements)
# Where a contrast's sides differ in copy number. It is there once every analysis has been prepared.
SEGMENTS = Key[pd.DataFrame]("segments")


@dataclass(frozen=True)
class Question:
    context: Context
    contrast: Contrast
    zoom: Zoom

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

    def limit(self, table: Table) -> float:
        return self.context.settings.limit(table)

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
        # A slope's least change is that over its whole range, and --min-lfc that for one unit.
        limit = max(self.limit(table), least / self.contrast.slope_range)
        scores = replace(scores, variance=self.noise.duplication * scores.variance)
        if self.noise.pooled:
            scores = replace(scores, variance=pooled_variance(scores, self.contrast))
        return compare_scores(scores, self.contrast, assumed_sd, 1, limit, assumed_df)

    def count_test(
        self, draw: EvenDraw, noise: Noise | None = None, most_df: float = np.inf
    ) -> CountTest:
        """The test of pixels or their sums, with the noise of those in ``draw``."""
        rho = self.context.settings.dispersion
        return CountTest.fit(draw, self.contrast, noise or self.noise, rho, most_df)

    def called(self, table: Table, outcome: Outcome, q: np.ndarray | None = None) -> dict[str, Any]:
        """The effect and the last columns of ``table``."""
        up, down, *_ = table.words
        return outcome.called(self.contrast, self.context.settings.fdr, table.effect, (up, down), q)

    def sides(self, prefix: str, values: np.ndarray) -> dict[str, np.ndarray]:
        """A column for each side, from ``values`` with one for each sample."""
        means = self.contrast.side_means(values)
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
            track = np.full(bins[-1] + 1, np.nan)
            track[bins] = own
            self.save_track(track, table.track.format(part))

    def marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """With the column that marks the rows in segments of changed copy number, if known."""
        scratch, key = self.context.scratch, SEGMENTS.of(self.contrast)
        return mark_segments(frame, scratch.load(key)) if scratch.path(key).exists() else frame

    def path(self, file: str) -> Path:
        return self.context.output(self.contrast.folder) / file
