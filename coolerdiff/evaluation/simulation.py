"""``simulate``: maps with known changes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.evaluation.genome import Genome, build_genome
from coolerdiff.evaluation.paper_model import draw_pair, paper_settings
from coolerdiff.evaluation.realistic import sample_pixels
from coolerdiff.evaluation.record import files_among, write_settings
from coolerdiff.evaluation.settings import DEFAULT_MODEL, MODELS, Options, Paper, Realistic
from coolerdiff.evaluation.truth import Score, score, truth_table
from coolerdiff.evaluation.zoom import write_mcool
from coolerdiff.io.bins import zoomed_out
from coolerdiff.io.text.tables import write_table
from coolerdiff.units import format_bp

CONDITIONS = ("reference", "test")


@dataclass(frozen=True, eq=False)
class Simulation:
    """A folder of simulated maps.

    Attributes
    ----------
    samples
        The sample sheet: ``sample``, ``path`` (within the folder), ``condition`` and ``batch``.
    truth
        The planted changes: BEDPE columns, ``kind`` and ``log2fc``.
    resolutions
        The bin sizes in each file.
    """

    path: Path
    samples: pd.DataFrame
    truth: pd.DataFrame
    resolutions: list[int]

    @property
    def reference(self) -> list[Path]:
        return self._paths("reference")

    @property
    def test(self) -> list[Path]:
        return self._paths("test")

    @property
    def sheet(self) -> Path:
        return self.path / "samples.tsv"

    def score(self, calls: pd.DataFrame, resolution: int) -> Score:
        """The false share and recall of calls, such as those of ``Result.calls``."""
        return score(self.truth, calls, resolution)

    def summary(self) -> str:
        """What the command prints."""
        kinds = self.truth["kind"].value_counts().items()
        changes = " and ".join(f"{n:,} {kind}{'s' * (n != 1)}" for kind, n in kinds)
        return (
            f"Simulated {len(self.reference)} reference and {len(self.test)} test maps at "
            f"{format_bp(self.resolutions[0])}. Changed: {changes or 'nothing'}."
        )

    def _paths(self, condition: str) -> list[Path]:
        return [self.path / name for name in self.samples.query("condition == @condition")["path"]]


def simulate(
    output: PathLike, *, model: str = DEFAULT_MODEL, force: bool = False, **options: Any
) -> Simulation:
    """Write .mcool files of two conditions, a sample sheet, and the changes between them.

    Parameters
    ----------
    output
        The folder to write.
    model
        ``"realistic"``, or ``"paper"`` for the simulation of the HiCdiff paper.
    force
        Replace an earlier output.
    **options
        The options of the command: the fields of ``Realistic`` or of ``Paper`` in
        :mod:`coolerdiff.evaluation.settings`. ``chromsizes`` may also be a mapping.
    """
    if model not in MODELS:
        raise InputError(f"--model must be one of {', '.join(MODELS)}")
    with staged_folder(output, force=force, inputs=files_among(options.values())) as stage:
        if model == "paper":
            simulation = write_paper(paper_settings(Paper, options, "--model paper"), stage.path)
        else:
            simulation = write_realistic(Realistic.given(options, "--model realistic"), stage.path)
    return replace(simulation, path=Path(output))


def write_paper(model: Paper, folder: Path) -> Simulation:
    pair, samples = draw_pair(model), _sheet(1)
    pair.write([folder / name for name in samples["path"]])
    cells = pd.DataFrame({"top": pair.rows, "left": pair.cols, "log2fc": pair.log2fc})
    boxes = cells.assign(bottom=pair.rows + 1, right=pair.cols + 1, kind="pixel")
    truth = truth_table(pair.bins, boxes)
    return _describe(Simulation(folder, samples, truth, [model.resolution]), model)


def write_realistic(model: Realistic, folder: Path) -> Simulation:
    genome = build_genome(model, np.random.default_rng([model.seed, 0]))
    bins = genome.bins
    levels = sorted(
        {bins.resolution, *(model.zooms or zoomed_out([bins.resolution], bins.chromsizes))}
    )
    if odd := [size for size in levels if size % bins.resolution]:
        raise InputError(f"--zooms {odd[0]} is no multiple of the resolution, {bins.resolution}")
    samples = _sheet(model.replicates)
    for k in track(range(len(samples)), "Simulating", len(samples)):
        is_test, replicate = divmod(k, model.replicates)
        pixels = sample_pixels(genome, model, bool(is_test), replicate)
        write_mcool(folder / samples["path"][k], bins, levels, pixels)
    if model.copy_number:
        write_table(_copy_number(genome), folder / "copy_number.tsv")
    return _describe(Simulation(folder, samples, truth_table(bins, genome.features), levels), model)


def _describe(simulation: Simulation, model: Options) -> Simulation:
    write_table(simulation.samples, simulation.sheet)
    write_table(simulation.truth, simulation.path / "truth.bedpe")
    write_settings(model, simulation.path / "simulation.json", model=type(model).__name__.lower())
    return simulation


def _sheet(replicates: int) -> pd.DataFrame:
    rows = [
        (f"{condition}_{k + 1}", f"{condition}_{k + 1}.mcool", condition, "ab"[k % 2])
        for condition in CONDITIONS
        for k in range(replicates)
    ]
    return pd.DataFrame(rows, columns=["sample", "path", "condition", "batch"])


def _copy_number(genome: Genome) -> pd.DataFrame:
    bins = genome.bins
    edges = np.union1d(np.flatnonzero(np.diff(genome.copies)) + 1, bins.offsets)
    chrom, start, _ = bins.locate(edges[:-1])
    table = pd.DataFrame(
        {
            "chrom": np.array(bins.names)[chrom],
            "start": start,
            "end": bins.locate(edges[1:] - 1)[2],
            "copies": (2 * genome.copies[edges[:-1]]).astype(int),
        }
    )
    return table[table["copies"] != 2]
