"""The reads between chromosomes: their sums, and their offsets."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coolerdiff.block import Block, unrolled
from coolerdiff.io.bins import Bins
from coolerdiff.jit import first_from, kernel
from coolerdiff.normalization.model import Model
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.stats.ratios import centred

# A chromosome's factor is drawn towards the genome's by this many reads.
_PRIOR_READS = 5
_ROUNDS = 100


@dataclass(frozen=True)
class TransModel:
    """Sample k's offset in the trans pixel (i, j) is t_ki + t_kj; copy number acts as a product.

    Attributes
    ----------
    bins
        t by bin and sample: the bin factor from cis, any extra copy that lies elsewhere, and the
        chromosome's term.
    chromosomes
        That term, which gives each chromosome its observed trans reads. It includes half of the
        sample's trans depth. A chromosome that was not fitted, such as one that a sample lacks,
        has that depth alone.
    testable
        As in cis.
    """

    bins: np.ndarray
    chromosomes: np.ndarray
    testable: np.ndarray

    @classmethod
    def of(cls, zoom: Zoom, model: Model, normalize: str | None) -> "TransModel":
        """From the ``model`` of the whole zoom."""
        reads = zoom.trans
        chrom = zoom.bins.chrom_of(np.arange(len(zoom.bins)))
        terms = np.zeros(reads.shape)
        if normalize == "given":  # The trend then holds the size factors, in every row.
            terms += np.log(model.trend[model.contig_stop.argmax()]) / 2
        elif normalize != "none" and reads.any(axis=0).all():
            terms += centred(np.log(reads.sum(axis=0))) / 2
        extra = np.where(model.elsewhere[:, None], model.inside, 1)
        factors = model.bin_factors * extra.astype(float)
        if normalize == "joint" and reads.any(axis=0).all():
            weights = model.testable * model.visibility / factors.mean(axis=1)
            summed = np.add.reduceat(weights[:, None] * factors, zoom.bins.offsets[:-1])
            fitted = summed.all(axis=1)
            terms[fitted] = centred(np.log(_margin_factors(reads)[fitted] / summed[fitted]))
        return cls(np.log(factors) + terms[chrom], terms, model.testable)

    def offsets(self, bin1: np.ndarray, bin2: np.ndarray) -> np.ndarray:
        return self.bins.take(bin1, axis=0) + self.bins.take(bin2, axis=0)


def _margin_factors(reads: np.ndarray) -> np.ndarray:
    """Each sample's x, such that a chromosome's trans ``reads`` are its x times the others' sum."""
    reads = reads + _PRIOR_READS * reads.sum(axis=0) / reads.sum(axis=0).mean()
    factors = reads / np.sqrt(reads.sum(axis=0))
    for _ in range(_ROUNDS):
        factors = np.sqrt(factors * reads / (factors.sum(axis=0) - factors))
    return factors


def add_trans(
    block: Block, bins: Bins, labels: np.ndarray, by_row: np.ndarray, by_label: np.ndarray
) -> None:
    """Add the block's trans reads by its rows, and by the ``labels`` of their columns."""
    ends = bins.offsets[bins.chrom_of(np.arange(block.first, block.stop)) + 1]
    _add(*block[1:], unrolled(by_row.shape[1]), ends, labels, by_row, by_label)


@kernel
def _add(
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    samples: Any,
    chrom_ends: np.ndarray,
    labels: np.ndarray,
    by_row: np.ndarray,
    by_label: np.ndarray,
) -> None:
    for r in range(len(indptr) - 1):
        split = first_from(cols, indptr[r], indptr[r + 1], chrom_ends[r])
        for k in range(len(samples)):
            # Neighbours share their label, and a sum in a register need not wait for the memory.
            p, stop = np.uint64(split), np.uint64(indptr[r + 1])
            while p < stop:
                label, reads = labels[np.uint32(cols[p])], counts.dtype.type(0)
                while p < stop and labels[np.uint32(cols[p])] == label:
                    reads += counts[p, k]
                    p += np.uint64(1)
                by_row[r, k] += reads
                by_label[np.uint32(label), k] += reads
