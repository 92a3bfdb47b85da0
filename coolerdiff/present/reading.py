"""Reading as much of a result as a figure needs, at a cost that does not grow with the result."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.io.cool.chunks import CHUNK, read_range
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.io.text.tables import load_table
from coolerdiff.result.calls import change_columns, with_change
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Side
from coolerdiff.result.tables import PIXELS

_TEXT_PIECES = 128


@dataclass(frozen=True)
class Budget:
    """How many stored chunks to open, pixels to keep from them, and bytes of calls to parse."""

    chunks: int
    pixels: int
    call_bytes: int


QUICK = Budget(chunks=24, pixels=200_000, call_bytes=8 << 20)
THOROUGH = Budget(chunks=256, pixels=2_000_000, call_bytes=256 << 20)


@dataclass(frozen=True)
class Scope:
    """One resolution of a result: all of it, or the pixels with both ends in ``region``."""

    result: ResultFolder
    resolution: int
    region: tuple[str, int, int] | None = None
    budget: Budget = THOROUGH

    @classmethod
    def of(cls, result: ResultFolder, region: str | None, resolution: int | str | None) -> "Scope":
        place = None if region is None else parse_range(region, result.chromsizes)
        return cls(result, result.bins(resolution).resolution, place)

    def extent(self) -> tuple[int, int]:
        bins = self.result.bins(self.resolution)
        return (0, len(bins)) if self.region is None else bins.extent(*self.region)

    def pixels(self, columns: Sequence[str]) -> dict[str, np.ndarray]:
        """Tested cis pixels, or an even sample of them. ``distance`` is in bins."""
        first, last = self.extent()
        parts: dict[str, list[np.ndarray]] = {n: [] for n in ("bin1_id", "bin2_id", *columns)}
        rng = np.random.default_rng(0)
        with self.result.open_diff(self.resolution) as group:
            offsets = group["indexes/bin1_offset"]
            runs = spread(int(offsets[first]), int(offsets[last]), CHUNK, self.budget.chunks)
            share = self.budget.pixels / max(sum(stop - start for start, stop in runs), 1)
            datasets = {name: group["pixels"][name] for name in parts}
            for start, stop in runs:
                bin2 = read_range(datasets["bin2_id"], start, stop)
                kept = np.flatnonzero((bin2 < last) & (rng.random(stop - start) < share))
                for name, data in datasets.items():
                    values = bin2 if name == "bin2_id" else read_range(data, start, stop)
                    parts[name].append(values[kept])
        pixels = {name: np.concatenate(values) for name, values in parts.items()}
        bins = self.result.bins(self.resolution)
        cis = bins.chrom_of(pixels["bin1_id"]) == bins.chrom_of(pixels["bin2_id"])
        pixels = {name: values[cis] for name, values in pixels.items()}
        return pixels | {"distance": pixels["bin2_id"] - pixels["bin1_id"]}

    def calls(self, *more: str) -> pd.DataFrame:
        """The calls, or an even sample of them. ``distance`` is in bins."""
        path = self.result.path_of(PIXELS, self.resolution)
        columns = list(
            dict.fromkeys(("chrom1", "start1", "start2", "pvalue", *change_columns(path), *more))
        )
        # A sample of the whole genome could miss a small region altogether.
        whole = self.region is not None or path.stat().st_size <= self.budget.call_bytes
        calls = load_table(path if whole else _some_lines(path, self.budget.call_bytes), columns)
        if self.region is not None:
            chrom, start, end = self.region
            inside = (calls["start1"] > start - self.resolution) & (calls["start2"] < end)
            calls = calls[inside & (calls["chrom1"] == chrom)]
        return with_change(calls).assign(
            distance=(calls["start2"] - calls["start1"]) // self.resolution
        )

    def trend_ratio(self, pair: Sequence[Side]) -> np.ndarray:
        """The removed log2(second / first), for each diagonal of each fitted region in turn."""
        sides = [[f"log2_{name}" for name in own["samples"]] for own in pair]
        path = self.result.path / File.TREND.at(self.resolution)
        table = load_table(path, [*sides[0], *sides[1]])
        reference, test = (table[names].to_numpy().mean(axis=1) for names in sides)
        return test - reference


def spread(start: int, stop: int, size: int, most: int) -> list[tuple[int, int]]:
    """``start:stop`` cut at multiples of ``size``: all pieces, or ``most`` that cover it evenly."""
    first, count = start // size, max(-(-stop // size) - start // size, 1)
    chosen = np.arange(count)
    if count > most:
        # A fixed stride could fall in step with chromosomes of similar length.
        edges = np.arange(most + 1) * count // most
        chosen = np.random.default_rng(0).integers(edges[:-1], edges[1:])
    return [(max(start, k * size), min(stop, (k + 1) * size)) for k in (first + chosen).tolist()]


def _some_lines(path: Path, n_bytes: int) -> io.BytesIO:
    """The header of a file, and the lines that begin in pieces from all over it."""
    with path.open("rb") as file:
        parts = [file.readline()]
        size = max(n_bytes // _TEXT_PIECES, 1)
        for start, stop in spread(file.tell(), path.stat().st_size, size, _TEXT_PIECES):
            file.seek(start - 1)
            file.readline()
            if file.tell() < stop:
                parts += [file.read(stop - 1 - file.tell()), file.readline()]
    return io.BytesIO(b"".join(parts))
