"""Choosing the bands that the summary names, and saying what happened there."""

import numpy as np
import pandas as pd

from coolerdiff.analyses.decay.bands import middles
from coolerdiff.result.record import Record
from coolerdiff.result.wording import direction
from coolerdiff.units import format_bp

# A change that equal background shrinks by more than this, in log2, is quoted both ways.
_NOTABLE = 0.2


def largest_changes(
    table: pd.DataFrame, shares: np.ndarray, resolution: int
) -> list[dict[str, float]]:
    """The called band that tells the sides apart best, and the best one of the other sign.

    A band counts by its share of the reads times its squared change, per unit of log distance:
    its part of the divergence between the two curves. So a large change among a few far reads does
    not outrank one among most reads.
    """
    start, stop, log2fc, equalized = (
        table[name].to_numpy()
        for name in ("dist_min", "dist_max", "log2fc", "equal_background_log2fc")
    )
    width = np.log((stop - resolution / 2) / np.maximum(start - resolution / 2, resolution / 4))
    divergence = shares * np.minimum(log2fc**2, equalized**2) / width
    called = (np.flatnonzero(table["change"] == word) for word in ("gained", "lost"))
    best = [rows[divergence[rows].argmax()] for rows in called if len(rows)]
    distances = middles(start, stop, resolution)
    return [
        {"distance": distances[row], "log2fc": log2fc[row], "equal_background": equalized[row]}
        for row in sorted(best, key=lambda row: -divergence[row])
    ]


def sentence(record: Record) -> str:
    found, term = record["analyses"]["decay"], record.get("term")
    text = "no distance gained or lost contacts significantly"
    if found["largest"]:
        span = term["span"] if term else 1
        text = "contacts " + ", and those ".join(_clause(band, span) for band in found["largest"])
        if term:
            text += f", {direction(record)}" + " over the whole range" * (span != 1)
    reference, test = found["trans_share"].values()
    first, last = ("first level", "last") if term else ("reference", "test")
    trans = f" Trans reads make up {reference:.0%} of the {first} and {test:.0%} of the {last}."
    return f"Decay: {text}.{trans if reference or test else ''}"


def _clause(band: dict[str, float], span: float) -> str:
    size, safe = span * abs(band["log2fc"]), span * abs(band["equal_background"])
    verb = "rose" if band["log2fc"] > 0 else "fell"
    text = f"at {format_bp(float(format(band['distance'], '.2g')))} {verb} {_fold(size)}"
    return text if size - safe < _NOTABLE else f"{text} ({_fold(safe)} at equal background)"


def _fold(log2: float) -> str:
    """One decimal, or as many as it takes to show a small change."""
    decimals = 1 if log2 > 0.2 else 1 - int(np.floor(np.log10(2**log2 - 1 + 1e-9)))
    return f"{2**log2:.{decimals}f}-fold"
