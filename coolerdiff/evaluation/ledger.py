"""What the trials of an evaluation add up to."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.evaluation.methods import Outcome
from coolerdiff.evaluation.metrics import auc, confusion, roc
from coolerdiff.evaluation.pair import Pair

ROC_GRID = np.linspace(0, 1, 201)
_SETTING = ["normalization", "method", "fold_change", "resolution"]
_MD_POINTS = 15_000


@dataclass
class Ledger:
    """Scores of each trial; ROC curves by fold and normalization; one MD plot's points for each."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    curves: dict[float, dict[str, list]] = field(default_factory=dict)
    md: dict[str, pd.DataFrame] = field(default_factory=dict)

    def score(
        self, pair: Pair, scored: np.ndarray, outcome: Outcome, fold: float, seed: int
    ) -> None:
        changed = pair.changed[scored]
        setting = (outcome.normalization, outcome.method, fold, pair.bins.resolution)
        self.rows.append(
            dict(zip(_SETTING, setting, strict=True))
            | {"seed": seed, "auc": auc(outcome.p[scored], changed)}
            | confusion(outcome.called[scored], changed)
        )

    def sketch(self, pair: Pair, scored: np.ndarray, outcome: Outcome, fold: float) -> None:
        """Keep what the figures need."""
        name = outcome.normalization
        if scored.any():
            curve = np.interp(ROC_GRID, *roc(outcome.p[scored], pair.changed[scored]))
            self.curves.setdefault(fold, defaultdict(list))[name].append(curve)
        if name not in self.md:
            shown = np.flatnonzero(scored & np.isfinite(outcome.m))
            shown = np.random.default_rng(0).permutation(shown)[:_MD_POINTS]
            points = {"d": pair.distance, "m": outcome.m, "changed": pair.changed}
            self.md[name] = pd.DataFrame({key: values[shown] for key, values in points.items()})

    def trials(self) -> pd.DataFrame:
        return pd.DataFrame(self.rows)

    def metrics(self) -> pd.DataFrame:
        """Means over the seeds."""
        groups = self.trials().drop(columns="seed").groupby(_SETTING, sort=False)
        return groups.mean().assign(auc_sd=groups["auc"].std(), seeds=groups.size()).reset_index()
