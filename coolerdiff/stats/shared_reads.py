"""Libraries that share reads, and so agree better than counting noise allows.

For a pixel's counts x and y in independent libraries, and any scales a and b, (ax − by)² is on
average at least a²x + b²y, also among pixels of one total. Whatever differs between the libraries
only adds to it. A subsample with the fraction f of a library gives (1 − f)/(1 + f) times as much.
"""

from collections.abc import Iterable

import numpy as np

from coolerdiff.block import Block
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

# A pair shares reads if it stays under this share of the counting variance, by so many standard
# errors. A subsample of a twentieth reaches it.
_LEAST_VARIANCE, _ERRORS = 0.9, 4
# Pixels with more reads than this count less, since real differences outgrow their counting noise.
_DEEP = 5


def sharing_pair(blocks: Iterable[Block]) -> tuple[int, int, float] | None:
    """The two samples that most surely share reads, and their share of the counting variance."""
    parts = [block.counts[block.cols - block.rows() >= ARTEFACT_DIAGONALS] for block in blocks]
    if not parts or not (counts := np.concatenate(parts)).any():
        return None
    roots = 1 / (_DEEP + counts.mean(axis=1, keepdims=True))
    totals = np.maximum(counts.sum(axis=0, dtype=float), 1)
    scaled = roots * counts / totals
    variances = roots * scaled / totals
    counting = np.add.outer(*[variances.sum(axis=0) + np.finfo(float).tiny] * 2)
    ratio = _squares(scaled, -1) / counting
    error = np.sqrt(2 * _squares(variances, 1)) / counting
    both = np.minimum.outer(*[counts.max(axis=0)] * 2) > 0
    margin = np.triu(both * (_LEAST_VARIANCE - ratio - _ERRORS * error), 1)
    one, other = np.unravel_index(margin.argmax(), margin.shape)
    return (int(one), int(other), float(ratio[one, other])) if margin.max() > 0 else None


def _squares(columns: np.ndarray, sign: int) -> np.ndarray:
    """Σ(x + sign·y)² for each pair of columns."""
    products = columns.T @ columns
    return np.add.outer(*[products.diagonal()] * 2) + 2 * sign * products
