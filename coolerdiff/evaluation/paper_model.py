"""The simulator of the HiCdiff paper, and the fit of its parameters to a real map.

With d = 1 on the main diagonal, a cell is 50,000·d^−1.8 plus normal noise of SD 14,000·d^−1.9, and
is emptied with chance 0.001·d. The reference is multiplied by 4·(1 + exp(−(d − 20)² / 60)): the
paper calls 30 the SD of this bump, but its code uses it as the variance. The fit takes
least-squares lines in log-log, where the paper fitted its decay by maximum likelihood.
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from coolerdiff.errors import InputError
from coolerdiff.evaluation.pair import Pair
from coolerdiff.evaluation.settings import Paper
from coolerdiff.experiment.samples import open_samples
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.units import format_bp

P = TypeVar("P", bound=Paper)

_LEAST_DIAGONALS = 5
_READ_AT_ONCE = 1_000_000


def draw_pair(model: Paper) -> Pair:
    rng, n = np.random.default_rng(model.seed), model.size
    rows, cols = np.triu_indices(n)
    d = cols - rows + 1.0
    noise = rng.normal(0, model.spread * d**-model.spread_decay, (2, len(d)))
    counts = np.maximum(np.round(model.level * d**-model.decay) + np.round(noise), 0)
    counts[rng.random(counts.shape) < model.zero_slope * d] = 0
    first, second = counts

    i, j = np.sort(rng.integers(n, size=(2, model.changes)), axis=0)
    cells = np.unique(i * n - i * (i + 1) // 2 + j)
    sign = rng.choice([-1.0, 1.0], len(cells))
    if model.direction == "widen":
        apart = np.sign(second[cells] - first[cells])
        sign = np.where(apart == 0, sign, apart)
    log2fc = np.zeros(len(d))
    log2fc[cells] = sign * np.log2(model.fold)
    second[cells] = np.maximum(np.round(second[cells] * model.fold**sign), 1)

    first[:] = np.round(first * model.scale * _bias(model, d))
    if counts.max() >= 2**31:
        raise InputError("these settings give counts too large to store; lower --level or --scale")
    bins = Bins({"chr1": n * model.resolution}, model.resolution)
    return Pair(bins, rows, cols, counts.T.astype(np.int64), log2fc)


def _bias(model: Paper, d: np.ndarray) -> np.ndarray:
    if model.bias is None:
        bump = np.exp(-((d - model.bump_center) ** 2) / (2 * model.bump_variance))
        return 1 + model.bump_height * bump
    bias = np.asarray(model.bias(d), float)
    if not (np.isfinite(bias) & (bias >= 0)).all():
        raise InputError("the bias function must give finite factors of 0 or more")
    return bias


def fit_like(uri: Any, size: int, resolution: int | None = None) -> dict[str, Any]:
    """Decay, spread and zero slope of the first ``size`` diagonals of a map's fullest chromosome.

    The power laws are least-squares lines in log-log through each diagonal's mean and SD of its
    non-zero cells. Bins without reads do not count as zeros.
    """
    (sample,) = open_samples([uri])
    step = resolution or min(sample.levels)
    source = sample.source_for(step)
    if source is None:
        raise InputError(f"{sample.uri} stores no resolution that sums up to {format_bp(step)}")
    bins = Bins(source.bins.chromsizes, step)
    fullest = int(source.pixels_by_chromosome(bins.chromsizes).argmax())
    first, stop = bins.extent(bins.names[fullest])
    sums, seen = np.zeros((3, size)), np.zeros(len(bins), bool)
    for block in read_blocks([source], bins, first, stop, _READ_AT_ONCE, cis_only=True):
        rows = block.rows()
        seen[rows] = seen[block.cols] = True
        near = block.cols - rows < size
        distance, counts = (block.cols - rows)[near], block.counts[near, 0].astype(float)
        sums += [np.bincount(distance, counts**power, size) for power in range(3)]

    usable = sums[0] >= 2
    n, total, squares = sums[:, usable]
    d = np.flatnonzero(usable) + 1
    variance = (squares - total**2 / n) / (n - 1)
    varies = variance > 0
    if varies.sum() < _LEAST_DIAGONALS:
        raise InputError(f"{source} has too few diagonals with reads to fit; try another -r")
    cells = np.array([np.sum(seen[k - 1 :] & seen[: len(seen) - k + 1]) for k in d])
    decay, level = np.polyfit(np.log(d), np.log(total / n), 1)
    spread_decay, spread = np.polyfit(np.log(d[varies]), np.log(variance[varies]) / 2, 1)
    return {
        "resolution": step,
        "level": float(np.exp(level)),
        "decay": max(0.0, -float(decay)),
        "spread": float(np.exp(spread)),
        "spread_decay": max(0.0, -float(spread_decay)),
        "zero_slope": float(d @ (1 - n / cells) / (d @ d)),
    }


def paper_settings(kind: type[P], options: dict[str, Any], user: str) -> P:
    """The paper's parameters, overridden by those fitted to ``like`` and then by ``options``."""
    model = kind.given(options, user)
    if model.like is None:
        return model
    fitted = fit_like(model.like, model.size, model.resolution if "resolution" in options else None)
    return replace(model, **{name: fitted[name] for name in fitted if name not in options})
