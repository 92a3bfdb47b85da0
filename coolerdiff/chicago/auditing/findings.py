"""What the checks found, as it accumulates."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing.agreement import GRID, Agreement
from coolerdiff.chicago.auditing.translocations import TransMap
from coolerdiff.chicago.settings import CUTOFF

_MINIMA = {
    "exact": "least 1 − Jaccard, exact",
    "exact_with_a_tenth_of_the_calls": "least 1 − Jaccard that keeps a tenth of the calls",
    "L-BFGS-B": "least 1 − Jaccard by L-BFGS-B",
    "Nelder-Mead": "least 1 − Jaccard by Nelder-Mead",
}


@dataclass
class Findings:
    """A part is None if the inputs did not allow its check. ``main`` names one of ``runs``."""

    main: str
    calls_only: bool = False
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)
    replicates: dict[str, Any] | None = None
    weights: dict[str, Any] | None = None
    translocations: list[dict[str, Any]] | None = None
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    agreement: Agreement | None = None
    resampled: Agreement | None = None
    trans_map: TransMap | None = None

    def add(self, name: str, table: pd.DataFrame, run: str | None = None) -> None:
        if run is not None:
            table = table.assign(run=run)[["run", *table.columns]]
        self.tables[name] = pd.concat([self.tables.get(name), table], ignore_index=True)

    def table(self, name: str, run: str) -> pd.DataFrame:
        return self.tables[name][self.tables[name]["run"] == run]

    def suggest_thresholds(self, calls_above: Callable[[float], int | None]) -> None:
        """Tabulate the calls of the main run, and the replicates' disagreement, by threshold."""
        run, minima = self.runs[self.main], dig(self.replicates, "minima") or {}
        rules = {
            "CHiCAGO's default": CUTOFF,
            "false-negative rate of 0.2": dig(run, "g", "score_threshold_for_fnr_0_2"),
            "family-wise error rate of 0.05": dig(run, "fwer", "threshold"),
            **{_MINIMA[name]: dig(found, "threshold") for name, found in minima.items()},
        }
        known = {rule: value for rule, value in rules.items() if value is not None}
        for name, table in (
            ("thresholds", pd.DataFrame({"rule": list(known), "threshold": known.values()})),
            ("threshold_scan", pd.DataFrame({"threshold": GRID[CUTOFF * self.calls_only <= GRID]})),
        ):
            thresholds = table["threshold"].to_numpy()
            table["calls"] = [calls_above(threshold) for threshold in thresholds]
            table["replicate_fdr"] = self.agreement.fdr(thresholds) if self.agreement else np.nan
            if self.resampled:
                # Resampling leaves out single reads, which matter only below the cutoff.
                from_sampling = self.resampled.fdr(thresholds)
                table["from_sampling"] = np.where(thresholds >= CUTOFF, from_sampling, np.nan)
            self.add(name, table)

    def record(self) -> dict[str, Any]:
        """The content of ``audit.json``, the headline figures first."""
        run = self.runs[self.main]
        return {
            "calls": run["calls"],
            "curvature": dig(run, "distance", "K"),
            "bait_bait_correlation": dig(run, "bait_bait", "correlation"),
            "reversibility": dig(run, "bait_bait", "reversible_fraction"),
            "fnr": dig(run, "g", "g_minus10"),
            "rho": dig(run, "g", "rho"),
            "replicate_fdr": dig(self.replicates, "fdr"),
            "replicate_fdr_from_sampling": dig(self.replicates, "fdr_from_sampling"),
            "fwer_threshold": dig(run, "fwer", "threshold"),
            "lack_of_monotonicity": dig(self.weights, "at_minus10", "LOM"),
            "main": self.main,
            "calls_only": self.calls_only,
            "thresholds": self.tables["thresholds"].to_dict("records"),
            "translocations": self.translocations,
            "replicates": self.replicates,
            "weights": self.weights,
            "runs": self.runs,
        }


def dig(record: Any, *keys: Any) -> Any:
    """A value in nested dictionaries, or None if the way there is missing."""
    for key in keys:
        record = (record or {}).get(key)
    return record
