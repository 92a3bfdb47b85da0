"""``chicago audit``: from a run to a folder with its verdicts."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.chicago.auditing.call_lists import examine_calls, is_call_list
from coolerdiff.chicago.auditing.full import examine
from coolerdiff.chicago.auditing.report import write_report
from coolerdiff.chicago.auditing.sources import open_runs
from coolerdiff.chicago.auditing.verdicts import judge, quirk_notes
from coolerdiff.chicago.formats.record import write_record
from coolerdiff.chicago.formats.settings_file import given_settings, settings_paths, write_settings
from coolerdiff.chicago.settings import MAX_REPLICATES, MAX_SIMULATIONS, SEED, SIMULATIONS
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import InputError, check_range
from coolerdiff.io.text.tables import write_table

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Audit:
    """The folder of an audit, the content of its JSON file, and its tables by name."""

    path: Path
    summary: Mapping[str, Any]
    tables: Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Request:
    """One run to audit, with what comes with it."""

    run: Path
    replicates: Sequence[Path]
    design: Path | None
    settings: Mapping[str, Any]
    simulations: int
    seed: int

    def __post_init__(self) -> None:
        check_range("--simulations", self.simulations, 1, MAX_SIMULATIONS)
        check_range("--seed", self.seed, 0)
        if len(self.replicates) > MAX_REPLICATES:
            raise InputError(f"the limit is {MAX_REPLICATES} replicates")
        for path in self.inputs:
            if not path.exists():
                raise InputError(f"{path} does not exist")
        if len({path.resolve() for path in self.replicates}) < len(self.replicates):
            raise InputError("a replicate is listed twice; give each once")

    @property
    def inputs(self) -> list[Path]:
        return [self.run, *self.replicates, *filter(None, [self.design])]

    def write(self, folder: Path, scratch: Path) -> Audit:
        kinds = {is_call_list(path) for path in (self.run, *self.replicates)}
        if len(kinds) > 1:
            raise InputError("a run and its replicates must all be full results, or all call lists")
        if kinds == {True}:
            findings = examine_calls(self.run, self.replicates)
        else:
            runs = open_runs(self.run, self.replicates, self.design, self.settings, scratch)
            findings = examine(*runs, self.simulations, self.seed)
        verdicts, notes = judge(findings), quirk_notes(findings)
        words = {"verdicts": [asdict(verdict) for verdict in verdicts], "notes": notes}
        record = write_record(folder / "audit.json", "chicago audit", findings.record() | words)
        for name, table in findings.tables.items():
            write_table(table, folder / f"{name}.tsv")
        if findings.weights and (best := findings.weights["lower_rss"]):
            write_settings(folder / "weights.settings", findings.weights[best]["weights"])
        write_report(folder / "report.html", findings, verdicts, notes)
        return Audit(folder, record, findings.tables)


def audit(
    run: PathLike,
    output: PathLike,
    *,
    replicates: Sequence[PathLike] = (),
    design: PathLike | None = None,
    settings: PathLike | Mapping[str, Any] | None = None,
    simulations: int = SIMULATIONS,
    seed: int = SEED,
    force: bool = False,
) -> Audit:
    """Check how well CHiCAGO's model, threshold and weights suit a run.

    Parameters
    ----------
    run
        A folder of :func:`call`, an .Rds or .RDa file of R Chicago, or its full table as text
        or Parquet. An ibed file or a peak matrix allows only a few checks.
    output
        The folder to write.
    replicates
        The run of each replicate alone. A folder of :func:`call` holds its own.
    design
        The design folder, if the run does not lead to it.
    settings
        Those of a bare table, as a CHiCAGO settings file or by R's names.
    simulations
        For the p value of each distance bin.
    seed
        Of the simulations.
    force
        Replace an earlier audit.

    Returns
    -------
    Audit
        Its ``summary`` has the verdicts and every figure, and ``tables`` the data behind them.

    Examples
    --------
    >>> for verdict in chicago.audit("run", "audit").summary["verdicts"]:
    ...     print(verdict["title"], verdict["status"], verdict["next_step"])
    """
    request = Request(
        Path(run),
        [Path(path) for path in replicates],
        None if design is None else Path(design),
        given_settings(settings),
        simulations,
        seed,
    )
    inputs = [*request.inputs, *settings_paths(settings)]
    with staged_folder(output, force=force, inputs=inputs) as stage:
        result = request.write(stage.path, stage.scratch)
    for verdict in result.summary["verdicts"]:
        logger.info("%-20s %s", verdict["title"], verdict["status"])
    logger.info("The reasons are in %s", Path(output, "report.html"))
    return Audit(Path(output).absolute(), result.summary, result.tables)
