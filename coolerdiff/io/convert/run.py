"""``convert``: other contact formats to a multi-resolution cooler."""

import pickle
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cooler
import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike, staged_file
from coolerdiff.engine.scratch import Key, Scratch
from coolerdiff.errors import InputError
from coolerdiff.io.bins import zoomed_out
from coolerdiff.io.convert import contacts
from coolerdiff.io.convert.foreign import hicpro_bins, is_hic
from coolerdiff.io.cool.restack import Symmetry
from coolerdiff.io.cool.source import MAX_BINS
from coolerdiff.io.text.intervals import read_chromsizes
from coolerdiff.units import parse_bp

_CHUNK = 5_000_000


def convert(
    source: PathLike,
    output: PathLike,
    *,
    resolution: int | str | None = None,
    chrom: str | None = None,
    chromsizes: PathLike | None = None,
    bins: PathLike | None = None,
    force: bool = False,
) -> Path:
    """Write the raw counts of a contact file as an ``.mcool``, with coarser levels added.

    Parameters
    ----------
    source
        A Juicer ``.hic`` file, a HiC-Pro matrix, or sparse text with 3, 4 or 7 columns.
    resolution
        The finest bin size. By default, the finest stored, or the spacing of the text's bins.
    chrom
        The chromosome of three-column text.
    chromsizes
        A table of names and lengths. Without it, a chromosome ends with its last bin in the text.
    bins
        HiC-Pro's BED file of bins. By default, the one beside the matrix.
    """
    path, size = Path(source), None if resolution is None else parse_bp(resolution)
    if size == 0:
        raise InputError("the resolution must be positive")
    bed = Path(bins) if bins else hicpro_bins(path)
    given = [Path(p).resolve() for p in (path, bed, chromsizes) if p]
    if Path(output).resolve() in given:
        raise InputError(f"{output} is an input; name another file")
    with staged_file(output, force=force) as stage:
        lengths = None if chromsizes is None else read_chromsizes(chromsizes)
        if is_hic(path):
            if chrom or chromsizes or bins:
                raise InputError("a .hic file has its own bins; it takes only -r")
            found = contacts.from_hic(path, size)
        elif bed is not None:
            if chrom or size:
                raise InputError(f"{bed} gives the bins, so -r and --chrom are not used")
            found = contacts.from_hicpro(path, bed, lengths)
        else:
            found = contacts.from_sparse(path, chrom, lengths, size)
        base = _load(found, stage.scratch, path)
        levels = zoomed_out(sorted({found.bins.resolution, *found.coarser}), found.bins.chromsizes)
        cooler.zoomify_cooler(base.uri, str(stage.path), levels, _CHUNK)
    return Path(output)


def _load(found: contacts.Contacts, folder: Path, path: Path) -> cooler.Cooler:
    """One cooler of the contacts. A pixel may be listed twice only if the whole map is mirrored."""
    if len(found.bins) > MAX_BINS or found.bins.lengths.max() >= 2**31:
        raise InputError(
            f"{path} would have {len(found.bins):,} bins; the limits are {MAX_BINS:,} bins and "
            "2.1 Gb a chromosome"
        )
    if odd := [name for name in found.bins.names if not name.isascii()]:
        raise InputError(f"{path} has the chromosome {odd[0]!r}, but coolers take only ASCII names")
    scratch, symmetry = Scratch(folder), Symmetry(len(found.bins))
    n_pixels = n_lower = 0
    reads, whole = 0.0, True
    with scratch.path(Key("chunks")).open("wb") as file:
        for chunk in found.chunks:
            i, j, count = (chunk[name].to_numpy() for name in ("bin1_id", "bin2_id", "count"))
            if not (np.isfinite(count) & (count >= 0)).all():
                raise InputError(f"{path} has negative or NaN counts; give the raw counts")
            i, j, count = (
                values[count > 0] for values in (i.astype(np.int64), j.astype(np.int64), count)
            )
            symmetry.add(i, j, count)
            n_pixels, n_lower = n_pixels + len(i), n_lower + int(np.sum(i > j))
            reads, whole = reads + count.sum(), whole and bool((count == np.floor(count)).all())
            pickle.dump((i, j, count), file)
    if not n_pixels:
        raise InputError(f"{path} holds no contacts")

    def upper() -> Iterator[pd.DataFrame]:
        for i, j, count in scratch.load_each(Key[Any]("chunks")):
            chunk = pd.DataFrame(
                {"bin1_id": np.minimum(i, j), "bin2_id": np.maximum(i, j), "count": count}
            )
            chunk = chunk[i <= j] if symmetry.holds else chunk
            if len(chunk):
                yield chunk.groupby(["bin1_id", "bin2_id"], as_index=False).sum()

    uri = str(folder / "base.cool")
    table = cooler.binnify(pd.Series(found.bins.chromsizes), found.bins.resolution)
    dtype = (np.int32 if reads < 2**31 else np.int64) if whole else np.float64
    cooler.create_cooler(
        uri, table, upper(), dtypes={"count": dtype}, ordered=False, mergebuf=_CHUNK
    )
    loaded = cooler.Cooler(uri)
    if loaded.info["nnz"] != n_pixels - (n_lower if symmetry.holds else 0):
        raise InputError(f"{path} lists some pixels twice; keep one row for each pair of bins")
    if loaded.binsize is None:
        raise InputError(f"{path} has a single bin a chromosome")
    return loaded
