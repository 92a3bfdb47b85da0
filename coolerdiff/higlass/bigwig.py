"""Writing bigWig files (Kent et al. 2010) from arrays.

pybigtools takes one Python tuple an interval, which is 20 times as slow, leaves out chromosomes
without data, and cannot write a track that has none.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from isal import isal_zlib

from coolerdiff.io.bigwig import BEDGRAPH, ITEMS, MAGIC, NODE, SECTION
from coolerdiff.io.bins import Bins

_HEADER = struct.Struct("<IHHQQQHHQQIQ")
_SUMMARY = struct.Struct("<Qdddd")
_CHROM_TREE = struct.Struct("<IIIIQQ")
_INDEX = struct.Struct("<IIQIIIIQII")
_CHROM_TREE_MAGIC, _INDEX_MAGIC = 0x78CA8C91, 0x2468ACE0
_VERSION = 4
_ITEM = ITEMS[BEDGRAPH]
_ZOOM_HEADER = struct.Struct("<I4xQQ")
_ZOOM_ITEM = np.dtype(
    [(name, "<u4") for name in ("rank", "start", "end", "covered")]
    + [(name, "<f4") for name in ("min", "max", "sum", "squares")]
)
_SECTION_ITEMS = 1024
# Each zoom level is so many times as coarse as the last. The format allows ten.
_ZOOM_STEP, _MOST_ZOOMS = 8, 10
_NODE_ITEMS = 256


def write_bigwig(
    path: Path,
    chromsizes: Mapping[str, int],
    chrom: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write one value an interval.

    Parameters
    ----------
    chrom
        Each interval's index in ``chromsizes``.
    start, end
        Intervals must not overlap, and must ascend within a chromosome.
    values
        Intervals whose value is not finite are left out.
    """
    names = [name.encode() for name in chromsizes]
    lengths = list(chromsizes.values())
    # Readers search the names by bisection, and the data by the names' ranks.
    by_name = sorted(range(len(names)), key=names.__getitem__)
    rows = np.flatnonzero(np.isfinite(values))
    ranks = np.argsort(by_name)[chrom[rows]]
    order = np.argsort(ranks, kind="stable")
    rows = rows[order]
    items = np.empty(len(rows), _ITEM)
    items["start"], items["end"], items["value"] = start[rows], end[rows], values[rows]

    levels = list(_zoom_levels(ranks[order], items))
    summary_at = _HEADER.size + len(levels) * _ZOOM_HEADER.size
    tree_at = summary_at + _SUMMARY.size
    tree = _chrom_tree([names[k] for k in by_name], [lengths[k] for k in by_name], tree_at)
    data_at = tree_at + len(tree)
    index_at, body = _indexed(ranks[order], items, data_at)
    zoom_headers = []
    for reduction, summaries in levels:
        at = data_at + len(body)
        own_index_at, own = _indexed(summaries["rank"], summaries, at)
        zoom_headers.append(_ZOOM_HEADER.pack(reduction, at, own_index_at))
        body += own
    largest = _SECTION_ITEMS * _ZOOM_ITEM.itemsize
    header = _HEADER.pack(
        MAGIC, _VERSION, len(levels), tree_at, data_at, index_at, 0, 0, 0, summary_at, largest, 0
    )
    with path.open("wb") as file:
        file.writelines([header, *zoom_headers, _summary(items), tree, body])
        file.write(struct.pack("<I", MAGIC))


def write_bin_track(path: Path, bins: Bins, values: np.ndarray) -> None:
    """Write one value, or NaN, for the genome's first ``bins``, or all."""
    known = np.flatnonzero(np.isfinite(values))
    write_bigwig(path, bins.chromsizes, *bins.locate(known), values[known])


def _summary(items: np.ndarray) -> bytes:
    widths, values = items["end"] - items["start"], items["value"].astype(float)
    low, high = (values.min(), values.max()) if len(items) else (0, 0)
    weighted = widths * values
    return _SUMMARY.pack(widths.sum(), low, high, weighted.sum(), (weighted * values).sum())


