"""The findings of an evaluation as sentences and small tables, for the terminal and the report."""

import pandas as pd

from coolerdiff.evaluation.experiments import Study
from coolerdiff.evaluation.methods import COUNT
from coolerdiff.evaluation.power import LEVELS, reach, reach_column
from coolerdiff.result.wording import some
from coolerdiff.units import format_bp

# Calls cannot be trusted if twice the promised share is false, and not just a call or two.
_TOO_FALSE, _LEAST_NULL_CALLS = 2 * COUNT["fdr"], 5

LABELS = {
    "loess": "Joint loess",
    "none": "None",
    "ice": "ICE",
    "kr": "KR",
    "scn": "SCN",
    "chromor": "ChromoR",
    "joint": "count (the default)",
}


def summary(metrics: pd.DataFrame, study: Study | None) -> str:
    if study is None:
        return f"Mean area under the ROC curve:\n\n{auc_table(metrics).to_string(index=False)}"
    table = reach_table(study, LEVELS[0])
    table = table.assign(**{"calls with nothing planted": study.null["calls"].to_numpy()})
    return "\n".join(
        [
            scope(study),
            f"\nDistance up to which {LEVELS[0]:.0%} of one-pixel changes are found:\n",
            table.to_string(index=False),
            f"\n{verdict(metrics, study)}",
            *(f"- {warning}" for warning in study.warnings),
        ]
    )


def scope(study: Study) -> str:
    maps = " and ".join(study.names)
    if len(study.names) == 1:
        maps = f"two random halves of {maps}, which have half its depth and no biological noise"
    part = "" if study.genome_share == 1 else f" ({100 * study.genome_share:.3g}% of the genome)"
    return f"Changes were planted in {maps}, on {some(study.chromosomes)}{part}."


def false_shares(metrics: pd.DataFrame, study: Study) -> pd.Series:
    """By resolution, the false share of the calls, at the fold for which it is lowest."""
    count = metrics[metrics["method"] == "count"]
    return count.groupby("resolution")["fdr"].min().reindex(study.null["resolution"])


def verdict(metrics: pd.DataFrame, study: Study) -> str:
    """What the maps can detect, at the resolutions at which their calls can be trusted."""
    shares, calls = false_shares(metrics, study), study.null.set_index("resolution")["calls"]
    unsound = shares[(shares > _TOO_FALSE) & (calls >= _LEAST_NULL_CALLS)]
    if unsound.empty:
        return _detectable(study.power)
    worst = unsound.idxmax()
    text = (
        f"These maps differ by more than replicates do: at {format_bp(worst)}, {calls[worst]:,} "
        f"pixels are called with nothing planted, and {shares[worst]:.0%} or more of the calls are "
        "not the planted changes."
    )
    # A resolution with too few reads to show the difference says nothing for the maps.
    if 2 * len(unsound) >= shares.notna().sum():
        return f"{text} So they cannot show what is detectable. Give two replicates, or one map."
    sound = study.power[~study.power["resolution"].isin(unsound.index)]
    return f"{text} Leave out {', '.join(map(format_bp, unsound.index))}. {_detectable(sound)}"


def _detectable(power: pd.DataFrame) -> str:
    """The finest resolution at which half of some fold's changes are found, and the least fold."""
    column, reached = reach_column(LEVELS[0]), reach(power)
    unknown, reached = reached[reached[column].isna()], reached[reached[column] > 0]
    if reached.empty and len(unknown):
        own = power[power["resolution"].isin(unknown["resolution"])]
        sizes = some(list(map(format_bp, own["resolution"].unique())))
        return (
            f"Too few changes were planted at {sizes} "
            f"to say how far they are found: {own['found'].sum():,} of {own['planted'].sum():,} "
            "were. Raise --seeds or --share, or try finer bins."
        )
    if reached.empty:
        return (
            "At no resolution tried are half of the one-pixel changes found. Try coarser bins; "
            "changes of whole domains, or more replicates, may still give calls."
        )
    cases = pd.concat([reached[:1], reached.sort_values("fold_change", kind="stable")[:1]])
    phrases = [
        f"{fold:g}-fold changes in {format_bp(size)} bins up to {format_bp(distance)} apart"
        for size, fold, distance in cases[["resolution", "fold_change", column]].to_numpy()
    ]
    return f"These maps can detect {', and '.join(dict.fromkeys(phrases))}, at least half the time."


def reach_table(study: Study, level: float) -> pd.DataFrame:
    table = reach(study.power).pivot(
        index="resolution", columns="fold_change", values=reach_column(level)
    )
    table = table.reindex(study.null["resolution"], fill_value=0)
    table = table.map(lambda bp: "too few" if pd.isna(bp) else format_bp(bp) if bp else "-")
    return _by_fold(table.rename(index=format_bp))


def auc_table(metrics: pd.DataFrame) -> pd.DataFrame:
    table = metrics.pivot(index="normalization", columns="fold_change", values="auc")
    table = table.loc[metrics["normalization"].unique()].map("{:.3f}".format)
    return _by_fold(table.rename(index=LABELS))


def _by_fold(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns="{:g}-fold".format).rename_axis(columns=None).reset_index()
