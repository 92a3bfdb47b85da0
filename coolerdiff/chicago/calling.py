"""``chicago call``: from read counts to a result folder."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.chicago.formats.counts import (
    Copies,
    CountFile,
    ends_seen,
    name_replicates,
    refuse_cut_short,
)
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.formats.exports import exported, write_exports, write_peak_matrix
from coolerdiff.chicago.formats.maps import write_maps
from coolerdiff.chicago.formats.record import KIND, RECORD, describe_sample, write_record
from coolerdiff.chicago.formats.settings_file import (
    given_settings,
    read_weights,
    settings_paths,
    write_settings,
)
from coolerdiff.chicago.formats.table import TABLE, write_full_table
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import pair_keys, union
from coolerdiff.chicago.model.replicates import filter_replicate
from coolerdiff.chicago.model.sample import FittedSample
from coolerdiff.chicago.model.weight_fit import Reproducible, Shared
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import (
    BAIT_BAIT,
    BAIT_BAIT_CHOICES,
    CUTOFF,
    REPRODUCIBLE_LOG_P,
    WEIGHTS,
)
from coolerdiff.chicago.viewer import write_viewer
from coolerdiff.engine.folder import PathLike, require_space, staged_folder
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Maps
from coolerdiff.io.text.tables import load_table

logger = logging.getLogger(__name__)

# Disk space for a row of a table, with its share of the map; and for the same row as text.
_ROW_BYTES, _TEXT_ROW_BYTES = 45, 80


@dataclass(frozen=True)
class Run:
    """The folder that :func:`call` wrote. ``info`` is the content of its ``run.json``."""

    path: Path
    info: Mapping[str, Any]

    def __fspath__(self) -> str:
        return str(self.path)

    def calls(self, replicate: str | None = None) -> pd.DataFrame:
        """The calls, as in ``calls.ibed``.

        Parameters
        ----------
        replicate
            The name of one replicate. By default, the merged data.

        Returns
        -------
        DataFrame
            One row per call, with one-based coordinates.
        """
        return load_table(self._folder(replicate) / "calls.ibed")

    def table(
        self,
        replicate: str | None = None,
        *,
        columns: Sequence[str] | None = None,
        filters: Sequence[Any] | None = None,
    ) -> pd.DataFrame:
        """Every tested pair, with the columns of R Chicago's table.

        Parameters
        ----------
        replicate
            The name of one replicate. By default, the merged data.
        columns, filters
            The columns and rows to read, as ``pandas.read_parquet`` takes them.

        Returns
        -------
        DataFrame
            Sorted by bait, then by other end.

        Examples
        --------
        >>> run.table(columns=["otherEndID", "N", "score"], filters=[("baitID", "==", 403463)])
        """
        wanted = None if columns is None else list(columns)
        return pd.read_parquet(self._folder(replicate) / TABLE, columns=wanted, filters=filters)

    def _folder(self, replicate: str | None) -> Path:
        return self.path if replicate is None else self.path / "replicates" / replicate


def call(
    counts: Maps,
    design: PathLike,
    output: PathLike,
    *,
    settings: PathLike | Mapping[str, Any] | None = None,
    names: Sequence[str] | None = None,
    weights: PathLike = WEIGHTS,
    bait_bait: str = BAIT_BAIT,
    cutoff: float = CUTOFF,
    seed: int | None = None,
    tsv: bool = False,
    force: bool = False,
) -> Run:
    """Call interactions by the CHiCAGO model, in the merged replicates and in each alone.

    Parameters
    ----------
    counts
        One file per replicate: a chinput, or a cooler whose bins are the rmap's fragments.
    design
        A folder with an rmap and a baitmap. The header of an npb file there gives the settings
        of the design.
    output
        The folder to write.
    settings
        A CHiCAGO settings file, or values by R's names, such as ``{"minNPerBait": 100}``.
    names
        Of the replicates. By default, those of their files.
    weights
        ``"default"`` for those of the settings, ``"fit"`` to fit them to the replicates, or a
        settings file.
    bait_bait
        The exported score of a pair of baits: ``"both"`` gives each direction its own, and
        ``"max"`` or ``"min"`` gives both the same.
    cutoff
        The least score of an exported call.
    seed
        Of the subsets of baits for the dispersion. By default ``brownianNoise.seed``, or 0.
    tsv
        Write the full tables as text too.
    force
        Replace an earlier result.

    Returns
    -------
    Run
        Its methods give the calls and the full table as DataFrames.

    Examples
    --------
    >>> run = chicago.call(["rep1.chinput", "rep2.chinput"], "design", "run")
    >>> run.calls().nlargest(10, "score")
    """
    if bait_bait not in BAIT_BAIT_CHOICES:
        raise InputError(f"bait_bait must be one of {', '.join(BAIT_BAIT_CHOICES)}")
    if not 0 < cutoff < math.inf:
        raise InputError(f"the cutoff must be a score above 0, not {cutoff}")
    files = name_replicates(counts, names)
    if weights == "fit" and len(files) < 2:
        raise InputError("--weights fit needs two or more replicates")
    given = given_settings(settings) | ({} if seed is None else {"brownianNoise.seed": seed})
    inputs = [design, *(file.path for file in files), *settings_paths(settings)]
    if weights not in ("default", "fit"):
        given |= read_weights(weights)
        inputs.append(weights)
    plan = open_design(design, given, advise=True)
    prior = Weights.of(plan.settings)
    if not prior.falling:
        raise InputError("weightBeta must be negative, and weightGamma not above weightDelta")

    with staged_folder(output, force=force, inputs=inputs) as stage:
        replicates = _fit_replicates(files, plan)
        rows = sum(replicate.filters["model"]["rows"] for replicate in replicates)
        tables = 2 if len(replicates) > 1 else 1
        require_space(stage.path, tables * rows * (_ROW_BYTES + tsv * _TEXT_ROW_BYTES))
        if weights == "fit":
            prior = _fit_weights(replicates)
            write_settings(stage.path / "weights.settings", prior.named())
        main = FittedSample.merged(replicates) if len(replicates) > 1 else replicates[0]
        writer = _Writer(prior, bait_bait, cutoff, tsv)
        info = writer.write_run(stage.path, main, {file.name: str(file) for file in files})
        (kept := stage.path / "design").mkdir()
        write_maps(kept / "design.rmap", kept / "design.baitmap", plan.fragments)
    for replicate in replicates:
        before, after = replicate.filters["input"], replicate.filters["model"]
        logger.info(
            f"%s: {after['baits']:,} of {before['baits']:,} baits and "
            f"{after['rows']:,} of {before['rows']:,} pairs passed the filters",
            replicate.name,
        )
    logger.info("%s calls in %s", f"{info['calls']:,}", output)
    return Run(Path(output).absolute(), info)


def _fit_replicates(files: Sequence[CountFile], design: Design) -> list[FittedSample]:
    counts = [file.read(design) for file in track(files, "Reading")]
    refuse_cut_short(files, [ends_seen(blocks, design) for blocks in counts], design)
    copies = Copies()
    for file, blocks in zip(files, counts, strict=True):
        copies.refuse(file, blocks)
    samples = []
    for file, blocks in track(list(zip(files, counts, strict=True)), "Fitting"):
        logger.debug("Fitting %s", file.name)
        filters = filter_replicate(blocks, design, str(file))
        samples.append(FittedSample.fit(file.name, design, blocks, filters))
    return samples


def _fit_weights(replicates: Sequence[FittedSample]) -> Weights:
    logger.debug("Fitting the weights")
    shared = Shared.gather(zip(*(replicate.tested() for replicate in replicates), strict=True))
    return Reproducible.count(shared, replicates[0].design.fragments, REPRODUCIBLE_LOG_P).fit()


@dataclass(frozen=True)
class _Writer:
    weights: Weights
    bait_bait: str
    cutoff: float
    tsv: bool

    def write_run(
        self, folder: Path, main: FittedSample, inputs: Mapping[str, str]
    ) -> dict[str, Any]:
        names = [replicate.name for replicate in main.replicates]
        own = [
            self._write_sample(folder / "replicates" / sample.name, sample, design="../../design")[
                0
            ]
            for sample in main.replicates
        ]
        calls, info = self._write_sample(
            folder, main, design="design", replicates=names, inputs=inputs
        )
        keys = union(
            [pair_keys(c["bait"].to_numpy(), c["other"].to_numpy()) for c in own or [calls]]
        )
        scores = {}
        for sample in main.replicates or [main]:
            pairs = sample.report(keys, self.weights, self.bait_bait)
            scores[sample.name] = pairs["score"].to_numpy()
        write_peak_matrix(folder / "peakmatrix.txt", pairs, scores, main.design.fragments)
        logger.debug("Writing the map and tracks")
        write_viewer(folder, main, calls, ", ".join(inputs))
        return info

    def _write_sample(
        self, folder: Path, sample: FittedSample, **links: Any
    ) -> tuple[pd.DataFrame, dict[str, Any]]:
        logger.debug("Scoring %s", sample.name)
        folder.mkdir(parents=True, exist_ok=True)
        passing = write_full_table(folder, sample, self.weights, self.cutoff, self.tsv)
        calls = sample.calls(passing, self.weights, self.bait_bait, self.cutoff)
        calls = exported(calls, sample.design.fragments)
        write_exports(folder, calls, sample.design.fragments)
        options = {"calls": len(calls), "cutoff": self.cutoff, "bait_bait": self.bait_bait}
        record = options | links | describe_sample(sample, self.weights)
        return calls, write_record(folder / RECORD, KIND, record)
