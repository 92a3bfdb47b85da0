"""Small contact maps for the tests, written by cooler itself."""

import hashlib
from pathlib import Path

import cooler
import h5py
import numpy as np
import pandas as pd

RESOLUTION = 10_000
CHROMSIZES = {"chr1": 1_500_000, "chr2": 903_000}


def write_cool(path, pixels, chromsizes=CHROMSIZES, resolution=RESOLUTION, **options):
    bins = cooler.binnify(pd.Series(chromsizes), resolution)
    dtypes = {"count": pixels["count"].dtype}
    cooler.create_cooler(str(path), bins, pixels, dtypes=dtypes, ordered=True, **options)
    return path


def sparse(matrix):
    i, j = np.nonzero(np.triu(matrix))
    return pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": matrix[i, j]})


def dense(uri, **options):
    return cooler.Cooler(str(uri)).matrix(**{"balance": False, **options})[:]


def intensity(chromsizes=CHROMSIZES, depth=400.0):
    """A power law in cis and a flat level in trans."""
    sizes = [-(-length // RESOLUTION) for length in chromsizes.values()]
    chrom = np.repeat(np.arange(len(sizes)), sizes)
    distance = np.abs(np.subtract.outer(np.arange(len(chrom)), np.arange(len(chrom))))
    return depth * np.where(chrom[:, None] == chrom, 1 / (1 + distance), 0.001)


def draw(means, seed):
    counts = np.triu(np.random.default_rng(seed).poisson(means)).astype(np.int32)
    return counts + np.triu(counts, 1).T


def table(path):
    """The pixels of a cooler, with their coordinates."""
    clr = cooler.Cooler(str(path))
    return cooler.annotate(clr.pixels()[:], clr.bins()[["chrom", "start"]][:])


def like(source, path, pixels):
    """Write ``pixels`` on the bins of ``source``."""
    clr = cooler.Cooler(str(source))
    kept = pixels.loc[pixels["count"] > 0, ["bin1_id", "bin2_id", "count"]]
    return write_cool(path, kept, clr.chromsizes.to_dict(), clr.binsize)


def thin(source, path, kept, seed=0):
    """Keep each read with the probability that ``kept`` gives for its pixel."""
    pixels = table(source)
    pixels["count"] = np.random.default_rng(seed).binomial(pixels["count"], kept(pixels))
    return like(source, path, pixels)


def split(source, folder, share, seed=0):
    """Deal the reads of one library into two."""
    pixels = table(source)
    first = np.random.default_rng(seed).binomial(pixels["count"], share)
    return (
        like(source, folder / "first.cool", pixels.assign(count=first)),
        like(source, folder / "second.cool", pixels.assign(count=pixels["count"] - first)),
    )


def contents(folder):
    """The data of a result, without what names the run or the time."""
    found = {}
    for path in sorted(Path(folder).rglob("*")):
        name = str(path.relative_to(folder))
        if path.suffix in (".bedpe", ".tsv"):
            found[name] = path.read_bytes()
        elif path.suffix == ".mcool":
            with h5py.File(path) as file:
                keys = []
                file.visit(keys.append)
                datasets = [key for key in keys if isinstance(file[key], h5py.Dataset)]
                found |= {f"{name}::{key}": file[key][:].tobytes() for key in datasets}
    assert found
    return {name: hashlib.md5(data).hexdigest() for name, data in found.items()}
