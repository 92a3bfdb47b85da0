"""Finding loops in the pooled map: peaks that stand above four local expectations.

The neighbourhoods are those of HiCCUPS (Rao et al. 2014). A peak may be one pixel or a small
square, so that a broad, faint loop is found as well as a sharp one.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import special

from coolerdiff.jit import kernel
from coolerdiff.measure.balanced import mean_by_distance
from coolerdiff.measure.loops.strips import Strip, shifted_sum
from coolerdiff.stats.fdr import q_of_expected

# Each peak has to pass four tests at this level. In simulations, about 1% of the loops are false.
_FDR = 0.2
# The least enrichment over the donut, the lower left, and the horizontal and vertical arms. A
# pixel's is close to that of HiCCUPS; a square also holds the peak's lower slopes.
_PIXEL_ENRICHMENT, _SQUARE_ENRICHMENT = (1.7, 1.7, 1.5, 1.5), (1.4, 1.4, 1.25, 1.25)
# The corner of a block and the end of a stripe are level with one side, where a peak is above all.
_ABOVE_EVERY_SIDE = 1.1
# A neighbourhood needs this share of its pixels, and a peak this share of its own.
_LEAST_AROUND, _LEAST_OWN = 0.25, 0.6
# Only cells that pass this rough test, against four patches of the donut, get the full one.
_ROUGH_ENRICHMENT, _ROUGH_Z = 1.2, 2.0
# No list of loops is so dense that a larger p could be significant.
_LARGEST_P = 1e-3
# A Poisson count with a smaller deviance has a larger p than that.
_LEAST_DEVIANCE = float(special.ndtri(_LARGEST_P) ** 2)


@dataclass(frozen=True)
class Shape:
    """In bins from a loop's centre: it ends within ``inner``, and its surroundings at ``outer``."""

    inner: int
    outer: int

    @classmethod
    def at(cls, resolution: int) -> "Shape":
        """HiCCUPS' sizes. Maps deep enough for still finer bins show sharper loops."""
        if 4000 <= resolution < 8000:
            return cls(4, 7)
        return cls(2, 5) if resolution < 18_000 else cls(1, 4)

    @property
    def flanks(self) -> range:
        """How far a peak may reach from its centre."""
        return range(max(self.inner // 2, 1) + 1)

    def neighbourhoods(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The moves down and to the right, and the parts that each is in: the four neighbourhoods,
        and then the donut's quadrants and the halves of the arms.
        """
        down, right = np.indices((2 * self.outer + 1,) * 2).reshape(2, -1) - self.outer
        ring = np.maximum(abs(down), abs(right)) > self.inner
        down, right = down[ring], right[ring]
        horizontal, vertical = abs(down) <= 1, abs(right) <= 1
        parts = [down * right != 0, (down > 0) & (right < 0), horizontal, vertical]
        for sign in (-1, 1):
            parts += [(sign * down > 0) & (right > 0), (sign * down > 0) & (right < 0)]
            parts += [horizontal & (sign * right > 0), vertical & (sign * down > 0)]
        return down, right, np.column_stack(parts).astype(np.float32)


def find_loops(strips: Iterable[Strip], shape: Shape) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """The loops' ``bin1``, ``bin2``, ``flank`` and ``enrichment``; and each diagonal's mean."""
    found: list[dict[str, np.ndarray]] = []
    sums, n_pixels = [], []
    for strip in strips:
        found += _peaks(strip, shape)
        sums.append(strip.sums)
        n_pixels.append(strip.n_pixels)
    by_distance = np.sum(n_pixels, axis=0)
    peaks = {name: np.concatenate([f[name] for f in found]) for name in found[0]}
    bin1, bin2, p = peaks["bin1"], peaks["bin2"], peaks.pop("p")

    # Benjamini-Hochberg over all pixels, weighted by 1 / distance since most loops are short.
    weight = len(shape.flanks) * np.sum(by_distance[1:] / np.arange(1, len(by_distance)))
    strength = -np.log10(np.maximum(p * weight * (bin2 - bin1), 1e-300))
    # A peak that fails even while each loop counts as several is dropped, and displaces no other.
    best = np.flatnonzero(q_of_expected(strength) <= _FDR)
    best = best[np.argsort(-peaks.pop("deviance")[best], kind="stable")]
    best = best[_apart(bin1[best].tolist(), bin2[best].tolist(), max(shape.inner, 2))]
    best = best[q_of_expected(strength[best]) <= _FDR]
    best = best[np.lexsort((bin2[best], bin1[best]))]
    loops = {name: values[best] for name, values in peaks.items()}
    return loops, mean_by_distance(np.sum(sums, 0), by_distance)


def _peaks(strip: Strip, shape: Shape) -> Iterable[dict[str, np.ndarray]]:
    """For each size of peak, the cells that are enriched over all four neighbourhoods."""
    down, right, parts = shape.neighbourhoods()
    layers = strip.ratio, strip.valid, strip.variance
    squares = [layers] + [
        tuple(strip.square_sums(layer, flank) for layer in layers) for flank in shape.flanks[1:]
    ]
    corners = (shape.outer - 1) * strip.offset(np.array([-1, -1, 1, 1]), np.array([-1, 1, -1, 1]))
    rough, area = (shifted_sum(layer, corners) for layer in squares[1][:2])
    rough /= np.maximum(area, 1)
    passed, donut = (
        np.empty(len(rough), np.int64),
        strip.offset(down, right)[(parts[:, 0] > 0) & (down > 0)],
    )

    for flank, (total, area, variance) in enumerate(squares):
        least = _SQUARE_ENRICHMENT if flank else _PIXEL_ENRICHMENT
        limits = _LEAST_OWN * (2 * flank + 1) ** 2, least[0]
        n = _screen(squares[flank], strip.own, rough, layers, donut, *limits, passed)
        cells = passed[:n]
        around = cells[:, None] + strip.offset(down, right)
        sums, areas = strip.ratio.take(around) @ parts, strip.valid.take(around) @ parts
        # What one read adds to a ratio. A weighted sum of reads is close to a scaled Poisson count.
        per_read = variance[cells].astype(float) / total[cells]
        # One more read keeps an empty neighbourhood from giving an endless enrichment.
        local = sums + per_read[:, None]
        enrichment = (total[cells] / area[cells])[:, None] * areas / local
        kept = (enrichment[:, :4] >= least).all(axis=1)
        kept &= (enrichment >= _ABOVE_EVERY_SIDE).all(axis=1)
        kept &= (areas >= _LEAST_AROUND * parts.sum(axis=0)).all(axis=1)
        cells, enrichment, unit = cells[kept], enrichment[kept, :4], per_read[kept]

        # Poisson against the highest neighbourhood; and for the two that stand for the background,
        # the binomial test of the peak's share of the reads, which allows for their own noise.
        observed, nearby = total[cells] / unit, sums[kept, :2] / unit[:, None]
        expected = observed / enrichment.min(axis=1)
        share = area[cells, None] / (area[cells, None] + areas[kept, :2])
        p = special.gammainc(observed, expected)
        small = np.flatnonzero(p <= _LARGEST_P)
        binomial = special.betainc(observed[small, None], nearby[small] + 1, share[small])
        p[small] = np.maximum(p[small], binomial.max(axis=1))
        kept = p <= _LARGEST_P
        row, distance = np.divmod(cells[kept], strip.width)
        yield {
            "bin1": strip.first + row,
            "bin2": strip.first + row + distance,
            "flank": np.full(len(row), flank),
            "enrichment": enrichment[kept, 0],
            "p": p[kept],
            "deviance": 2 * special.kl_div(observed, expected)[kept],
        }


@kernel
def _screen(
    peak: tuple[np.ndarray, ...],
    own: np.ndarray,
    rough: np.ndarray,
    layers: tuple[np.ndarray, ...],
    donut: np.ndarray,
    least_area: float,
    least: float,
    passed: np.ndarray,
) -> int:
    """Note the cells that pass the rough test, and then stand out from the donut, by ``least``
    times its mean and by their deviance. ``donut`` has the moves to its lower half.
    """
    (total, area, variance), (ratio, valid, _), n = peak, layers, 0
    for cell in range(np.uint64(len(own))):
        usual = area[cell] * rough[cell]
        excess = total[cell] - usual
        sure = excess * abs(excess) > np.float32(_ROUGH_Z**2) * variance[cell]
        if (
            sure & own[cell]
            and total[cell] > _ROUGH_ENRICHMENT * usual
            and area[cell] >= least_area
        ):
            around = cells = np.float32(0)
            for move in donut:
                one, other = np.uint64(np.int64(cell) + move), np.uint64(np.int64(cell) - move)
                around += ratio[one] + ratio[other]
                cells += valid[one] + valid[other]
            per_read = variance[cell] / total[cell]
            fold = total[cell] * cells / (area[cell] * (around + per_read / 2))
            deviance = 2 * total[cell] / per_read * (math.log(fold) - 1 + 1 / fold)
            if fold >= least and deviance >= _LEAST_DEVIANCE:
                passed[n] = cell
                n += 1
    return n


def _apart(bin1: Iterable[int], bin2: Iterable[int], radius: int) -> np.ndarray:
    """Mark each peak that is not within ``radius`` bins of an earlier marked one."""
    taken: set[tuple[int, int]] = set()
    steps, marked = range(-radius, radius + 1), []
    for i, j in zip(bin1, bin2, strict=True):
        marked.append((i, j) not in taken)
        if marked[-1]:
            taken.update((i + down, j + right) for down in steps for right in steps)
    return np.array(marked, bool)
