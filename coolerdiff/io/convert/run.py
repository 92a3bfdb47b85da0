"""``convert``: other contact formats to a multi-resolution cooler."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from coolerdiff.engine.folder import PathLike, staged_file
from coolerdiff.engine.progress import track
from coolerdiff.errors import InputError
from coolerdiff.io.bins import Bins, zoomed_out
from coolerdiff.io.convert.contacts import Contacts
from coolerdiff.io.convert.dense import from_dense
from coolerdiff.io.convert.foreign import FORMS, hicpro_bins, is_hic, text_layout
from coolerdiff.io.convert.hic import from_hic
from coolerdiff.io.convert.sparse import from_hicpro, from_sparse
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.io.cool.restack import Symmetry
from coolerdiff.io.cool.sorter import Sorter, Triplets
from coolerdiff.io.cool.source import MAX_BINS, Source, find_sources
from coolerdiff.io.cool.writer import create_mcool, write_pixels
from coolerdiff.io.text.intervals import read_chromsizes
from coolerdiff.units import format_bp, parse_bp

logger = logging.getLogger(__name__)

_PIXELS_AT_ONCE = 1_000_000


def convert(
    source: PathLike,
    output: PathLike,
    *,
    resolution: int | str | None = None,
    chrom: str | None = None,
    chromsizes: PathLike | None = None,
    bins: PathLike | None = None,
    assembly: str | None = None,
    force: bool = False,
) -> Path:
    """Write the raw counts of a contact file as an ``.mcool``, with coarser levels added.

    Parameters
    ----------
    source
        A Juicer ``.hic`` file, a HiC-Pro matrix, a dense matrix, or sparse text with 3, 4, 5 or 7
        columns. Text may be gzipped.
    output
        The file to write. It appears whole or not at all.
    resolution
        The finest bin size, such as ``10000`` or ``"10kb"``. By default, the finest stored, or the
        spacing of the text's bins.
    chrom
        The chromosome of text that names none.
    chromsizes
        A table of names and lengths. Without it, a chromosome ends with its last bin in the text.
    bins
        HiC-Pro's BED file of bins. By default, the one beside the matrix.
    assembly
        The genome's name, such as ``"hg38"``. By default, the one in a ``.hic`` file.
    force
        Replace ``output`` if it exists.

    Returns
    -------
    Path
        ``output``.

    Raises
    ------
    InputError
        If the source cannot be read. For text, the message names the line and the cause.

    Examples
    --------
    >>> wt = coolerdiff.convert("wt.hic", "wt.mcool", resolution="10kb")
    >>> ko = coolerdiff.convert("ko.txt.gz", "ko.mcool", chrom="chr5", chromsizes="hg38.sizes")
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
            found = from_hic(path, size)
        elif h5py.is_hdf5(path):
            find_sources(path)
            raise InputError(
                f"{path} is a cooler already, which `coolerdiff compare` takes as it is; "
                "`cooler zoomify` adds coarser levels"
            )
        elif len((layout := text_layout(path)).first) not in FORMS and not bins:
            found = from_dense(path, layout, chrom, lengths, size)
        elif bed is not None:
            if chrom or size:
                raise InputError(f"{bed} gives the bins, so -r and --chrom are not used")
            found, lengths = from_hicpro(path, layout, bed, lengths), {}
        else:
            found = from_sparse(path, layout, chrom, lengths, size)
        found = replace(found, assembly=assembly or found.assembly)
        _write_levels(found, path, stage.scratch, stage.path)
    logger.info("The finest bins are of %s.", format_bp(found.bins.resolution))
    if lengths is None and not found.coarser:
        logger.info("Chromosomes end at their last read. Maps to be compared need --chromsizes.")
    return Path(output)


def _write_levels(found: Contacts, path: Path, scratch: Path, output: Path) -> None:
    """Each level is summed from a finer one, and so has a file of its own until all are done."""
    bins, levels = found.bins, dict[int, Source]()
    if len(bins) > MAX_BINS or bins.lengths.max() >= 2**31:
        raise InputError(
            f"{path} would have {len(bins):,} bins; the limits are {MAX_BINS:,} bins and "
            "2.1 Gb per chromosome"
        )
    if odd := [name for name in bins.names if not name.isascii()]:
        raise InputError(f"{path} has the chromosome {odd[0]!r}, but coolers take only ASCII names")

    def write(level: Bins, pixels: Iterable[Triplets]) -> None:
        own = scratch / f"{level.resolution}.mcool"
        write_pixels(own, level, pixels, dtype, found.assembly or "unknown")
        levels.update(find_sources(own))

    with tempfile.TemporaryFile(dir=scratch) as file:
        sorter, symmetry, reads, whole = Sorter(len(bins), file), Symmetry(len(bins)), 0.0, True
        for chunk in found.chunks:
            i, j, counts = (values[chunk[2] > 0] for values in chunk)
            sorter.add(i, j, counts)
            symmetry.add(i, j, counts)
            reads, whole = reads + counts.sum(), whole and bool((counts == counts.round()).all())
        if not reads:
            raise InputError(f"{path} holds no contacts")
        dtype = (np.int32 if reads < 2**31 else np.int64) if whole and reads < 2**53 else np.float64
        write(bins, track(_distinct(sorter.sorted(symmetry.holds), bins, path), "Sorting"))
    sizes = zoomed_out(sorted({bins.resolution, *found.coarser}), bins.chromsizes)
    for size in track(sizes[1:], "Summing coarser levels"):
        finer, level = max(own for own in levels if size % own == 0), Bins(bins.chromsizes, size)
        blocks = read_blocks([levels[finer]], level, 0, len(level), _PIXELS_AT_ONCE, verify=False)
        write(level, ((block.rows(), block.cols, block.counts[:, 0]) for block in blocks))
    with create_mcool(output) as mcool:
        for source in levels.values():
            with open_for_reading(source.path) as own:
                own.copy(source.group, mcool["resolutions"])
            source.path.unlink()


def _distinct(pixels: Iterable[Triplets], bins: Bins, path: Path) -> Iterator[Triplets]:
    """A pixel may be listed twice only if the whole map is mirrored."""
    for i, j, counts in pixels:
        for at in np.flatnonzero((i[1:] == i[:-1]) & (j[1:] == j[:-1]))[:1]:
            chroms, starts, _ = bins.locate(np.array([i[at], j[at]]))
            ends = (f"{bins.names[c]}:{start}" for c, start in zip(chroms, starts, strict=True))
            raise InputError(
                f"{path} lists the pixel of {' and '.join(ends)} twice; give each pair of bins "
                "once, or both triangles with equal counts"
            )
        yield i, j, counts
