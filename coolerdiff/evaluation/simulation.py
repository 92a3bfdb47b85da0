"""``simulate``: maps with known changes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.evaluation import listing, site_truth
from coolerdiff.evaluation.changes import plant as plant_changes
from coolerdiff.evaluation.extrusion import extrude
from coolerdiff.evaluation.genome import build_genome
from coolerdiff.evaluation.paper_model import draw_pair, paper_settings
from coolerdiff.evaluation.realistic import conditions, sample_means, sample_pixels
from coolerdiff.evaluation.record import files_among, given, write_settings
from coolerdiff.evaluation.settings import (
    DEFAULT_MODEL,
    EDITS,
    MODELS,
    Extrusion,
    Options,
    Paper,
    Realistic,
)
from coolerdiff.evaluation.sites import place_sites
from coolerdiff.evaluation.truth import Effects, Score, is_true, score, truth_table
from coolerdiff.evaluation.zoom import write_mcool
from coolerdiff.io.bins import zoomed_out
from coolerdiff.io.text.tables import append_table, write_table
from coolerdiff.settings import Resolutions
from coolerdiff.units import format_bp

CONDITIONS = ("reference", "test")
_COUNTED: tuple[str, ...] = (
    "loops",
    "domains",
    "boundaries",
    "stripes",
    "blocks",
    "switches",
    "shifts",
)
_COUNTED += tuple(kind for kind in EDITS if kind not in ("ctcf", "cohesin", "wapl"))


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
    structures
        The tables of ``truth/``, which list what did not change too: ``"loops"``, ``"domains"``,
        ``"boundaries"``, ``"compartments"``, ``"decay"``, ``"segments"`` and ``"rearrangements"``.
        The extrusion model adds ``"sites"`` and ``"stripes"``.
    """

    path: Path
    samples: pd.DataFrame
    truth: pd.DataFrame
    resolutions: list[int]
    structures: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)
    effects: Effects | None = field(default=None, repr=False)
    others: list[str] = field(default_factory=list, repr=False)

    @property
    def reference(self) -> list[Path]:
        return self._paths("reference")

    @property
    def test(self) -> list[Path]:
        return self._paths("test")

    @property
    def sheet(self) -> Path:
        return self.path / "samples.tsv"

    @property
    def genes(self) -> Path:
        return self.path / "genes.bed"

    @property
    def phasing_track(self) -> Path:
        return self.path / "gc.bedGraph"

    def score(self, calls: pd.DataFrame, resolution: int) -> Score:
        """The false share and recall of cis calls, such as those of ``Result.calls``."""
        return score(self.truth.query("chrom1 == chrom2"), calls, resolution, self.effects)

    def is_true(self, pixels: pd.DataFrame, resolution: int) -> np.ndarray:
        """Whether each cis pixel, with the sign of its ``log2fc``, would be a true call."""
        return is_true(self.truth.query("chrom1 == chrom2"), pixels, resolution, self.effects)

    def log2fc(self, rectangles: pd.DataFrame) -> np.ndarray:
        """The true change of each row of a BEDPE table, relative to others at that distance."""
        if self.effects is None:
            raise InputError("the paper's model changes only the pixels in its truth")
        return self.effects.of_bedpe(rectangles)

    def summary(self) -> str:
        """What the command prints."""
        kinds = self.truth["kind"].value_counts().items()
        changes = [f"{n:,} {(k + 's').replace('rys', 'ries') if n > 1 else k}" for k, n in kinds]
        if self.structures and (
            moved := self.structures["compartments"]["change"].ne("none").sum()
        ):
            changes.append(f"the compartment of {format_bp(moved * self.resolutions[0])}")
        changed = ", ".join(changes + self.others) or "nothing"
        return (
            f"Simulated {len(self.reference)} reference and {len(self.test)} test maps at "
            f"{format_bp(self.resolutions[0])}. Changed: {changed}."
        )

    def _paths(self, condition: str) -> list[Path]:
        return [self.path / name for name in self.samples.query("condition == @condition")["path"]]


