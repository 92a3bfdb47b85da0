"""Writing the normalized maps: workers pack runs of rows, and one job a file puts them together."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from coolerdiff.block import pieces
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Group
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.io.cool.writer import ID_COLUMNS, Segment, create_mcool, write_level
from coolerdiff.io.text.tables import append_table
from coolerdiff.jit import kernel
from coolerdiff.normalization.balance import TOLERANCE
from coolerdiff.normalization.model import MODEL, Model
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Shard
from coolerdiff.result.files import File
from coolerdiff.stats.ratios import rounded
from coolerdiff.stats.trend import ARTEFACT_DIAGONALS

_PACKED = Key[bytes]("map")
# This leaves an error below 1 in 60,000. More digits would be noise, and would not compress.
_COUNT_BITS = 15


@dataclass(frozen=True)
class Depths:
    """Each sample's factor for pixels outside the fitted contigs, in cis and in trans."""

    cis: np.ndarray
    trans: np.ndarray

    @classmethod
    def of(cls, zoom: Zoom, context: Context) -> "Depths":
        def relative(reads: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
            if context.settings.normalize == "none" or not reads.all():
                return otherwise
            # The paper scales the second map to the first.
            return reads / (
                np.exp(np.log(reads).mean()) if not context.settings.published else reads[0]
            )

        if context.size_factors is not None:
            return cls(context.size_factors, context.size_factors)
        cis = relative(zoom.tally.cis, np.ones(len(context.names)))
        return cls(cis, relative(zoom.tally.trans, cis))


@dataclass(frozen=True)
class Run:
    """The rows ``first:stop`` of a shard, which begin at ``positions`` in the groups' maps."""

    shard: Shard
    first: int
    stop: int
    positions: list[int]
    size: int

    @property
    def key(self) -> str:
        return f"{self.shard.resolution}-{self.first}"


def _runs(zoom: Zoom) -> Iterator[Run]:
    origin = 0 * zoom.reports[0].tally.group_pixels
    for shard, report in zip(zoom.shards, zoom.reports, strict=True):
        for (first, before), (stop, after) in pairwise(
            [(shard.filled[0], 0 * origin), *report.marks]
        ):
            yield Run(shard, first, stop, (origin + before).tolist(), int(np.sum(after - before)))
        origin = origin + report.tally.group_pixels


def packing_jobs(zooms: list[Zoom], context: Context) -> list[Job]:
    """Write the trend tables, and pack the maps."""
    jobs = [zoom.job(Key("trend"), _write_trend, context) for zoom in zooms]
    for zoom in zooms if context.settings.maps else []:
        args = context, Depths.of(zoom, context), map_dtypes(zoom), range(len(context.maps))
        jobs += [
            Job(Key("pack").of(run), run.shard.label, pack_run, (run, *args), run.size)
            for run in _runs(zoom)
        ]
    return jobs


def map_jobs(zooms: list[Zoom], context: Context) -> list[Job]:
    key = Key[None]("assemble-map")
    return [
        Job(key.of(k), File.MAP.at(group.stem), assemble_map, (zooms, context, k), 1)
        for k, group in enumerate(context.maps if context.settings.maps else [])
    ]


def _write_trend(zoom: Zoom, context: Context) -> None:
    with context.scratch.opened(context.output() / File.TREND.at(zoom.resolution)) as file:
        for shard, report in zip(zoom.shards, zoom.reports, strict=True):
            model, contigs = (
                context.scratch.load(MODEL.of(shard)),
                [r["name"] for r in report.fitted],
            )
            table = model.trend_table(context.names, contigs, zoom.resolution)
            append_table(table, file, header=shard.first == 0, exact=True)


def map_dtypes(zoom: Zoom) -> dict[str, type]:
    return {"count": np.float32, "count_raw": zoom.tally.raw_dtype}


def pack_run(
    run: Run, context: Context, depths: Depths, dtypes: dict[str, type], groups: Iterable[int]
) -> None:
    """Pack the run's rows of these groups' maps."""
    scratch, shard = context.scratch, run.shard
    model = scratch.load(MODEL.of(shard))
    with ExitStack() as stack:
        writers = []
        for index in groups:
            group = context.maps[index]
            file = stack.enter_context(scratch.opened(_PACKED.of(index, run)))
            segment = Segment(file, run.positions[index], dtypes)
            stack.callback(segment.close)
            members = np.array(group.members)
            rest = float(depths.cis[members].sum()), float(depths.trans[members].sum())
            writers.append((segment, members, group_factor(model, group), rest))
        blocks = read_blocks(
            shard.sources, shard.bins, run.first, run.stop, context.chunksize, verify=False
        )
        for block in pieces(blocks):
            factors = model.block_factors(block)
            rows = np.arange(block.first, block.stop)
            chrom_ends = shard.bins.offsets[shard.bins.chrom_of(rows) + 1]
            ends = model.first, model.contig_stop[rows - model.first], chrom_ends
            for segment, members, in_weights, rest in writers:
                types = {**ID_COLUMNS, **dtypes}
                room: tuple = tuple(np.empty(len(block.cols) + 1, own) for own in types.values())
                n = _normalize(*block, factors, members, in_weights, ends, rest, room)
                columns = {name: own[:n] for name, own in zip(types, room, strict=True)}
                segment.add_pixels(columns | {"count": rounded(columns["count"], _COUNT_BITS)})


def assemble_map(zooms: list[Zoom], context: Context, index: int) -> None:
    group, scratch = context.maps[index], context.scratch
    metadata = {"samples": [context.names[k] for k in group.members]}
    with (
        scratch.writing(context.output() / File.MAP.at(group.stem)) as path,
        create_mcool(path) as file,
    ):
        for zoom in zooms:
            dtypes = map_dtypes(zoom)
            with write_level(file, zoom.bins, dtypes, zoom.assembly, metadata) as out:
                for run in _runs(zoom):
                    # Each run is deleted once it is copied, or the maps would need twice their
                    # space. If this job was cut short before, those runs are packed again.
                    if not (packed := scratch.path(_PACKED.of(index, run))).exists():
                        pack_run(run, context, Depths.of(zoom, context), dtypes, [index])
                    out.add_segment(packed)
                    packed.unlink(missing_ok=True)
                parts = (weights(model, group) for model in zoom.models(scratch))
                out.add_bin_column(
                    "weight", zoom.by_bin(parts, np.array(np.nan)), weight_attrs(zoom)
                )


def weights(model: Model, group: Group) -> np.ndarray:
    """The pooled balancing weights, less the group's own bin factors."""
    return model.weight / group_factor(model, group)


def weight_attrs(zoom: Zoom) -> dict[str, Any]:
    """The attributes of ``cooler balance``; cooltools reads some of them."""
    variance = max((contig["balance_variance"] for contig in zoom.fitted), default=0.0)
    return {
        "cis_only": True,
        "converged": variance < TOLERANCE,
        "divisive_weights": False,
        "ignore_diags": ARTEFACT_DIAGONALS,
        "mad_max": 0,
        "min_count": 0,
        "min_nnz": 0,
        "scale": 1.0,
        "tol": TOLERANCE,
        "var": variance,
    }


def group_factor(model: Model, group: Group) -> np.ndarray:
    """The part of the bin factors that a map keeps in its weights, and not in its counts."""
    return np.exp(np.log(model.bin_factors[:, list(group.members)], dtype=float).mean(axis=1))


@kernel
def _normalize(
    first: int,
    indptr: np.ndarray,
    cols: np.ndarray,
    counts: np.ndarray,
    factors: np.ndarray,
    members: np.ndarray,
    in_weights: np.ndarray,
    ends: tuple[int, np.ndarray, np.ndarray],
    rest: tuple[float, float],
    room: tuple[np.ndarray, ...],
) -> int:
    """The number of the group's non-empty pixels, whose columns it writes into ``room``.

    A pixel's value is its reads over the sum of the members' factors.
    """
    (origin, contig_ends, chrom_ends), (cis, trans) = ends, rest
    (bin1, bin2, values, raw), n = room, np.uint64(0)
    for r in range(len(indptr) - 1):
        i = first + r
        for p in range(np.uint64(indptr[r]), np.uint64(indptr[r + 1])):
            j, total, factor = cols[p], 0.0, 0.0
            for k in members:
                total += counts[p, np.uint32(k)]
                factor += factors[p, np.uint32(k)]
            if j < contig_ends[r]:
                value = total * in_weights[i - origin] * in_weights[np.uint64(j - origin)] / factor
            else:
                value = total / (cis if j < chrom_ends[r] else trans)
            # Always writing, and advancing only for a filled pixel, avoids a random branch.
            bin1[n], bin2[n], values[n], raw[n] = i, j, value, total
            n += np.uint64(total > 0)
    return int(n)
