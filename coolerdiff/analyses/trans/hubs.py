"""Telling hubs from translocations.

Gene-dense bands gather in the nucleus, and where two of them begin sharply, their contacts have the
shape of a junction. But a translocation joins its two ends to each other alone, while hubs also
meet the hubs of other chromosomes.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from coolerdiff.analyses.trans.junctions import Junction, Pooling
from coolerdiff.analyses.trans.margins import Margins, TransPixels
from coolerdiff.io.bins import Bins

# A locus is this many trans bins, and a break is placed to within this many of the finest.
_WIDTH, _SAME_BREAK = 2, 2
# Both ends of a hub's junction meet a third locus with this share of their own excess of reads.
_SHARE = 0.25
# Compartments and chance stay below this enrichment, or this many standard deviations.
_LEAST_FOLD, _SURE = 1.5, 3.0


class _End(NamedTuple):
    """The trans bins ``start:stop``, on one ``side`` of the break before the finest bin ``at``."""

    at: int
    side: int
    chrom: int
    start: int
    stop: int

    @property
    def bins(self) -> slice:
        return slice(self.start, self.stop)

    def faces(self, other: "_End") -> bool:
        return self.side != other.side and abs(self.at - other.at) <= _SAME_BREAK


def without_hubs(
    found: list[Junction], parts: Iterable[TransPixels], margins: Margins, bins: Bins, pool: Pooling
) -> list[Junction]:
    """The junctions that have a quadrant whose two ends share no third partner."""
    if not found:
        return []
    joins = [[_ends(own, quadrant, bins) for quadrant in own.quadrants] for own in found]
    partners = [pair[::order] for own in joins for pair in own for order in (1, -1)]
    reads = _profiles({end for end, _ in partners}, parts, len(bins), pool)

    def is_hub(ends: tuple[_End, ...], groups: np.ndarray) -> bool:
        observed = np.array([groups @ reads[end] for end in ends])
        rows = (margins.factors[end.bins].sum(axis=0) for end in ends)
        expected = np.array([groups @ pool(own * margins.factors) for own in rows])
        excess = observed[0, ends[1].bins].sum() / max(expected[0, ends[1].bins].sum(), 1) - 1
        # The bin of a break also holds its other side, which may be joined to a third chromosome.
        for end, partner in partners:
            if any(map(end.faces, ends)):
                observed[:, slice(*bins.offsets[partner.chrom :][:2])] = 0
        observed, expected = (
            sliding_window_view(x, _WIDTH, axis=1).sum(axis=-1) for x in (observed, expected)
        )
        fold = max(_LEAST_FOLD, 1 + _SHARE * excess)
        # An end has no trans reads with its own chromosome, so only a third can pass for both.
        met = observed > np.maximum(fold * expected, expected + _SURE * np.sqrt(expected + 1))
        return bool(met.all(axis=0).any())

    return [
        own
        for own, pairs in zip(found, joins, strict=True)
        if not all(is_hub(ends, np.array(own.found_in)) for ends in pairs)
    ]


def _ends(own: Junction, quadrant: tuple[int, int], bins: Bins) -> tuple[_End, ...]:
    at, first, stop = own.within(bins)
    start = np.where(np.array(quadrant) > 0, at, at + 1 - _WIDTH)
    limits = np.maximum(start, first), np.minimum(start + _WIDTH, stop)
    return tuple(map(_End, (own.bin1, own.bin2), quadrant, bins.chrom_of(at), *limits))


def _profiles(
    ends: set[_End], parts: Iterable[TransPixels], n_bins: int, pool: Pooling
) -> dict[_End, np.ndarray]:
    """Each end's reads, by group and partner bin."""
    reads = {end: np.zeros((len(pool.groups), n_bins)) for end in ends}
    for pixels in parts:
        for own, partner in ((pixels.bin1, pixels.bin2), (pixels.bin2, pixels.bin1)):
            for end, sums in reads.items():
                inside = np.flatnonzero((own >= end.start) & (own < end.stop))
                np.add.at(sums.T, partner[inside], pool(pixels.counts[inside]).T)
    return reads
