"""Circular chromosomes, whose two ends are neighbours."""

from typing import NamedTuple

import numpy as np

from coolerdiff.stats.trend import ARTEFACT_DIAGONALS, usable_pairs

# The corner is judged on its diagonals up to this many bins from the origin.
_CORNER = 10
# A circle's corner is about as dense as the main diagonals, and denser than the far side of the
# circle. Telomeres that cluster reach a small part of that, except in bins of megabases.
_LIKE_NEAR, _ABOVE_FAR, _LEAST_READS = 0.6, 1.5, 50
# The largest bacterial chromosomes have some 16 Mb.
_LONGEST_BP = 20_000_000


class Chromosome(NamedTuple):
    """Its length and the size of its bins, in bp, and whether the user calls it ``circular``."""

    length: int
    resolution: int
    circular: bool

    def ring(self, reads: np.ndarray, usable: np.ndarray) -> np.ndarray | None:
        """Each diagonal's distance by the shorter way round, if the chromosome is a circle: by the
        user's word, or by its ``reads`` per diagonal and sample.
        """
        diagonal, length = np.arange(len(usable)), self.length / self.resolution
        reach = min(_CORNER, length / 6)
        if not self.circular and (reach < ARTEFACT_DIAGONALS + 1 or self.length > _LONGEST_BP):
            return None
        ring = np.minimum(diagonal, length - diagonal)
        if self.circular:
            return ring
        pairs, reads = usable_pairs(usable), reads.sum(axis=1)
        corner = (ring < diagonal) & (ring >= ARTEFACT_DIAGONALS) & (ring <= reach)
        if reads[corner].sum() < _LEAST_READS:
            return None
        near = np.interp(ring[corner], diagonal, reads / np.maximum(pairs, 1))
        opposite = ring > 0.4 * length
        far = reads[opposite].sum() / max(pairs[opposite].sum(), 1)
        least = np.maximum(_LIKE_NEAR * near, _ABOVE_FAR * far)
        return ring if reads[corner].sum() > least @ pairs[corner] else None
