"""Putting ``diff.mcool`` together from the packed pixels, and reading its raw counts again."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from coolerdiff.analyses.pixels.calls import (
    BY_BIN,
    PACKED,
    diff_dtypes,
    net_change,
    no_sums,
    trans_pixels,
)
from coolerdiff.analyses.question import Question
from coolerdiff.io.cool.chunks import CHUNK, read_range
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.io.cool.writer import create_mcool, write_level
from coolerdiff.measure.pixels import Selected
from coolerdiff.normalization.model import Model
from coolerdiff.plan.shards import Shard
from coolerdiff.result.files import File


def assemble_diff(questions: list[Question]) -> None:
    """From one contrast's question at each resolution."""
    context, contrast = questions[0].context, questions[0].contrast
    scratch = context.scratch
    metadata = {
        "count": f"log2 {contrast.term.kind}" if contrast.term else "log2(test / reference)",
        "reference": contrast.reference.name,
        "test": contrast.test.name,
    }
    attrs = {"divisive_weights": False, "ignore_diags": context.settings.ignore_diags}
    blanks = _bin_columns(Model.blank(0, 1, len(context.names)), no_sums(contrast, 1), questions[0])
    with scratch.writing(questions[0].path(File.DIFF)) as path, create_mcool(path) as file:
        for question in questions:
            zoom, dtypes = question.zoom, diff_dtypes(question)
            mapped = zoom.resolution in context.resolutions
            if not mapped and trans_pixels(zoom.shards[0], question) is None:
                continue
            with write_level(file, zoom.bins, dtypes, zoom.assembly, metadata) as out:
                if not mapped:
                    for trans in filter(None, (trans_pixels(s, question) for s in zoom.shards)):
                        out.add_pixels(trans.stored(dtypes))
                    weight = np.where(question.model().testable, 1.0, np.nan)
                    out.add_bin_column("weight", weight, attrs)
                    continue
                out.add_segment(scratch.path(PACKED.of(question)))
                parts = [
                    _bin_columns(model, scratch.load(BY_BIN.of(contrast, shard)), question)
                    for shard, model in zip(zoom.shards, zoom.models(scratch), strict=True)
                ]
                for name, blank in blanks.items():
                    values = zoom.by_bin((part[name] for part in parts), blank)
                    out.add_bin_column(name, values, attrs if name == "weight" else None)


def tested_pixels(diff: Path, shard: Shard, names: Sequence[str]) -> Iterator[Selected]:
    """The cis pixels of a shard's rows, from the ``diff.mcool`` of an earlier result."""
    bins, step = shard.bins, 2 * CHUNK
    with open_for_reading(diff) as file:
        group = file[f"resolutions/{shard.resolution}"]
        first, stop = (int(group["indexes/bin1_offset"][row]) for row in shard.filled)
        columns = [group["pixels"][n] for n in ("bin1_id", "bin2_id", *(f"raw_{x}" for x in names))]
        for at in range(first - first % step, stop, step):
            bin1, bin2, *raw = (
                read_range(x, max(at, first), min(at + step, stop)) for x in columns
            )
            pixels = Selected(bin1.astype(np.int32), bin2.astype(np.int32), np.column_stack(raw))
            yield pixels[bin2 < bins.offsets[bins.chrom_of(bin1) + 1]]


def _bin_columns(model: Model, by_bin: np.ndarray, question: Question) -> dict[str, np.ndarray]:
    return {
        **model.bin_columns(question.context.names),
        "net_change": net_change(by_bin).astype(np.float32),
        "n_calls": by_bin[-1].astype(np.int32),
        "log2_factor_ratio": model.factor_ratio(question.contrast).astype(np.float32),
    }
