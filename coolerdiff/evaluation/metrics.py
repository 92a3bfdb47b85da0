"""How well p values and calls find known changes."""

import numpy as np


def roc(p: np.ndarray, changed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The false and true positive rate at each distinct p, from (0, 0) to (1, 1)."""
    _, rank = np.unique(p, return_inverse=True)
    false, true = (np.r_[0, np.cumsum(np.bincount(rank, kind))] for kind in (~changed, changed))
    return false / max(false[-1], 1), true / max(true[-1], 1)


def auc(p: np.ndarray, changed: np.ndarray) -> float:
    if changed.all() or not changed.any():
        return float("nan")
    fpr, tpr = roc(p, changed)
    return float(np.trapezoid(tpr, fpr))


def confusion(called: np.ndarray, changed: np.ndarray) -> dict[str, float]:
    """The usual measures of a classifier. With no calls, FDR is 0 and precision undefined."""
    tn, fn, fp, tp = np.bincount(2 * called + changed, minlength=4).tolist()
    return {
        "tpr": _ratio(tp, tp + fn),
        "fpr": _ratio(fp, fp + tn),
        "fdr": fp / max(tp + fp, 1),
        "precision": _ratio(tp, tp + fp),
        "accuracy": _ratio(tp + tn, len(called)),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
        "mcc": (tp * tn - fp * fn) / max((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn), 1) ** 0.5,
    }


def _ratio(part: int, whole: int) -> float:
    return part / whole if whole else float("nan")
