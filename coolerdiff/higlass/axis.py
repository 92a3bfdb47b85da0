"""HiGlass' coordinates: the chromosomes laid end to end."""

import csv
import io
from collections.abc import Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def chrom_offsets(chromsizes: Mapping[str, int]) -> np.ndarray:
    """Where each chromosome starts, and then the length of the genome."""
    return np.cumsum([0, *chromsizes.values()], dtype=np.int64)


def chrom_indices(chromsizes: Mapping[str, int], names: ArrayLike) -> np.ndarray:
    """The position of each of ``names`` among the chromosomes."""
    codes, distinct = pd.factorize(pd.Series(names))
    position = {name: index for index, name in enumerate(chromsizes)}
    return np.array([position[name] for name in distinct], np.intp)[codes]


def chrom_sizes_text(chromsizes: Mapping[str, int]) -> str:
    """The table that HiGlass' search box reads, in which quotes must be quoted."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(chromsizes.items())
    return text.getvalue()
