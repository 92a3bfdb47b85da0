"""Random ligations, which draw every trans pixel towards the product of its bins' coverage."""

import numpy as np

from coolerdiff.normalization.tally import Tally

# However empty a pixel is, this many of its reads are taken to be real contacts.
_LEAST_REAL = 0.5


def random_shares(tally: Tally) -> np.ndarray:
    """The most of each sample's trans reads that can be extra random ligations: all that it has,
    for each cis read, beyond the cleanest sample.
    """
    ratios = tally.trans / tally.cis
    return 1 - ratios.min() / ratios


def diluted(reads: np.ndarray, expected: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """``expected``, if these ``shares`` of the samples' reads are random, and the rest have one
    enrichment in each row. That is read from the row's total, which favours no sample.
    """
    random, real = expected * shares, expected * (1 - shares)
    enrichment = np.maximum((reads - random).sum(axis=1), _LEAST_REAL) / real.sum(axis=1)
    return random + enrichment[:, None] * real
