"""Reading and checking all that a run was given, before any work is done."""

import hashlib
import os
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff._version import __version__
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Experiment
from coolerdiff.experiment.samples import Genome, shared_genome
from coolerdiff.io.text.intervals import Features, read_blacklist, read_features, read_view
from coolerdiff.plan import survey
from coolerdiff.plan.resolutions import default_resolutions, requested_resolutions
from coolerdiff.plan.spans import Span, cut_spans
from coolerdiff.settings import METHODS, Settings
from coolerdiff.units import format_bp


@dataclass(frozen=True)
class Inputs:
    """Everything that a run was given, read and checked."""

    experiment: Experiment
    settings: Settings
    genome: Genome
    view: pd.DataFrame | None
    blacklist: pd.DataFrame | None
    features: Features | None
    levels: list[list[Span]]
    duplication: float

    @classmethod
    def check(cls, experiment: Experiment, settings: Settings) -> "Inputs":
        experiment.check(settings)
        samples, genome = experiment.samples, shared_genome(experiment.samples)
        for sample in samples:
            if not sample.finest.pixels_by_chromosome(genome.chromsizes).any():
                raise InputError(f"{sample.uri} has no reads on the shared chromosomes")
        view, blacklist, features = (
            None if source is None else read(source, dict(genome.chromsizes))
            for read, source in (
                (read_view, settings.view),
                (read_blacklist, settings.blacklist),
                (read_features, settings.features),
            )
        )
        if settings.resolutions is None:
            resolutions = default_resolutions(samples, genome, enough_reads(settings))
        else:
            resolutions = requested_resolutions(settings.resolutions, samples, genome)
        if settings.max_dist and settings.max_dist // resolutions[0] < settings.ignore_diags:
            raise InputError(
                f"--max-dist ends within the {settings.ignore_diags} ignored diagonals at "
                f"{format_bp(resolutions[0])}, so nothing would be tested"
            )
        if settings.counting:
            for resolution in resolutions:
                for source in survey.sources_at(samples, resolution):
                    if source.bins.resolution == resolution or resolution == resolutions[0]:
                        survey.require_whole_counts(source)
        levels = [cut_spans(experiment, genome, size, view, blacklist) for size in resolutions]
        testing = settings.counting and experiment.contrasts
        duplication = survey.duplication(samples, genome) if testing else 1.0
        return cls(experiment, settings, genome, view, blacklist, features, levels, duplication)

    def paths(self) -> list[Path]:
        given = (self.settings.view, self.settings.blacklist, self.settings.features)
        tables = [Path(source) for source in given if isinstance(source, str | os.PathLike)]
        return [sample.finest.path for sample in self.experiment.samples] + tables

    def identity(self) -> dict[str, Any]:
        """What must be unchanged for the work of an earlier run to be valid."""
        identity = {field.name: getattr(self.settings, field.name) for field in fields(Settings)}
        features = None if self.features is None else self.features.table
        for name, table in (
            ("view", self.view),
            ("blacklist", self.blacklist),
            ("features", features),
        ):
            identity[name] = (
                table is not None and hashlib.sha256(table.to_csv().encode()).hexdigest()
            )
        samples = self.experiment.samples
        return identity | {
            "resolutions": [spans[0].resolution for spans in self.levels],
            "the version": __version__,
            "the samples": [(sample.name, sample.uri) for sample in samples],
            "an input file": [file_state(sample.finest.path) for sample in samples],
            "the design": [
                (c.reference, c.test, c.design is not None and c.design.tolist())
                for c in self.experiment.contrasts
            ],
        }


def enough_reads(settings: Settings) -> float:
    return settings.min_count or METHODS["count"]["min_count"]


def file_state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
