"""Writing simulated or thinned maps, and the record of how they were made."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from coolerdiff._version import __version__
from coolerdiff.errors import InputError
from coolerdiff.evaluation.settings import FORMAT_VERSION
from coolerdiff.io.bins import Bins
from coolerdiff.io.hdf5 import open_for_writing
from coolerdiff.io.reader import read_blocks
from coolerdiff.io.source import find_sources
from coolerdiff.io.writer import Pixels, create_mcool, write_level

_READ_AT_ONCE = 1_000_000


def write_map(path: Path, bins: Bins, chunks: Iterable[Pixels]) -> Path:
    """An ``.mcool`` of one resolution, from sorted pixels. Zeros are dropped."""
    with create_mcool(path) as file, write_level(file, bins, {"count": np.int32}) as level:
        for pixels in chunks:
            counts = pixels["count"]
            if counts.max(initial=0) >= 2**31:
                raise InputError("a pixel would hold over 2 billion reads; ask for fewer")
            kept = slice(None) if counts.all() else counts > 0
            level.add_pixels({name: values[kept] for name, values in pixels.items()})
    return path


def add_levels(path: Path, resolutions: Sequence[int], scratch: Path) -> None:
    """Sum a map up to each of the sorted ``resolutions``, from the nearest level that fits."""
    for size in resolutions:
        source = [s for own, s in find_sources(path).items() if size % own == 0][-1]
        bins = Bins(source.bins.chromsizes, size)
        chunks = (
            {"bin1_id": block.rows(), "bin2_id": block.cols, "count": block.counts[:, 0]}
            for block in read_blocks([source], bins, 0, len(bins), _READ_AT_ONCE, verify=False)
        )
        # HDF5 cannot write to the file that is being read; copying a finished level costs little.
        part = write_map(scratch / "level.mcool", bins, chunks)
        with open_for_writing(path, "r+") as file, h5py.File(part, "r") as level:
            file.copy(level[f"resolutions/{size}"], file["resolutions"])


def write_run(folder: Path, kind: str, settings: Mapping[str, Any]) -> None:
    record = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "versions": {"coolerdiff": __version__, "numpy": np.__version__},
        "settings": settings,
    }
    (folder / "run.json").write_text(json.dumps(record, indent=1, default=_plain) + "\n")


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else getattr(value, "__name__", str(value))
