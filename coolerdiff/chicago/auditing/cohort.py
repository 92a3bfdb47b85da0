"""``chicago audit --cohort``: many runs in one table."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing import figures
from coolerdiff.chicago.auditing.findings import dig
from coolerdiff.chicago.auditing.judgement import LOOK
from coolerdiff.chicago.auditing.report import TEMPLATES, listing, picture
from coolerdiff.chicago.auditing.run import Audit, Request
from coolerdiff.chicago.auditing.verdicts import RULES
from coolerdiff.chicago.formats.record import write_record
from coolerdiff.chicago.formats.settings_file import given_settings, settings_paths
from coolerdiff.chicago.settings import MAX_COHORT, SEED, SIMULATIONS
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import InputError
from coolerdiff.experiment.samples import check_names
from coolerdiff.io.text.reader import column_key, read_table
from coolerdiff.io.text.tables import write_table
from coolerdiff.present.page import write_page
from coolerdiff.present.style import drawing

logger = logging.getLogger(__name__)

MIN_RUNS_FOR_OUTLIERS = 5
# Tukey's outer fences. A run must also differ by a tenth, lest alike runs make noise look large.
_FENCE, _LEAST_DIFFERENCE = 3, 0.1
_THRESHOLDS = {
    "fnr_threshold": "Score for FNR 0.2",
    "replicate_fdr": "1 − Jaccard at 5",
    "lbfgsb_threshold": "Score by L-BFGS-B",
    "lbfgsb_fdr": "1 − J by L-BFGS-B",
    "nelder_mead_threshold": "Score by Nelder-Mead",
    "nelder_mead_fdr": "1 − J by Nelder-Mead",
    "exact_threshold": "Score by exact scan",
    "exact_fdr": "1 − J by exact scan",
    "fwer_threshold": "Score for FWER 0.05",
    "calls": "Calls at 5",
    "fwer_calls": "Calls at the FWER score",
}
_MODEL = {
    "curvature": "Curvature",
    "gradient": "Gradient",
    "intercept": "Intercept",
    "mean_lambda": "Mean noise",
    "bait_bait_correlation": "Bait-bait correlation",
    "reversibility": "Reversibility",
    "fnr": "False-negative rate",
    "lack_of_monotonicity": "Lack of monotonicity",
    "weight_rss": "RSS of the weights",
    "weight_jaccard": "Jaccard after reweighting",
}
# The optimizers' answers scatter even between alike runs, and the intercept follows the gradient.
_COMPARED = [*(name for name in _MODEL if name != "intercept"), "replicate_fdr", "calls"]


def audit_cohort(
    sheet: PathLike | pd.DataFrame,
    output: PathLike,
    *,
    design: PathLike | None = None,
    settings: PathLike | Mapping[str, Any] | None = None,
    simulations: int = SIMULATIONS,
    seed: int = SEED,
    force: bool = False,
) -> Audit:
    """Audit many runs, and compare them in one table.

    Parameters
    ----------
    sheet
        A row per run, with the columns ``sample`` and ``run`` and, where needed, ``replicates``
        (paths between commas) and ``design``. Relative paths start at the sheet's folder.
    output
        The folder to write. Each run's own audit is in ``samples/``.
    design, settings, simulations, seed, force
        As in :func:`audit`, for every run.

    Returns
    -------
    Audit
        Its tables are ``verdicts``, ``cohort`` and ``cohort_summary``.

    Examples
    --------
    >>> chicago.audit_cohort("sheet.tsv", "cohort").tables["verdicts"]
    """
    shared = None if design is None else Path(design)
    common = Request(Path(), (), shared, given_settings(settings), simulations, seed)
    requests = read_sheet(sheet, common)
    inputs = settings_paths(settings) + ([] if isinstance(sheet, pd.DataFrame) else [sheet])
    inputs += [path for request in requests.values() for path in request.inputs]
    with staged_folder(output, force=force, inputs=inputs) as stage:
        rows, verdicts = {}, {}
        for name, request in requests.items():
            logger.info("Auditing %s", name)
            (folder := stage.path / "samples" / name).mkdir(parents=True)
            summary = request.write(folder, stage.scratch).summary
            rows[name], verdicts[name] = _figures_of(summary), summary["verdicts"]
        values = pd.DataFrame(rows.values(), list(rows), dtype=float)
        record, tables = _write(stage.path, values, verdicts)
    logger.info("The comparison is in %s", Path(output, "report.html"))
    return Audit(Path(output).absolute(), record, tables)


def find_outliers(values: pd.DataFrame) -> dict[str, list[str]]:
    """For each row that lies far from the others, the columns in which it does."""
    low, middle, high = (values.quantile(share) for share in (0.25, 0.5, 0.75))
    reach = _FENCE * (high - low)
    far = (values < low - reach) | (values > high + reach)
    far &= (values - middle).abs() > _LEAST_DIFFERENCE * middle.abs()
    far.loc[:, values.count() < MIN_RUNS_FOR_OUTLIERS] = False
    return {str(name): list(row.index[row]) for name, row in far.iterrows() if row.any()}


def fit_line(values: pd.DataFrame) -> dict[str, float] | None:
    """The distance fits' intercepts against their gradients."""
    x, y = values[["gradient", "intercept"]].dropna().to_numpy().T
    if len(x) < 2 or np.ptp(x) < 1e-9:
        return None
    slope, intercept = np.polyfit(x, y, 1)
    rss = np.sum((y - intercept - slope * x) ** 2)
    return {"runs": len(x), "intercept": intercept, "slope": slope, "rss": rss}


