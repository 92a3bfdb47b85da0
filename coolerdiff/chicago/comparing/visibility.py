"""How visible each other end is in each sample, as copy number and digestion make it.

Trans reads show that, because they come from all baits alike. They also follow compartments and
duplicate reads, so their word counts only as far as the background in cis confirms it.
"""

import numpy as np

from coolerdiff.chicago.model.design import Fragments

# Copy number changes over long stretches, which are judged by this many reads per sample.
_READS_PER_REGION = 300
# Without evidence in cis, the trans reads are ignored. This much information halves their weight.
_PRIOR_INFORMATION = 10.0


def log_visibility(trans_reads: np.ndarray, fragments: Fragments) -> np.ndarray:
    """How far each fragment's trans reads in a sample depart from the sample's usual share.

    A bait has only its region's value, since its own trans reads tell its capture.
    """
    reads = np.where(fragments.is_bait[:, None], 0, trans_reads).astype(float)
    by_chromosome = np.add.reduceat(reads, fragments.offsets[:-1])
    usual = by_chromosome / np.maximum(by_chromosome.sum(axis=1, keepdims=True), 1)
    usual = usual[fragments.chrom]

    reach, at = int(_READS_PER_REGION / max(reads.mean(), 1e-3) / 2), np.arange(len(reads))
    first = np.maximum(at - reach, fragments.offsets[fragments.chrom])
    stop = np.minimum(at + reach + 1, fragments.offsets[fragments.chrom + 1])
    running = np.vstack([np.zeros(reads.shape[1]), reads.cumsum(axis=0)])
    regional = _ratios(running[stop] - running[first], usual)
    usual *= regional
    usual /= np.maximum(usual.sum(axis=1, keepdims=True), 1e-300)
    return np.log(regional * _ratios(reads, usual)).astype(np.float32)


def evidence_in_cis(bait: np.ndarray, counts: np.ndarray, visibility: np.ndarray) -> np.ndarray:
    """The score and information for the slope of log counts on log visibility, within baits."""
    heads = np.flatnonzero(np.diff(bait, prepend=-1))
    if not len(heads):
        return np.zeros(2)

    def by_bait(values: np.ndarray) -> np.ndarray:
        return np.repeat(np.add.reduceat(values, heads), np.diff(heads, append=len(bait)), axis=0)

    total = counts.sum(axis=1, keepdims=True)
    shares = by_bait(counts) / by_bait(total)
    centred = visibility - by_bait(total * visibility) / by_bait(total)
    centred -= (shares * centred).sum(axis=1, keepdims=True)
    return np.array([np.sum(counts * centred), np.sum(total * shares * centred**2)])


def confirmed(evidence: np.ndarray) -> float:
    """The power, from 0 to 1, to which the visibility is used."""
    score, information = evidence
    return float(np.clip(score / (information + _PRIOR_INFORMATION), 0, 1))


def _ratios(reads: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Observed over expected, drawn towards 1 by as much as counting explains of the scatter."""
    expected = reads.sum(axis=1, keepdims=True) * usual
    excess = np.sum((reads - expected) ** 2 - expected * (1 - usual))
    variance = max(excess, 0) / max(np.sum(expected**2 * (1 - usual)), 1)
    return (1 + variance * reads) / (1 + variance * expected)
