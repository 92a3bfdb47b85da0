"""Each sample's insulation score along a contig, and the boundaries of the pooled score."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from coolerdiff.errors import InputError, Unsupported
from coolerdiff.measure.balanced import balanced_band, balancing_weights, mean_by_distance
from coolerdiff.measure.boxes import Boxes, Reads, balanced_signal, factor_variance
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.resolutions import sizes_on_offer, stored_resolutions
from coolerdiff.stats.rows import Measurements
from coolerdiff.stats.scores import Scores
from coolerdiff.units import format_bp

_WINDOW_BINS, _LEAST_WINDOW_BINS, _MOST_WINDOW_BINS = 10, 3, 200
# A smaller diamond has fewer reads, and a larger one reaches past the domains of animals. Those of
# small genomes are smaller in proportion.
_WINDOW_BP, _WINDOWS_PER_CHROMOSOME = 200_000, 100
# More bins than this in a window would not place a boundary any better.
_FINEST_WINDOW_BINS = 25
# So many reads in a pixel ten diagonals out put about 100 into a diamond. Fewer show no boundary.
_DEPTH = 1
# As in cooltools, a diamond needs this much of itself unmasked.
_LEAST_VALID = 0.66
# A boundary dips by this much in log2, and by more standard errors than noise alone does.
_PROMINENCE, _PROMINENCE_ERRORS = 0.1, 5
# The rise on each side of a boundary is sought within so many windows.
_RISE_WINDOWS = 3
NO_DIAMOND = "no region has room for the insulation window"


@dataclass(frozen=True)
class Insulation(Measurements):
    """A row for each bin of a contig. ``prominence`` is NaN, except at a boundary.

    ``narrow`` has the scores in the :func:`narrow_window`.
    """

    name = "insulation"
    bin: np.ndarray
    scores: Scores
    prominence: np.ndarray
    narrow: Scores


def choose_scale(inputs: Inputs) -> tuple[int, int]:
    """The bin size, and the side of the diamond in bins."""
    given = inputs.settings.window
    wanted = given or min(
        _WINDOW_BP, max(inputs.genome.chromsizes.values()) // _WINDOWS_PER_CHROMOSOME
    )
    if "boundaries" in (inputs.settings.at or {}):
        size = inputs.bin_size("boundaries", 0, 0)
        wanted = given or np.clip(wanted, _WINDOW_BINS * size, _MOST_WINDOW_BINS * size)
    else:
        size = _coarsest_bin(inputs, wanted)
        # Where the sizes on offer jump far past the window, finer ones with reads keep it.
        finer = (x for x in inputs.resolutions if x < size and x * _FINEST_WINDOW_BINS >= wanted)
        if _WINDOW_BINS * size < 2 * wanted or all(inputs.depth(x) < _DEPTH for x in finer):
            wanted = given or _WINDOW_BINS * size
        # Finer bins that the run fits anyway cost nothing.
        size = min([size, *(x for x in inputs.resolutions if x * _FINEST_WINDOW_BINS >= wanted)])
    if not _LEAST_WINDOW_BINS <= round(wanted / size) <= _MOST_WINDOW_BINS:
        raise InputError(
            f"--window must span {_LEAST_WINDOW_BINS} to {_MOST_WINDOW_BINS} bins, and boundaries "
            f"are found at {format_bp(size)}; change it, or give another size with --at"
        )
    return size, round(wanted / size)


def _coarsest_bin(inputs: Inputs, window: int) -> int:
    """The finest size of which ten bins span the ``window``, and hold some reads.

    The pixels' resolutions follow the depth. If the window did too, a diamond would hold no more
    reads in a deep map than in a shallow one.
    """
    chosen = inputs.settings.resolutions is not None
    sizes = inputs.resolutions if chosen else stored_resolutions(inputs.experiment.samples)
    for size in sizes_on_offer(sizes, inputs.genome):
        if _WINDOW_BINS * size >= window and inputs.depth(size) >= _DEPTH:
            return size
    raise Unsupported("the maps have too few reads, or too few bins")


def narrow_window(window: int) -> int:
    """It has fewer reads, but shows the boundaries of domains that are shorter than the window."""
    return min(window, max(window // 2, _WINDOW_BINS))


def measure_insulation(contig: FittedContig, window: int, context: Context) -> Insulation | None:
    """None if the contig has no diamond with enough valid pixels."""
    if (wide := _in_window(contig, window, context)) is None:
        return None
    half = narrow_window(window)
    if half == window or (narrow := _in_window(contig, half, context)) is None:
        return wide
    # A boundary that both show stands where the narrow window has it, with the larger prominence.
    prominence = np.where(np.isfinite(wide.scores.values[:, 0]), narrow.prominence, np.nan)
    sharp = np.flatnonzero(prominence > 0)
    for at in np.flatnonzero(wide.prominence > 0):
        apart = np.abs(sharp - at)
        place = sharp[apart.argmin()] if (apart <= half // 2).any() else at
        prominence[place] = np.fmax(prominence[place], wide.prominence[at])
    return replace(wide, prominence=prominence, narrow=narrow.scores)


def _in_window(contig: FittedContig, window: int, context: Context) -> Insulation | None:
    n_bins = len(contig)
    if n_bins <= 2 * window:
        return None
    # The bin's own row and column lie on one side of a boundary or the other, not across it.
    # With them in the diamond, a domain that gained would seem to have weakened its boundaries.
    at = np.arange(n_bins)
    diamonds = Boxes(at - window, at, at + 1, at + window + 1)
    weights, band = balancing_weights(contig), balanced_band(contig, context, 2 * window)
    reads, pooled = Reads.empty(n_bins, len(context.names)), np.zeros((n_bins, 1))
    by_distance = np.zeros(2 * window + 1)
    for pixels in contig.pixels(*band):
        bin1, bin2 = pixels.bin1, pixels.bin2
        balanced = balanced_signal(pixels, weights)
        np.add.at(by_distance, bin2 - bin1, balanced)
        diamonds.add(pooled, bin1, bin2, balanced[:, None])
        reads.add(diamonds, pixels)

    expected = _expected_diamonds(weights > 0, by_distance, band)
    scored = np.isfinite(expected) & (pooled[:, 0] > 0)
    if not scored.any():
        return None
    own = reads.scores()
    scores = np.log2(np.where(scored, pooled[:, 0] / expected, np.nan))[:, None] + own.values
    scores -= np.median(scores[scored], axis=0)

    # Each bulk sample counts alike, however deep it is.
    say = np.ones(len(context.names)) if context.weights is None else context.weights
    minima, rise = prominent_minima(np.average(scores, 1, say), _RISE_WINDOWS * window)
    error = np.sqrt(context.duplication * (own.variance[minima] * say**2).sum(axis=1)) / say.sum()
    kept, prominence = rise >= np.maximum(_PROMINENCE, _PROMINENCE_ERRORS * error), at * np.nan
    prominence[minima[kept]] = rise[kept]
    own = Scores(scores, own.variance + factor_variance(diamonds, contig))
    return Insulation(contig.start + at, own, prominence, own)


def prominent_minima(track: np.ndarray, reach: int) -> tuple[np.ndarray, np.ndarray]:
    """The local minima, and how far the track rises on both sides before it falls lower.

    This is ``scipy.signal.peak_prominences``, whose import takes a second, but it steps over NaN.
    """
    minima = 1 + np.flatnonzero((track[1:-1] < track[:-2]) & (track[1:-1] <= track[2:]))
    around = sliding_window_view(np.pad(track, reach, constant_values=np.nan), 2 * reach + 1)
    heights = around[minima] - track[minima, None]
    rises = [
        np.nanmax(np.where(np.logical_or.accumulate(side < 0, axis=1), 0, side), axis=1)
        for side in (heights[:, reach::-1], heights[:, reach:])
    ]
    return minima, np.minimum(*rises)


def _expected_diamonds(valid: np.ndarray, sums: np.ndarray, band: tuple[int, int]) -> np.ndarray:
    """What each diamond's valid pixels would hold at the mean; NaN if they are too few."""
    window, distance = len(sums) // 2, np.arange(len(sums))
    n_pixels = np.array([np.sum(valid[: len(valid) - d] & valid[d:]) for d in distance])
    means = mean_by_distance(sums, n_pixels * ((distance >= band[0]) & (distance <= band[1])))
    steps = np.arange(1, window + 1)
    diamond = means[np.add.outer(steps, steps)]
    around = sliding_window_view(np.pad(valid, window), 2 * window + 1)
    expected = np.sum((around[:, window - 1 :: -1] @ diamond) * around[:, window + 1 :], axis=1)
    return np.where(expected > _LEAST_VALID * diamond.sum(), expected, np.nan)
