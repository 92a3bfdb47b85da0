"""What ``coolerdiff view`` shows of a run: reads in fixed bins, calls, and the baits."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from coolerdiff.chicago.formats.exports import bedpe
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs
from coolerdiff.chicago.model.sample import FittedSample
from coolerdiff.engine.progress import track
from coolerdiff.higlass.axis import chrom_offsets
from coolerdiff.higlass.bed2ddb import BEDPE, write_bed2ddb
from coolerdiff.higlass.bigwig import write_bigwig
from coolerdiff.higlass.scene import Place, Scene
from coolerdiff.higlass.tracks import MAX_CALLS, MAX_PLACES
from coolerdiff.higlass.viewconf import move_to
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.writer import create_mcool, write_level

_LAYOUT = Path(__file__).with_name("templates") / "viewconf.json"
_ZOOM_STEP = 4
_COARSEST_BINS = 1024
_NAME_WIDTH = 24


def write_viewer(folder: Path, sample: FittedSample, calls: pd.DataFrame, title: str) -> None:
    fragments = sample.design.fragments
    sizes = dict(zip(fragments.chromosomes, fragments.chrom_lengths.tolist(), strict=True))
    resolution = 5000 if np.median(fragments.length) > 1000 else 1250
    tracks = folder / "tracks"
    tracks.mkdir()
    files = {
        "reads": folder / "reads.mcool",
        "calls": tracks / "calls.bed2ddb",
        "baits": tracks / "bait_factors.bw",
        "ends": tracks / "calls_per_fragment.bw",
    }
    _write_map(files["reads"], sample, Bins(sizes, resolution))

    strongest = bedpe(calls, fragments).nlargest(MAX_CALLS, "score")
    # HiGlass mirrors the map across the diagonal, but not the rectangles.
    mirrored = strongest.rename(columns=dict(zip(BEDPE, BEDPE[3:] + BEDPE[:3], strict=True)))
    outlines = pd.concat([strongest, mirrored], ignore_index=True)
    write_bed2ddb(files["calls"], sizes, outlines, outlines["score"].to_numpy())
    factors = np.full(len(fragments), np.nan)
    factors[fragments.baits] = sample.background.bait_factors
    ends = np.bincount(calls["other"], minlength=len(fragments))
    # Some digests let neighbouring fragments share the bases of the cutting site.
    starts = np.maximum(fragments.start - 1, np.append(0, fragments.end[:-1]))
    starts[fragments.offsets[:-1]] = np.maximum(fragments.start[fragments.offsets[:-1]] - 1, 0)
    for uid, values in (("baits", factors), ("ends", np.where(ends > 0, ends, np.nan))):
        write_bigwig(files[uid], sizes, fragments.chrom, starts, fragments.end, values)

    places = _places(strongest, sizes)
    viewconf = json.loads(_LAYOUT.read_text("utf-8"))
    whole = [0, sum(sizes.values())]
    move_to(viewconf, *(places[0].window(resolution) if places else (whole, whole)))
    caption = f"{len(calls):,} calls, outlined on the reads of all replicates."
    if len(strongest) == MAX_CALLS:
        caption += f" Only the strongest {MAX_CALLS:,} are shown."
    Scene(title, caption, viewconf, files, sizes, resolution, places).write(folder)


def _write_map(path: Path, sample: FittedSample, finest: Bins) -> None:
    """Each fragment's reads go to the bin of its midpoint, since HiGlass needs bins of one size."""
    fragments, levels = sample.design.fragments, [finest]
    while len(levels[-1]) > _COARSEST_BINS and levels[-1].resolution < finest.lengths.max():
        levels.append(Bins(finest.chromsizes, levels[-1].resolution * _ZOOM_STEP))
    reads = _upper_triangle([part.blocks for part in sample.replicates or [sample]], sample.design)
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


def _upper_triangle(
    replicates: Sequence[Sequence[Pairs]], design: Design
) -> list[sparse.coo_array]:
    """The reads between fragments, in slabs of whole chromosomes."""
    fragments = design.fragments
    slab_of = (fragments.offsets[fragments.chrom] * 32 // len(fragments)).astype(np.int8)
    slabs: dict[int, list[list[np.ndarray]]] = {}
    for blocks in replicates:
        for low, high, count in _undirected(blocks, design):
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


def _undirected(blocks: Sequence[Pairs], design: Design) -> Iterator[list[np.ndarray]]:
    """Each pair once. The reads of two baits are listed under both, unless a filter took one."""
    baits, retained = design.fragments.baits.astype(np.int32), np.zeros(len(design.fragments), bool)
    for pairs in blocks:
        retained[baits[pairs.bait]] = True
    for pairs in blocks:
        bait = baits[pairs.bait]
        first = (bait < pairs.other) | ~retained[pairs.other] | ~design.fits_length[bait]
        bait, other = bait[first], pairs.other[first]
        yield [np.minimum(bait, other), np.maximum(bait, other), pairs.count[first].astype("f4")]


def _places(calls: pd.DataFrame, sizes: dict[str, int]) -> list[Place]:
    """The strongest cis call of each of the strongest baits."""
    offsets = dict(zip(sizes, chrom_offsets(sizes).tolist(), strict=False))
    cis = calls[calls["chrom1"] == calls["chrom2"]].drop_duplicates(["chrom1", "start1"])
    places = []
    for row in cis.head(MAX_PLACES).itertuples():
        at, name = offsets[row.chrom1], row.bait_name
        y, x = sorted([[at + row.start1, at + row.end1], [at + row.start2, at + row.end2]])
        name = name if len(name) <= _NAME_WIDTH else name[: _NAME_WIDTH - 1] + "…"
        detail = f"score {row.score:.1f} · {row.count:,} reads · {(x[0] - y[0]) / 1e3:,.0f} kb"
        label = f"{name} ({row.chrom1}: {row.start1 / 1e6:.2f} Mb)"
        places.append(Place(label, detail, 0, x, y, [at, at + sizes[row.chrom1]]))
    return places