def _zoom_levels(ranks: np.ndarray, items: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each level's width in bp, and its summaries. IGV needs one even of an empty track."""
    widths, values = items["end"] - items["start"], items["value"].astype(float)
    columns = [ranks, items["start"], items["end"], widths, values, values]
    columns += [widths * values, widths * values**2]
    rules = [np.minimum, np.minimum, np.maximum, np.add, np.minimum, np.maximum, np.add, np.add]
    reduction = max(int(np.median(widths)), 1) if len(items) else 1
    for _ in range(_MOST_ZOOMS):
        reduction = min(reduction * _ZOOM_STEP, 2**31 - 1)
        cells = columns[0].astype(np.int64) << 32 | columns[1] // reduction
        firsts = np.flatnonzero(np.diff(cells, prepend=-1))
        columns = [rule.reduceat(own, firsts) for rule, own in zip(rules, columns, strict=True)]
        yield reduction, np.rec.fromarrays(columns, dtype=_ZOOM_ITEM)
        # A level of a few summaries a chromosome serves any wider view.
        if len(firsts) <= _ZOOM_STEP * len(np.unique(columns[0])):
            return


def _indexed(ranks: np.ndarray, items: np.ndarray, at: int) -> tuple[int, bytes]:
    """Where the index begins, and the bytes from ``at`` on: a count, sections, and their index.

    A section is a compressed run of items, or of summaries, on one chromosome.
    """
    firsts = np.flatnonzero(np.diff(ranks.astype(np.int64), prepend=-1))
    edges = np.union1d(firsts, [*range(0, len(items), _SECTION_ITEMS), len(items)]).astype(int)
    extents, sections, items = [], [], np.asarray(items)
    starts, ends, zoomed = items["start"], items["end"], items.dtype != _ITEM
    for first, stop in pairwise(edges.tolist()):
        rank, start, end = ranks[first], starts[first], ends[stop - 1]
        head = b"" if zoomed else SECTION.pack(rank, start, end, 0, 0, BEDGRAPH, 0, stop - first)
        extents.append(struct.pack("<IIII", rank, start, rank, end))
        sections.append(isal_zlib.compress(head + items[first:stop].tobytes(), 1))
    count = struct.pack("<I", len(items)) if zoomed else struct.pack("<Q", len(sections))
    offsets = np.cumsum([at + len(count), *map(len, sections)]).tolist()
    return offsets[-1], b"".join([count, *sections, _index(extents, offsets)])


def _chrom_tree(names: list[bytes], lengths: list[int], at: int) -> bytes:
    width = max(map(len, names))
    keys = [name.ljust(width, b"\0") for name in names]
    values = [struct.pack("<II", rank, length) for rank, length in enumerate(lengths)]
    head = _CHROM_TREE.pack(_CHROM_TREE_MAGIC, min(len(keys), _NODE_ITEMS), width, 8, len(keys), 0)
    return head + _tree(keys, values, lambda below: below[0], at + len(head))


def _index(extents: list[bytes], offsets: list[int]) -> bytes:
    def cover(below: Sequence[bytes]) -> bytes:
        return below[0][:8] + below[-1][8:]

    values = [struct.pack("<QQ", at, stop - at) for at, stop in pairwise(offsets)]
    whole = struct.unpack("<IIII", cover(extents)) if extents else (0, 0, 0, 0)
    head = _INDEX.pack(_INDEX_MAGIC, _NODE_ITEMS, len(extents), *whole, offsets[-1], 1, 0)
    return head + _tree(extents, values, cover, offsets[-1] + len(head))


def _tree(
    keys: list[bytes], values: list[bytes], merge: Callable[[Sequence[bytes]], bytes], at: int
) -> bytes:
    """The nodes of a search tree that starts at byte ``at``, root first.

    A leaf holds keys and values. Any other node holds each child's merged keys and its offset.
    """
    levels = [keys]
    while len(levels[0]) > _NODE_ITEMS:
        levels.insert(0, [merge(node) for node in _nodes(levels[0])])
    parts = []
    for depth, level in enumerate(levels, 1):
        is_leaf, payloads = depth == len(levels), values
        if not is_leaf:
            at += len(_nodes(level)) * NODE.size + len(level) * (len(keys[0]) + 8)
            child_item = len(keys[0]) + (len(values[0]) if depth + 1 == len(levels) else 8)
            child = NODE.size + _NODE_ITEMS * child_item
            payloads = [struct.pack("<Q", at + k * child) for k in range(len(level))]
        for node in _nodes([key + payload for key, payload in zip(level, payloads, strict=True)]):
            parts += [NODE.pack(is_leaf, len(node)), *node]
    return b"".join(parts)


def _nodes(items: list[bytes]) -> list[list[bytes]]:
    return [items[k : k + _NODE_ITEMS] for k in range(0, len(items), _NODE_ITEMS)] or [[]]
