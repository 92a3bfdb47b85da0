"""Log ratios between any number of samples, which lie along the last axis and sum to zero."""

import numpy as np
from scipy import ndimage, special


def centred(logs: np.ndarray) -> np.ndarray:
    return logs - np.einsum("...k->...", logs)[..., None] / logs.shape[-1]


def log_ratio(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return centred(np.log((observed + 0.5) / (expected + 0.5)))


def size(logs: np.ndarray) -> np.ndarray:
    """How far the samples lie apart. For two equal groups, it is their difference."""
    return 2 * np.sqrt(_dot(logs, logs) / logs.shape[-1])


def along(logs: np.ndarray, direction: np.ndarray) -> np.ndarray:
    """The multiple of ``direction`` that comes nearest to ``logs``."""
    return _dot(logs, direction) / (_dot(direction, direction) + 1e-12)


def _dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Over a few samples, this is several times faster than a sum along their axis."""
    return np.einsum("...k,...k", one, other)


def noise_limit(logs: np.ndarray, z: float) -> float:
    """The :func:`size` that noise exceeds as rarely as a normal does ``z``, if most is noise."""
    rare, usual = special.chdtri(logs.shape[-1] - 1, [special.erfc(z / np.sqrt(2)), 0.5])
    return float(np.median(size(logs)) * np.sqrt(rare / usual))


def split_signal(log2fc: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reference's and the test's normalized count that a fold change and a mean imply."""
    ratio = np.exp2(log2fc, dtype=float)
    reference = 2 * mean / (1 + ratio)
    return reference, reference * ratio


def rounded(values: np.ndarray, bits: int) -> np.ndarray:
    """In single precision, with only so many bits after the first. The rest then compress."""
    single, dropped = np.ascontiguousarray(values, np.float32), 23 - bits
    kept = (single.view(np.uint32) + (1 << dropped - 1)) & np.uint32(2**32 - 2**dropped)
    return kept.view(np.float32)


def running_median(logs: np.ndarray, width: int) -> np.ndarray:
    return np.column_stack([ndimage.median_filter(y, width, mode="mirror") for y in logs.T])