def simulate(
    output: PathLike,
    *,
    model: str = DEFAULT_MODEL,
    chromsizes: PathLike | Mapping[str, int] | Sequence[int | str] | pd.Series | None = None,
    resolution: int | str | None = None,
    zooms: Resolutions | None = None,
    reads: float | str | None = None,
    depth_ratio: float | None = None,
    trans: float | None = None,
    replicates: int | None = None,
    cv: float | None = None,
    variation: float | None = None,
    cv_spread: float | None = None,
    outliers: float | None = None,
    batch: float | None = None,
    bin_bias: float | None = None,
    distance_bias: float | None = None,
    copy_number: int | None = None,
    plant: str | Sequence[str] | None = None,
    loops: int | None = None,
    fold: float | None = None,
    loop_width: int | str | None = None,
    domains: int | None = None,
    domain_fold: float | None = None,
    boundary_fold: float | None = None,
    ctcf_spacing: int | str | None = None,
    loading_spacing: int | str | None = None,
    cohesin_spacing: int | str | None = None,
    processivity: int | str | None = None,
    cells: int | None = None,
    like: Any = None,
    size: int | None = None,
    level: float | None = None,
    decay: float | None = None,
    spread: float | None = None,
    spread_decay: float | None = None,
    zero_slope: float | None = None,
    changes: int | None = None,
    direction: str | None = None,
    scale: float | None = None,
    bump_height: float | None = None,
    bump_center: float | None = None,
    bump_variance: float | None = None,
    bias: Callable[[np.ndarray], np.ndarray] | None = None,
    seed: int | None = None,
    force: bool = False,
) -> Simulation:
    """Write .mcool files of two conditions, a sample sheet, and the changes between them.

    An option that is None has the default of the model, which ``coolerdiff simulate -h`` gives.

    Parameters
    ----------
    output
        The folder to write.
    model
        ``"realistic"``; ``"extrusion"``, whose domains, loops and stripes arise from cohesin and
        CTCF; or ``"paper"`` for the simulation of the HiCdiff paper.
    chromsizes, resolution, zooms
        The genome, as lengths, a mapping or a sizes file; the bin size at which reads are drawn;
        and the coarser bin sizes to write.
    reads, depth_ratio, trans
        Read pairs per reference sample, those of a test sample over that, and the share in trans.
    replicates
        Samples per condition.
    cv, variation
        Biological variation: the CV of a pixel, and the SD of a compartment score, with which all
        other structures vary in step. By default the two are equal.
    cv_spread, outliers, batch
        The SD of log CV between pixels, the share of pixels that are 4 times off in a sample, and
        the SD of a log effect that the odd replicates share, as do the even ones.
    bin_bias, distance_bias, copy_number
        What normalization has to remove: the SD of each sample's log bin biases, the size in log2
        of its bias by distance, and the number of 3 Mb segments with 1 or 3 copies.
    plant
        What changes: ``"none"``, or kinds with optional amounts, as in ``"boundaries=20,decay"``.
    loops, domains
        How many of them change. If either is given and ``plant`` is not, only these two kinds do.
    fold, domain_fold, boundary_fold
        The fold of changed loops, stripes, trans blocks or the paper's cells; that of domains; and
        that of the contacts across a boundary. Each acts before the bins' coverage is restored.
    loop_width
        The side of a loop and the width of a stripe, in bp.
    ctcf_spacing, loading_spacing, cohesin_spacing
        The extrusion model: the mean bp between CTCF sites, loading sites, and cohesins.
    processivity, cells
        Cohesin's lifetime, as the mean bp that it extrudes if nothing stops it; and the number of
        conformations of which a map is the mean.
    like, size
        The paper's model: a real map to fit it to, and the number of bins.
    level, decay, spread, spread_decay, zero_slope
        Its mean count on the diagonal and the power by which that falls; the same for the SD of
        its noise; and the chance, per diagonal, that a cell is emptied.
    changes, direction
        The number of its cells that change, and which way: ``"widen"`` or ``"random"``.
    scale, bump_height, bump_center, bump_variance, bias
        A factor on its reference map, and a Gaussian bias by distance or any function in its place.
    seed
        Fixes the random numbers.
    force
        Replace an earlier output.

    Returns
    -------
    Simulation
        The paths of the maps, the truth, and methods that score calls against it.

    Examples
    --------
    >>> sim = coolerdiff.simulate("sim/", plant="boundaries=10,loops=40", replicates=3)
    >>> result = coolerdiff.compare(sim.reference, sim.test)
    >>> sim.score(result.calls(), result.resolution).false_share
    """
    options = given(locals(), "output", "model", "force")
    if model not in MODELS:
        raise InputError(f"--model must be one of {', '.join(MODELS)}")
    with staged_folder(output, force=force, inputs=files_among(options.values())) as stage:
        if model == "paper":
            simulation = write_paper(paper_settings(Paper, options, "--model paper"), stage.path)
        else:
            kind = Extrusion if model == "extrusion" else Realistic
            simulation = write_genome(kind.given(options, f"--model {model}"), stage.path)
    return replace(simulation, path=Path(output))


