"""The two experiments of ``evaluate``: on the paper's simulation, and on real replicates."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from coolerdiff.comparison.result import Result
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.evaluation.extract import (
    choose_chromosomes,
    choose_resolutions,
    extract,
    load_pair,
)
from coolerdiff.evaluation.ledger import Ledger
from coolerdiff.evaluation.methods import COUNT, compare_quietly, count_outcome, paper_outcomes
from coolerdiff.evaluation.pair import Pair
from coolerdiff.evaluation.paper_model import draw_pair
from coolerdiff.evaluation.power import Bands, plant
from coolerdiff.evaluation.settings import OnReplicates, OnSimulated
from coolerdiff.experiment.samples import Sample, shared_genome
from coolerdiff.io.cool.hdf5 import open_for_writing
from coolerdiff.units import format_bp

logger = logging.getLogger(__name__)

_PLANTED_IN_FIRST_BAND = 100
_MOST_SEEDS = 5
_PIXELS_FOR_BASELINES = 100_000
# Thinning one of two maps leaves about half the reads, so every method can still test these.
SCORED_COUNT = 2 * COUNT["min_count"]


@dataclass(frozen=True)
class Study:
    """What was learned of real maps, besides the ledger.

    ``null`` is the comparison of the maps as they are, and ``null_calls`` lists its calls.
    """

    names: list[str]
    chromosomes: list[str]
    genome_share: float
    baseline_resolution: int
    power: pd.DataFrame
    null: pd.DataFrame
    null_calls: pd.DataFrame
    warnings: list[str]


def run_on_simulated(settings: OnSimulated, ledger: Ledger, scratch: Path) -> None:
    paths = _files(scratch, "planted")
    trials = list(product(settings.folds, range(settings.seed, settings.seed + settings.seeds)))
    for fold, seed in track(trials, "Evaluating", len(trials)):
        pair = draw_pair(replace(settings, fold=fold, seed=seed))
        scored = pair.counts.min(axis=1) > 0
        if not pair.changed[scored].any():
            raise InputError("these settings leave no changed cell with reads in both maps")
        pair.write(paths)
        for outcome in (*paper_outcomes(pair), count_outcome(pair, paths, scratch)):
            ledger.score(pair, scored, outcome, fold, seed)
            ledger.sketch(pair, scored, outcome, fold)


def run_on_replicates(
    samples: Sequence[Sample], settings: OnReplicates, ledger: Ledger, scratch: Path
) -> Study:
    genome = shared_genome(samples)
    resolutions = choose_resolutions(samples, genome, settings.resolutions)
    chromsizes = choose_chromosomes(samples, genome, resolutions[0], settings.chroms)
    originals = _files(scratch, "original")
    finest = extract(samples, chromsizes, resolutions, settings.seed, originals)
    names = [sample.name for sample in samples]
    sides = names if len(names) == 2 else ["one half", "the other half"]
    result = compare_quietly(originals, scratch, resolutions, sides)
    null, null_calls = _null(result)
    # A resolution with nothing to test has no power, and needs no trial to show it.
    usable = null.loc[null["tested"] > 0, "resolution"].tolist()
    if not usable:
        raise InputError(
            f"no pixel can be tested at {', '.join(map(format_bp, resolutions))}: the maps have "
            "too few reads or too few bins there; try other --resolutions"
        )
    logger.info(f"Using {', '.join(chromsizes)} at {', '.join(map(format_bp, resolutions))}.")

    power, baseline = [], 0
    for resolution in usable:
        pair = load_pair(originals, resolution)
        if not baseline and (len(pair.rows) <= _PIXELS_FOR_BASELINES or resolution == usable[-1]):
            baseline = resolution
        linked = [] if resolution == finest else originals
        trials = _Trials(pair, settings, ledger, scratch, linked, finest, resolution == baseline)
        label = f"Planting at {format_bp(resolution)}"
        power += [trials.run(fold) for fold in track(settings.folds, label, len(settings.folds))]
    return Study(
        names=names,
        chromosomes=list(chromsizes),
        genome_share=sum(chromsizes.values()) / sum(genome.chromsizes.values()),
        baseline_resolution=baseline,
        power=pd.concat(power, ignore_index=True),
        null=null,
        null_calls=null_calls,
        warnings=result.info["warnings"],
    )


@dataclass(frozen=True)
class _Trials:
    """The plantings of one resolution."""

    pair: Pair
    settings: OnReplicates
    ledger: Ledger
    scratch: Path
    originals: list[Path]
    finest: int
    with_baselines: bool

    def run(self, fold: float) -> pd.DataFrame:
        pair, settings, bands = self.pair, self.settings, Bands(self.pair)
        needed = math.ceil(_PLANTED_IN_FIRST_BAND / (settings.share * max(bands.cells[0], 1)))
        seeds = settings.seeds or min(needed, _MOST_SEEDS)
        scored = pair.counts.mean(axis=1) >= SCORED_COUNT
        scored &= pair.distance >= COUNT["ignore_diags"]
        trials = []
        for seed in range(settings.seed, settings.seed + seeds):
            planted = plant(pair, fold, settings.share, seed)
            count = count_outcome(planted, self._write(planted), self.scratch)
            found = count.called & (np.sign(count.m) == np.sign(planted.log2fc)) & planted.changed
            trials.append((planted.changed, found))
            for outcome in (*(paper_outcomes(planted) if self.with_baselines else ()), count):
                self.ledger.score(planted, scored, outcome, fold, seed)
                if self.with_baselines:
                    self.ledger.sketch(planted, scored, outcome, fold)
        return bands.recall(fold, trials)

    def _write(self, planted: Pair) -> list[Path]:
        """With a link to the finest level, so that duplicated reads are allowed for as usual."""
        paths, level = _files(self.scratch, "planted"), f"resolutions/{self.finest}"
        planted.write(paths)
        for path, original in zip(paths, self.originals, strict=False):
            with open_for_writing(path, "r+") as file:
                file[level] = h5py.ExternalLink(str(original), level)
        return paths


def _null(result: Result) -> tuple[pd.DataFrame, pd.DataFrame]:
    calls = {size: result.calls(size).loc[:, :"qvalue"] for size in result.resolutions}
    rows = [(size, result.level(size)["tested"], len(own)) for size, own in calls.items()]
    listed = [own for own in calls.values() if len(own)] or [calls[result.resolution]]
    return pd.DataFrame(rows, columns=["resolution", "tested", "calls"]), pd.concat(listed)


def _files(scratch: Path, folder: str) -> list[Path]:
    (scratch / folder).mkdir(exist_ok=True)
    return [scratch / folder / f"{name}.mcool" for name in ("first", "second")]
