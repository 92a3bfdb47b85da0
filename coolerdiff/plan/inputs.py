"""Reading and checking all that a run was given, before any work is done."""

import hashlib
import os
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff._version import __version__
from coolerdiff.errors import InputError, Unsupported
from coolerdiff.experiment.contrasts import Experiment
from coolerdiff.experiment.samples import Genome, libraries, named_alike, shared_genome
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.aliases import with_aliases
from coolerdiff.io.text.genes import read_genes
from coolerdiff.io.text.intervals import read_blacklist, read_view
from coolerdiff.plan import screening, survey
from coolerdiff.plan.resolutions import default_resolutions, requested_resolutions, sizes_on_offer
from coolerdiff.plan.shards import Shard, cut_shards
from coolerdiff.settings import FILES, METHODS, Settings
from coolerdiff.stats.noise import Pair
from coolerdiff.units import format_bp


@dataclass(frozen=True)
class Inputs:
    """Everything that a run was given, read and checked.

    ``pairs`` is that of the ``Context``. ``failed`` gives the reads of the samples that had too
    few, and that the ``experiment`` no longer holds. Every reader of a file takes
    ``chromosomes``, and leaves its ``notes`` there. Some of those are ``gene_notes``.
    """

    experiment: Experiment
    settings: Settings
    genome: Genome
    chromosomes: Chromosomes
    view: pd.DataFrame | None
    blacklist: pd.DataFrame | None
    genes: pd.DataFrame | None
    gene_notes: list[str]
    resolutions: list[int]
    pairs: dict[Pair, float]
    failed: dict[str, int]
    _depths: dict[int, float] = field(default_factory=dict, init=False)

    @classmethod
    def check(cls, experiment: Experiment, settings: Settings) -> "Inputs":
        experiment.size_factors(settings)
        experiment.check(settings)
        named = Chromosomes(experiment.samples[0].finest.bins.chromsizes)
        named = with_aliases(named, settings.chrom_alias)
        experiment = replace(experiment, samples=named_alike(experiment.samples, named))
        samples, genome = experiment.samples, shared_genome(experiment.samples)
        for sample in libraries(samples):
            if not sample.finest.pixels_by_chromosome(genome.chromsizes).any():
                raise InputError(f"{sample.uri} has no reads on the shared chromosomes")
        failed: dict[str, int] = {}
        if testing := settings.whole_counts and experiment.contrasts:
            for library in libraries(samples):  # Normalized values would pass for few reads.
                survey.require_whole_counts(library.finest)
            experiment, failed = screening.without_failed(experiment, genome)
            samples, genome = experiment.samples, shared_genome(experiment.samples)
            screening.refuse_copies(samples, genome)
            screening.refuse_shared_reads(experiment, genome)
        chromosomes = genome.chromosomes(samples, named)
        view, blacklist = (
            None if source is None else read(source, chromosomes)
            for read, source in ((read_view, settings.view), (read_blacklist, settings.blacklist))
        )
        n_notes = len(chromosomes.notes)
        genes = None if settings.genes is None else read_genes(settings.genes, chromosomes)
        gene_notes = chromosomes.notes[n_notes:]
        if settings.circular is not None:
            settings = replace(settings, circular=_known(settings.circular, chromosomes))
        if ends := [(name, at, genome.chromsizes[name]) for name, at in genome.cut_short.items()]:
            blacklist = pd.concat(
                [blacklist, pd.DataFrame(ends, columns=["chrom", "start", "end"])]
            )
        if settings.resolutions is None:
            resolutions = default_resolutions(samples, genome, enough_reads(settings), view)
        else:
            resolutions = requested_resolutions(settings.resolutions, samples, genome)
        if settings.max_dist and settings.max_dist // resolutions[0] < settings.ignore_diags:
            raise InputError(
                f"--max-dist ends within the {settings.ignore_diags} ignored diagonals at "
                f"{format_bp(resolutions[0])}, so nothing would be tested"
            )
        if settings.whole_counts:
            for resolution in resolutions:
                for source in survey.sources_at(samples, resolution):
                    if source.bins.resolution == resolution or resolution == resolutions[0]:
                        survey.require_whole_counts(source)
        pairs = screening.duplications(samples, genome) if testing else {}
        return cls(
            experiment,
            settings,
            genome,
            chromosomes,
            view,
            blacklist,
            genes,
            gene_notes,
            resolutions,
            pairs,
            failed,
        )

    @property
    def notes(self) -> list[str]:
        """What the readers of the user's files have dropped or guessed so far."""
        return self.chromosomes.notes

    def shards(self, resolution: int) -> list[Shard]:
        return cut_shards(self.experiment, self.genome, resolution, self.view, self.blacklist)

    def bin_size(self, analysis: str, smallest: int, reads: float) -> int:
        """The size that ``--at`` gives, or else the finest from ``smallest`` on at which a pixel
        ten diagonals out has so many ``reads`` per sample. Sizes of the pixels are preferred.
        """
        samples = self.experiment.samples
        if (wanted := (self.settings.at or {}).get(analysis)) is not None:
            return requested_resolutions(wanted, samples, self.genome)[0]
        for size in sizes_on_offer(self.resolutions, self.genome):
            if size >= smallest and self.depth(size) >= reads:
                return size
        raise Unsupported("the maps have too few reads, or too few bins")

    def depth(self, resolution: int) -> float:
        """The mean count of a pixel ten diagonals out, where the reads are."""
        if resolution not in self._depths:
            samples, view = self.experiment.samples, self.view
            self._depths[resolution] = survey.depth_ten_out(samples, self.genome, resolution, view)
        return self._depths[resolution]

    def paths(self) -> list[Path]:
        sheet = self.experiment.sheet
        files = paths_of(sheet and sheet.source, *(getattr(self.settings, name) for name in FILES))
        return [sample.finest.path for sample in libraries(self.experiment.samples)] + files

    def identity(self, analyses: Sequence[Any]) -> dict[str, Any]:
        """What must be unchanged for the work of an earlier run to be valid."""
        plans = {"view": self.view, "blacklist": self.blacklist} | {a.name: a for a in analyses}
        samples = libraries(self.experiment.samples)
        factors = self.experiment.size_factors(self.settings)
        return {
            **vars(self.settings.without_files()),
            **{
                name: hashlib.sha256(pickle.dumps(plan)).hexdigest() for name, plan in plans.items()
            },
            "chrom_alias": dict(self.chromosomes.aliases),
            "resolutions": self.resolutions,
            "the analyses": list(plans),
            "the version": __version__,
            "the samples": [(sample.name, sample.uri) for sample in samples],
            "an input file": [file_state(sample.finest.path) for sample in samples],
            "a size factor": None if factors is None else factors.tolist(),
            "the design": [
                (c.groups, c.unit, c.n_tested, c.design is not None and c.design.tolist())
                for c in self.experiment.contrasts
            ],
            "the cells of a pool": [(c.cells, c.random_pools) for c in self.experiment.contrasts],
        }


def paths_of(*given: Any) -> list[Path]:
    """The files among these inputs."""
    named = (os.fspath(source) for source in given if isinstance(source, str | os.PathLike))
    return [Path(name.partition("::")[0]) for name in named]


def _known(circular: Sequence[str] | str, chromosomes: Chromosomes) -> list[str]:
    names = [
        name.strip() for name in (circular.split(",") if isinstance(circular, str) else circular)
    ]
    twins = chromosomes.match(names)
    if unknown := [name for name in names if name not in twins]:
        raise InputError(
            f"--circular names {unknown[0]!r}, which is no chromosome of the maps "
            f"({next(iter(chromosomes.sizes))}, ...)"
        )
    return list(twins.values())


def enough_reads(settings: Settings) -> float:
    return settings.min_count or METHODS["count"]["min_count"]


def file_state(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns
