"""Each sample's reads in and around the loops, and each side's picture of them."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.analyses.boxes import Boxes, Reads, factor_variance, row_sums
from coolerdiff.analyses.expected import balancing_weights
from coolerdiff.analyses.loops.find import Shape
from coolerdiff.experiment.contrasts import Group
from coolerdiff.normalization.region import FittedRegion

PILEUP_FLANK = 10
PILEUP_MOVES = np.indices((2 * PILEUP_FLANK + 1,) * 2).reshape(2, -1) - PILEUP_FLANK
"""The bins down and to the right from a loop, for each cell of a pileup."""


@dataclass(frozen=True)
class Measured:
    """``loops`` counts bins over the genome. The ``ring`` lies all around a loop's ``centre``, and
    its ``quadrants`` are the one towards the diagonal and the one away from it. ``snippets`` holds
    observed over expected by loop, cell of the pileup, and group.
    """

    loops: dict[str, np.ndarray]
    centre: Reads
    ring: Reads
    quadrants: tuple[Reads, Reads]
    factor_variance: np.ndarray
    snippets: np.ndarray


def measure_loops(
    loops: dict[str, np.ndarray],
    expected: np.ndarray,
    region: FittedRegion,
    shape: Shape,
    band: tuple[int, int],
    groups: list[Group],
) -> Measured:
    bin1, bin2, flank = (loops[name] for name in ("bin1", "bin2", "flank"))
    centres, p, w = Boxes.around(bin1, bin2, flank), shape.inner, shape.outer
    # Top, bottom, left and right: four sides of the ring, then two parts of each quadrant.
    sides = [(-w, -p, -w, p + 1), (-w, p + 1, p + 1, w + 1), (p + 1, w + 1, -p, w + 1)]
    sides += [(-p, w + 1, -w, -p), (1, w + 1, -w, -p), (p + 1, w + 1, -p, 0)]
    sides += [(-w, 0, p + 1, w + 1), (-w, -p, 1, p + 1)]
    around = np.array([bin1, bin1, bin2, bin2])[:, None] + np.array(sides).T[..., None]
    boxes = Boxes(*np.hstack([centres, around.reshape(4, -1)]))
    rows, columns = (bin1[:, None] + PILEUP_MOVES[0]), (bin2[:, None] + PILEUP_MOVES[1])
    cells = Boxes.around(rows.ravel(), columns.ravel(), 0)

    reads = Reads.empty(len(boxes.top), region.fit.reads.shape[1])
    signal = np.zeros((rows.size, len(groups)))
    near = Boxes.around(bin1, bin2, max(PILEUP_FLANK, w))
    for pixels in near.pixels(region, band):
        reads.add(boxes, pixels)
        by_group = [
            row_sums(pixels.counts[:, group.members]) / row_sums(pixels.factors[:, group.members])
            for group in groups
        ]
        cells.add(signal, pixels.bin1, pixels.bin2, np.column_stack(by_group))

    weights = np.pad(balancing_weights(region), PILEUP_FLANK)
    scale = weights[rows + PILEUP_FLANK] * weights[columns + PILEUP_FLANK]
    usual = expected.take(columns - rows, mode="clip")
    scale /= np.where((scale > 0) & (usual > 0), usual, np.nan)
    snippets = (signal.reshape(*rows.shape, len(groups)) * scale[..., None]).astype(np.float32)

    part = reads.split(1 + len(sides))
    return Measured(
        loops | {"bin1": bin1 + region.start, "bin2": bin2 + region.start},
        centre=part[0],
        ring=part[1] + part[2] + part[3] + part[4],
        quadrants=(part[5] + part[6], part[7] + part[8]),
        factor_variance=factor_variance(centres, region),
        snippets=snippets,
    )