def write_paper(model: Paper, folder: Path) -> Simulation:
    pair, samples = draw_pair(model), _sheet(1)
    pair.write([folder / name for name in samples["path"]])
    cells = pd.DataFrame({"top": pair.rows, "left": pair.cols, "log2fc": pair.log2fc})
    boxes = cells.assign(bottom=pair.rows + 1, right=pair.cols + 1, kind="pixel")
    truth = truth_table(pair.bins, boxes)
    return _describe(Simulation(folder, samples, truth, [model.resolution]), model)


def write_genome(settings: Realistic | Extrusion, folder: Path) -> Simulation:
    model = settings.rest if isinstance(settings, Extrusion) else settings
    genome = build_genome(model, np.random.default_rng([model.seed, 0]))
    changes = plant_changes(genome, model, np.random.default_rng([model.seed, 5]))
    bins = genome.bins
    levels = sorted(
        {bins.resolution, *(model.zooms or zoomed_out([bins.resolution], bins.chromsizes))}
    )
    if odd := [size for size in levels if size % bins.resolution]:
        raise InputError(f"--zooms {odd[0]} is no multiple of the resolution, {bins.resolution}")
    extruded = None
    if isinstance(settings, Extrusion):
        extruded = extrude(place_sites(genome, settings), bins, settings)
        changes = replace(changes, features=changes.features.query("kind == 'block'"))
    samples, sides = _sheet(model.replicates), conditions(genome, changes, model, extruded)
    for k in track(range(len(samples)), "Simulating", len(samples)):
        side, replicate = divmod(k, model.replicates)
        means = sample_means(sides[side], genome, changes, model, side, replicate)
        pixels = sample_pixels(means, model, side, replicate)
        write_mcool(folder / samples["path"][k], bins, levels, pixels)

    effects, planted = Effects.between(*sides), changes.features.query("planted != 0")
    tables = listing.structures(genome, changes, sides, effects, model)
    if extruded:
        tables |= site_truth.structures(extruded, effects)
        planted = pd.concat([planted, site_truth.edits(extruded, bins)], ignore_index=True)
    (folder / "truth").mkdir()
    for name, table in tables.items():
        write_table(table, folder / "truth" / name)
    if len(copies := tables["segments.tsv"].query("copies != 2")):
        write_table(copies.drop(columns="kind"), folder / "copy_number.tsv")
    simulation = Simulation(
        folder,
        samples,
        truth_table(bins, planted.assign(log2fc=effects.of_boxes(planted))),
        levels,
        {Path(name).stem: table for name, table in tables.items()},
        effects,
        [kind for kind in settings.planted if kind not in _COUNTED and settings.amount(kind)],
    )
    rng = np.random.default_rng([model.seed, 6])
    for path, make in (
        (simulation.genes, listing.genes),
        (simulation.phasing_track, listing.gc_content),
    ):
        with path.open("wb") as file:
            append_table(make(genome, rng), file, header=False)
    return _describe(simulation, settings)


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