def read_sheet(sheet: PathLike | pd.DataFrame, common: Request) -> dict[str, Request]:
    def keys(names: list[str]) -> list[str]:
        other = {"path": "run", "name": "sample", "replicate": "replicates"}
        return [other.get(key, key) for key in map(column_key, names)]

    expected = "a sheet of runs, with the columns sample and run"
    table = read_table(
        sheet, expected, is_header=lambda names: {"sample", "run"} <= set(keys(names))
    )
    columns = keys(table.header or [])
    if not 1 <= len(table.cells) <= MAX_COHORT:
        raise InputError(f"{table.source} must list 1 to {MAX_COHORT} runs, not {len(table.cells)}")
    for name in ("sample", "run", "replicates", "design"):
        if columns.count(name) > 1:
            raise InputError(f"{table.source} has two columns for {name}")
    table.refuse(
        (table.cells.iloc[:, len(columns) :] != "").any(axis=1),
        "there are more fields than column names; put a list of replicates in quotes",
    )
    cells = table.cells.iloc[:, : len(columns)].set_axis(columns, axis=1)
    check_names(cells["sample"].tolist(), "sample")
    table.refuse(cells["run"] == "", "the run is missing")
    base = Path() if isinstance(sheet, pd.DataFrame) else Path(sheet).parent
    requests = {}
    for line, row in cells.iterrows():
        replicates = [name.strip() for name in row.get("replicates", "").split(",")]
        try:
            requests[row["sample"]] = replace(
                common,
                run=base / row["run"],
                replicates=[base / name for name in replicates if name],
                design=base / row["design"] if row.get("design") else common.design,
            )
        except InputError as error:
            raise table.fault(line, str(error)) from None
    return requests


def _figures_of(summary: Mapping[str, Any]) -> dict[str, Any]:
    run, minima = summary["runs"][summary["main"]], dig(summary, "replicates", "minima")
    best = dig(summary, "weights", dig(summary, "weights", "lower_rss"))
    intercept, gradient = dig(run, "distance", "linear_ascending") or (None, None)
    methods = {
        "lbfgsb": "L-BFGS-B",
        "nelder_mead": "Nelder-Mead",
        "exact": "exact_with_a_tenth_of_the_calls",
    }
    found = dict(summary) | {
        "fnr_threshold": dig(run, "g", "score_threshold_for_fnr_0_2"),
        "fwer_calls": dig(run, "fwer", "calls"),
        "gradient": gradient,
        "intercept": intercept,
        "mean_lambda": dig(run, "noise", "mean_lambda"),
        "weight_rss": dig(best, "RSS"),
        "weight_jaccard": dig(best, "rescored", "jaccard_with_default"),
    }
    for short, method in methods.items():
        found |= {f"{short}_{part}": dig(minima, method, part) for part in ("threshold", "fdr")}
    return {name: found[name] for name in _THRESHOLDS | _MODEL}


def _write(
    folder: Path, values: pd.DataFrame, verdicts: Mapping[str, list[dict[str, str]]]
) -> tuple[dict[str, Any], dict[str, pd.DataFrame]]:
    outliers = find_outliers(values[_COMPARED])
    spread = (values.quantile(0.75) - values.quantile(0.25)).where(values.count() > 1)
    overall = pd.DataFrame({"mean": values.mean(), "IQR": spread}).T
    lines = {"all": fit_line(values), "without_outliers": fit_line(values.drop(list(outliers)))}
    samples = values.reset_index(names="sample")
    samples["outlier_in"] = [",".join(outliers.get(name, ())) for name in values.index]
    tables = {"cohort": samples, "cohort_summary": overall.reset_index(names="statistic")}
    statuses = {name: {v["check"]: v["status"] for v in own} for name, own in verdicts.items()}
    tables["verdicts"] = pd.DataFrame(statuses).T.reset_index(names="sample")
    for name, table in tables.items():
        write_table(table, folder / f"{name}.tsv")
    content = {"samples": values.to_dict("index"), **overall.to_dict("index")}
    content |= {"intercept_on_gradient": lines, "outliers": outliers, "verdicts": statuses}

    whole, headings = pd.concat([values, overall]).reset_index(names="Run"), _THRESHOLDS | _MODEL
    caption = "Runs with mostly cis contacts fall on one line. Outliers are named."
    with drawing():
        drawn = lines["all"] and picture(
            caption, figures.intercept_on_gradient, samples, lines["all"]
        )
    fitted = {name.replace("_", " "): line for name, line in lines.items() if line}
    write_page(
        folder / "report.html",
        TEMPLATES / "cohort.html",
        rules=RULES,
        verdicts=verdicts,
        to_look_at=[name for name, own in statuses.items() if LOOK in own.values()],
        outliers={name: [headings[c].lower() for c in found] for name, found in outliers.items()},
        compared=len(values) >= MIN_RUNS_FOR_OUTLIERS,
        tables={
            title: listing(whole, {"Run": "Run"} | columns)
            for title, columns in (("Suggested thresholds", _THRESHOLDS), ("The model", _MODEL))
        },
        picture=drawn,
        lines=listing(pd.DataFrame(fitted).T.reset_index(names="Line through")),
    )
    return write_record(folder / "cohort.json", "chicago cohort", content), tables
