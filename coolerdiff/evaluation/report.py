"""``report.html`` of an evaluation."""

from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.evaluation import chromor, figures, wording
from coolerdiff.evaluation.experiments import SCORED_COUNT, Study
from coolerdiff.evaluation.ledger import Ledger
from coolerdiff.evaluation.methods import ALPHA, COUNT
from coolerdiff.evaluation.power import LEVELS
from coolerdiff.evaluation.settings import OnReplicates, OnSimulated
from coolerdiff.present.page import write_page
from coolerdiff.present.style import drawing
from coolerdiff.units import format_bp

_TEMPLATES = Path(__file__).with_name("templates")
_MEASURES = ["auc", "tpr", "fpr", "fdr", "precision", "accuracy", "f1", "mcc"]
_NULL_CALLS_SHOWN = 20


def write_simulated(path: Path, settings: OnSimulated, ledger: Ledger) -> None:
    metrics = ledger.metrics()
    paper = metrics[metrics["method"] == "hicdiff"]
    best = paper.loc[paper.groupby("fold_change")["auc"].idxmax(), "normalization"]
    with drawing():
        write_page(
            path,
            _TEMPLATES / "simulated.html",
            settings=settings,
            loess_wins=int((best == "loess").sum()),
            **_methods(ledger, metrics),
        )


def write_replicates(path: Path, settings: OnReplicates, ledger: Ledger, study: Study) -> None:
    metrics = ledger.metrics()
    false_share = wording.false_shares(metrics, study)
    null = pd.DataFrame(
        {
            "Resolution": study.null["resolution"].map(format_bp),
            "Pixels tested": study.null["tested"].map("{:,}".format),
            "Calls with nothing planted": study.null["calls"].map("{:,}".format),
            "False share with changes planted, at best": list(map(_figure, false_share)),
        }
    )
    calls = study.null_calls.sort_values("pvalue").head(_NULL_CALLS_SHOWN).drop(columns="pvalue")
    with drawing():
        write_page(
            path,
            _TEMPLATES / "replicates.html",
            settings=settings,
            study=study,
            scored_count=SCORED_COUNT,
            scope=wording.scope(study),
            verdict=wording.verdict(metrics, study),
            reach={level: wording.reach_table(study, level) for level in LEVELS},
            power=[figures.power_figure(*group) for group in study.power.groupby("resolution")],
            null=null,
            calls=calls.assign(
                log2fc=calls["log2fc"].map("{:.2f}".format),
                qvalue=calls["qvalue"].map("{:.2g}".format),
            ),
            baseline_resolution=format_bp(study.baseline_resolution),
            **_methods(ledger, metrics[metrics["resolution"] == study.baseline_resolution]),
        )


def _methods(ledger: Ledger, metrics: pd.DataFrame) -> dict[str, Any]:
    table = metrics[_MEASURES].map(_figure)
    table.columns = pd.Index([name.upper() if len(name) < 4 else name.title() for name in table])
    table.insert(0, "Fold", metrics["fold_change"].map("{:g}".format))
    table.insert(0, "Normalization", metrics["normalization"].map(wording.LABELS))
    return {
        "auc": wording.auc_table(metrics),
        "measures": table,
        "roc": [figures.roc_figure(*item) for item in ledger.curves.items()],
        "md": {wording.LABELS[name]: figures.md_figure(name, md) for name, md in ledger.md.items()},
        "alpha": ALPHA,
        "count": COUNT,
        "chromor_bins": chromor.MAX_BINS,
    }


def _figure(value: float) -> str:
    return "-" if pd.isna(value) else f"{value:.3f}"
