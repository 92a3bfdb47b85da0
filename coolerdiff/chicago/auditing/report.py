"""``report.html`` of an audit."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.chicago.auditing import figures
from coolerdiff.chicago.auditing.findings import Findings, dig
from coolerdiff.chicago.auditing.reweighting import FITS
from coolerdiff.chicago.auditing.verdicts import Verdict
from coolerdiff.chicago.model.replicates import FILTERS
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.chicago.settings import WEIGHT_SETTINGS
from coolerdiff.present.page import embed, panel, write_page
from coolerdiff.present.style import drawing

TEMPLATES = Path(__file__).parents[1] / "templates"

Part = tuple[str, dict[str, Any]]
"""The check that a figure or table belongs to, and what the template needs of it."""

_BY_RUN: dict[str, dict[str, tuple[str, ...]]] = {
    "null": {
        "Dispersion": ("dispersion",),
        "Typical D": ("ks", "typical_D"),
        "Bins that reject": ("ks", "bins_rejected"),
    },
    "distance": {
        "Curvature": ("distance", "K"),
        "RSS, cubic": ("distance", "cubic_rss"),
        "RSS, linear": ("distance", "linear_rss"),
        "RSS, 1/d": ("distance", "theoretical_rss"),
    },
    "thresholds": {
        "Calls": ("calls",),
        "False-negative rate": ("g", "g_minus10"),
        "ρ (log p at which 5% are missed)": ("g", "rho"),
        "Bait-bait reversibility": ("bait_bait", "reversible_fraction"),
    },
}
_BY_FIT = {
    "log p below": ("threshold",),
    "Reproducible pairs": ("reproducible_pairs",),
    "Lack of monotonicity": ("LOM",),
    "RSS": ("RSS",),
    "Empty bins": ("empty_bins",),
    "Calls after rescoring": ("rescored", "calls"),
    "Jaccard with the calls before": ("rescored", "jaccard_with_default"),
    "Bait-bait correlation": ("rescored", "bait_bait_correlation"),
    "Reversibility": ("rescored", "reversible_fraction"),
    "False-negative rate": ("rescored", "g_minus10"),
    "1 − Jaccard of replicates": ("rescored", "fdr"),
}


def write_report(
    path: Path, findings: Findings, verdicts: Sequence[Verdict], notes: Sequence[str]
) -> None:
    with drawing():
        pictures = list(_figures(findings))
    write_page(
        path,
        TEMPLATES / "audit.html",
        name=findings.runs[findings.main]["path"],
        summary=findings.record(),
        verdicts=verdicts,
        notes=notes,
        pictures=pictures,
        tables=list(_tables(findings)),
        shown=shown,
    )


def shown(value: Any) -> str:
    if value is None or pd.isna(value):
        return "–"
    if isinstance(value, Integral) or (isinstance(value, Real) and abs(float(value)) >= 1000):
        return f"{value:,.0f}"
    return f"{value:.3g}".replace("-", "−") if isinstance(value, Real) else str(value)


def picture(
    caption: str, draw: Callable, *data: Any, size: tuple[float, float] = (4.8, 3.2)
) -> dict[str, Any]:
    figure, ax = panel(*size)
    draw(ax, *data)
    return {"source": embed(figure), "caption": caption}


def listing(table: pd.DataFrame, headings: Mapping[str, str] | None = None) -> dict[str, Any]:
    """Some columns under new headings; by default all. Columns without a value are left out."""
    if headings:
        table = table.filter(list(headings)).rename(columns=headings)
    table = table.dropna(axis=1, how="all")
    rows = [[shown(value) for value in row] for row in table.itertuples(index=False)]
    return {"header": list(table.columns), "rows": rows}


def _figures(findings: Findings) -> Iterator[Part]:
    tables, main, run = findings.tables, findings.main, findings.runs[findings.main]
    if "null" in tables:
        caption = "The gap between the counts and the null, by distance bin."
        yield "null", picture(caption, figures.null_distances, tables["null"], main)
    if "distance" in tables:
        caption = "The mean count by distance, with three fits. CHiCAGO uses the cubic."
        yield "distance", picture(caption, figures.distance_fits, findings.table("distance", main))
    if "noise" in tables:
        pools = findings.table("noise", main)
        for column, kind in (("tlb", "Other-end"), ("tblb", "Bait")):
            caption = f"Noise by {kind.lower()} pool. It should rise with the trans pairs."
            label = f"{kind} pool (trans pairs)"
            yield "noise", picture(caption, figures.noise_by_pool, pools, column, label)
        caption = "The other-end factors, which should rise within each colour."
        yield "noise", picture(caption, figures.other_end_factors, pools)
    if len(tables.get("bait_bait", ())):
        caption = "Each pair of baits in both directions. Numbers mark the five most unequal."
        worst = run["bait_bait"]["worst_pairs"]
        yield "symmetry", picture(caption, figures.score_symmetry, tables["bait_bait"], worst)
    scan = tables["threshold_scan"]
    yield "thresholds", picture("The calls that a threshold leaves.", figures.calls_left, scan)
    if findings.agreement:
        caption = "The share of calls that are not in every replicate."
        yield "thresholds", picture(caption, figures.disagreement, scan)
    if "call_distances" in tables:
        caption = "The calls by distance."
        yield "thresholds", picture(caption, figures.call_distances, tables["call_distances"])
    for name in FITS:
        if (fit := dig(findings.weights, name)) and fit["reproducible_pairs"]:
            bins = tables["weights"][tables["weights"]["fit"] == name]
            fitted = fit["weights"] and Weights(*fit["weights"].values())
            used = Weights(*(run["settings"][setting] for setting in WEIGHT_SETTINGS))
            caption = f"Pairs with log p below {shown(fit['threshold'])} in every replicate."
            yield "weights", picture(caption, figures.weight_curve, bins, fitted, used)
    if findings.trans_map:
        caption = "Trans contacts; grey where none can be seen. Boxes mark likely translocations."
        data = findings.trans_map, findings.translocations
        yield "translocations", picture(caption, figures.trans_heatmap, *data, size=(6.6, 5.6))


def _tables(findings: Findings) -> Iterator[Part]:
    tables, run = findings.tables, findings.runs[findings.main]
    if worst := run["bait_bait"].get("worst_pairs"):
        pairs = pd.DataFrame(worst).astype({"baitID": str, "otherEndID": str})
        headings = {
            "number": "",
            "baitID": "Bait ID",
            "bait_name": "Name",
            "otherEndID": "Other ID",
            "other_end_name": "Its name",
            "score": "Score",
            "reverse_score": "Reverse score",
        }
        yield "symmetry", listing(pairs.assign(number=pairs.index + 1), headings)
    headings = {
        "rule": "Threshold for",
        "threshold": "Score",
        "calls": "Calls",
        "replicate_fdr": "1 − Jaccard",
        "from_sampling": "From sampling alone",
    }
    yield "thresholds", listing(tables["thresholds"], headings)
    for check, columns in _BY_RUN.items():
        table = _gather(findings.runs, columns)
        if table.notna().any(axis=None):
            yield check, listing(table.reset_index(names="Run"))
    if findings.weights:
        table = _gather({name: findings.weights[name] for name in FITS}, _BY_FIT)
        table = table.set_axis(["At −10", "At ρ"]).T.reset_index(names="")
        yield "weights", listing(table)
    if findings.translocations:
        yield "translocations", listing(pd.DataFrame(findings.translocations))
    if "filters" in tables:
        baits = tables["filters"].pivot(index="filter", columns="run", values="baits")
        baits = baits.reindex(list(FILTERS)).rename(index=FILTERS).astype("Int64")
        yield "input", listing(baits.reset_index(names="Baits left"))


def _gather(records: Mapping[str, Any], columns: Mapping[str, tuple[str, ...]]) -> pd.DataFrame:
    rows = [[dig(record, *keys) for keys in columns.values()] for record in records.values()]
    return pd.DataFrame(rows, list(records), list(columns), object)
