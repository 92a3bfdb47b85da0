"""Each sample's reads in and around the loops, and its picture of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coolerdiff.block import counts_at
from coolerdiff.measure.balanced import balancing_weights
from coolerdiff.measure.boxes import Boxes, Reads, factor_variance, row_sums
from coolerdiff.measure.loops.find import Shape
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.model import Model
from coolerdiff.stats.rows import Measurements

_FLANK = 10
PILEUP_MOVES = np.indices((2 * _FLANK + 1,) * 2).reshape(2, -1) - _FLANK
"""The bins down and to the right from a loop, for each cell of a pileup."""


@dataclass(frozen=True)
class LoopReads(Measurements):
    """The ``ring`` lies all around a loop's ``centre``, which reaches ``flank`` bins from its
    pixel. Two of the ring's quadrants lie towards the diagonal, and away from it.
    """

    name = "loops"
    bin1: np.ndarray
    bin2: np.ndarray
    flank: np.ndarray
    enrichment: np.ndarray
    centre: Reads
    ring: Reads
    inward: Reads
    outward: Reads
    factor_variance: np.ndarray


@dataclass(frozen=True)
class Snippets(Measurements):
    """The ``counts`` around each loop by cell and sample, the balancing ``weights`` of their rows
    and columns, and the balanced mean that is ``expected`` on each of their diagonals.
    """

    name = "loop_snippets"
    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    weights: np.ndarray
    expected: np.ndarray

    def over_expected(self, model: Model, groups: Sequence[Sequence[int]]) -> np.ndarray:
        """Observed over expected by loop, cell and group of samples; NaN in a masked cell."""
        down, right = PILEUP_MOVES
        loop, cell = np.nonzero(self.counts.any(axis=2))
        counts = self.counts[loop, cell]
        factors = model.factors(self.bin1[loop] + down[cell], self.bin2[loop] + right[cell], counts)
        signal = np.zeros((len(self), len(down), len(groups)))
        for k, own in enumerate(groups):
            signal[loop, cell, k] = row_sums(counts[:, own]) / row_sums(factors[:, own])
        scale = self.weights[:, 0, down + _FLANK] * self.weights[:, 1, right + _FLANK]
        usual = self.expected[:, right - down + 2 * _FLANK]
        return signal * (scale / np.where((scale > 0) & (usual > 0), usual, np.nan))[..., None]


def measure_loops(
    loops: dict[str, np.ndarray],
    expected: np.ndarray,
    contig: FittedContig,
    shape: Shape,
    band: tuple[int, int],
) -> tuple[LoopReads, Snippets]:
    bin1, bin2, flank = (loops[name] for name in ("bin1", "bin2", "flank"))
    centres, p, w = Boxes.around(bin1, bin2, flank), shape.inner, shape.outer
    # Top, bottom, left and right: four sides of the ring, then two parts of each quadrant.
    sides = [(-w, -p, -w, p + 1), (-w, p + 1, p + 1, w + 1), (p + 1, w + 1, -p, w + 1)]
    sides += [(-p, w + 1, -w, -p), (1, w + 1, -w, -p), (p + 1, w + 1, -p, 0)]
    sides += [(-w, 0, p + 1, w + 1), (-w, -p, 1, p + 1)]
    around = np.array([bin1, bin1, bin2, bin2])[:, None] + np.array(sides).T[..., None]
    boxes = Boxes(*np.hstack([centres, around.reshape(4, -1)]))
    reads = Reads.within(boxes, contig, band)
    rows, columns = (bin1[:, None] + PILEUP_MOVES[0]), (bin2[:, None] + PILEUP_MOVES[1])
    counts = counts_at(contig.blocks, rows, columns, range(contig.fit.reads.shape[1]))
    testable = np.pad(contig.fit.testable, (0, _FLANK))
    shown = testable[rows] & testable[columns]
    shown &= (columns - rows >= band[0]) & (columns - rows <= band[1])

    place, part = (bin1 + contig.start, bin2 + contig.start), reads.split(1 + len(sides))
    ring, inward, outward = sum(part[2:5], part[1]), part[5] + part[6], part[7] + part[8]
    variance = factor_variance(centres, contig)
    weights = np.pad(balancing_weights(contig), _FLANK).astype(np.float32)
    diagonals = (bin2 - bin1)[:, None] + np.arange(-2 * _FLANK, 2 * _FLANK + 1)
    return (
        LoopReads(*place, flank, loops["enrichment"], part[0], ring, inward, outward, variance),
        Snippets(
            *place,
            (counts * shown[..., None]).astype(np.float32),
            weights[np.column_stack([bin1, bin2])[..., None] + np.arange(2 * _FLANK + 1)],
            expected.take(diagonals, mode="clip").astype(np.float32),
        ),
    )
