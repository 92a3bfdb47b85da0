"""Fitting one region from dense counts, which have the shape (bins, bins, samples)."""

import numpy as np

from coolerdiff.block import Block
from coolerdiff.normalization.contig import fit_contig
from coolerdiff.normalization.factors import Surroundings
from coolerdiff.settings import Settings


def distances(n):
    return np.abs(np.subtract.outer(np.arange(n), np.arange(n)))


def block_of(counts):
    i, j = np.nonzero(np.triu(counts.any(axis=2)))
    indptr = np.searchsorted(i, np.arange(len(counts) + 1))
    return Block(0, indptr, j.astype(np.int32), counts[i, j].astype(np.int32))


def fit(counts, resolution=100_000, normalize="joint", **around):
    names = [f"s{k}" for k in range(counts.shape[2])]
    listed, settings = np.zeros(len(counts), bool), Settings(normalize=normalize)
    return fit_contig(
        [block_of(counts)], listed, names, settings, Surroundings(resolution, **around)
    )
