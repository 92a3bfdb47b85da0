"""Fragments in HiGlass, which needs bins of one size: each goes to the bin of its midpoint."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.engine.progress import track
from coolerdiff.higlass.bed2ddb import BEDPE, write_bed2ddb
from coolerdiff.higlass.bigwig import write_bigwig
from coolerdiff.higlass.places import Place
from coolerdiff.higlass.viewconf import Viewconf, move_to
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.writer import create_mcool, write_level

Contacts = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Two fragments in either order, and the reads between them."""

_ZOOM_STEP = 4
_COARSEST_BINS = 1024


def map_bins(fragments: Fragments) -> Bins:
    """The finest bins of a map, which hold a fragment or a few."""
    sizes = dict(zip(fragments.chromosomes, fragments.chrom_lengths.tolist(), strict=True))
    return Bins(sizes, 5000 if np.median(fragments.length) > 1000 else 1250)


def write_map(path: Path, contacts: Iterable[Contacts], fragments: Fragments) -> None:
    levels = [finest := map_bins(fragments)]
    while len(levels[-1]) > _COARSEST_BINS and levels[-1].resolution < finest.lengths.max():
        levels.append(Bins(finest.chromsizes, levels[-1].resolution * _ZOOM_STEP))
    reads = _upper_triangle(contacts, fragments)
    # The bin of each row of the matrices in hand: first of fragments, then of the level before.
    chrom, position = fragments.chrom, fragments.middle.astype(np.int64) - 1
    with create_mcool(path) as file:
        for bins in track(levels, "Writing the map"):
            target = (bins.offsets[chrom] + position // bins.resolution).astype(np.int32)
            with write_level(file, bins, {"count": np.float32}) as level:
                for index, part in enumerate(reads):
                    part = sparse.coo_array(
                        (part.data, (target[part.row], target[part.col])), (len(bins),) * 2
                    )
                    reads[index] = part = part.tocsr().tocoo()  # Sorted, and duplicates summed.
                    level.add_pixels({"bin1_id": part.row, "bin2_id": part.col, "count": part.data})
            chrom, position, _ = bins.locate(np.arange(len(bins)))


def write_fragment_track(path: Path, values: np.ndarray, fragments: Fragments) -> None:
    """A bigWig of one value per fragment; NaN where there is none."""
    # Some digests let neighbouring fragments share the bases of the cutting site.
    starts = np.maximum(fragments.start - 1, np.append(0, fragments.end[:-1]))
    starts[fragments.offsets[:-1]] = np.maximum(fragments.start[fragments.offsets[:-1]] - 1, 0)
    sizes = map_bins(fragments).chromsizes
    write_bigwig(path, sizes, fragments.chrom, starts, fragments.end, values)


def on_pixels(pairs: pd.DataFrame, bins: Bins) -> pd.DataFrame:
    """BEDPE rows of single fragments, moved to the pixels that hold their reads."""
    moved = {}
    for side in "12":
        middle = (pairs[f"start{side}"] + pairs[f"end{side}"]) // 2
        moved[f"start{side}"] = start = middle // bins.resolution * bins.resolution
        length = pairs[f"chrom{side}"].map(bins.chromsizes).astype(np.int64)
        moved[f"end{side}"] = np.minimum(start + bins.resolution, length)
    return pairs.assign(**moved)


def write_outlines(path: Path, pairs: pd.DataFrame, importance: np.ndarray, bins: Bins) -> None:
    # HiGlass mirrors the map across the diagonal, but not the rectangles.
    mirrored = pairs.rename(columns=dict(zip(BEDPE, BEDPE[3:] + BEDPE[:3], strict=True)))
    outlines = pd.concat([pairs, mirrored], ignore_index=True)
    write_bed2ddb(path, bins.chromsizes, outlines, np.tile(importance, 2))


def open_at_first(viewconf: Viewconf, places: Sequence[Place], bins: Bins) -> None:
    """At the first place in cis, if there is one: around a trans pair there is little to see."""
    whole, lengths = [0, int(bins.lengths.sum())], set(bins.lengths.tolist())
    places = [own for own in places if own.bounds[1] - own.bounds[0] in lengths] or places
    move_to(viewconf, *(places[0].window(bins.resolution) if places else (whole, whole)))


def _upper_triangle(contacts: Iterable[Contacts], fragments: Fragments) -> list[sparse.coo_array]:
    """The reads between fragments, in slabs of whole chromosomes."""
    slab_of = (fragments.offsets[fragments.chrom] * 32 // len(fragments)).astype(np.int8)
    slabs: dict[int, list[list[np.ndarray]]] = {}
    for first, second, count in contacts:
        low, high, count = np.minimum(first, second), np.maximum(first, second), count.astype("f4")
        slab = slab_of[low]
        order = np.argsort(slab, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(slab[order])) + 1):
            if len(rows):
                slabs.setdefault(slab[rows[0]], []).append([low[rows], high[rows], count[rows]])
    matrices = []
    for key in sorted(slabs):
        low, high, count = (np.concatenate(column) for column in zip(*slabs.pop(key), strict=True))
        matrices.append(sparse.coo_array((count, (low, high)), (len(fragments),) * 2))
    return matrices
