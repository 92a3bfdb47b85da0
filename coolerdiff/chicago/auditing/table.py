"""A full result table, read piece by piece: a genome's does not fit in memory.

Besides R's columns a reader may ask for ``key``, which names the pair, and ``span``, its unsigned
distance (NaN in trans).
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from coolerdiff.chicago.formats.table import parquet_writer
from coolerdiff.chicago.model.pairs import pair_keys
from coolerdiff.chicago.settings import MAX_FRAGMENT_ID
from coolerdiff.errors import InputError

SCHEMA = pa.schema(
    dict.fromkeys(("baitID", "otherEndID", "distSign", "N"), pa.int32())
    | {"isBait2bait": pa.bool_()}
    | dict.fromkeys(("tlb", "tblb"), pa.string())
    | dict.fromkeys(("refBinMean", "s_j", "s_i", "Tmean", "Bmean", "log.p", "score"), pa.float64())
)
COMPLETE = ("baitID", "otherEndID", "N", "isBait2bait", "tlb", "tblb", "s_j", "s_i")
_SOURCES = {"key": ("baitID", "otherEndID"), "span": ("distSign",)}
_GROUP_ROWS = 500_000


@dataclass(frozen=True)
class PairStore:
    """A Parquet file that is sorted by bait and other end, and has no empty row group."""

    path: Path

    @classmethod
    def store(cls, parts: Callable[[], Iterable[pa.Table]], path: Path, shown: Path) -> "PairStore":
        """Check a table from elsewhere, and write the columns that the audit needs to ``path``."""
        if not _write_sorted((_conform(part, shown) for part in parts()), path):
            whole = pa.concat_tables(_conform(part, shown) for part in parts())
            order = [("baitID", "ascending"), ("otherEndID", "ascending")]
            if not _write_sorted([whole.sort_by(order)], path):
                raise InputError(f"{shown} lists a pair of baitID and otherEndID twice")
        if not pq.read_metadata(path).num_rows:
            raise InputError(f"{shown} has no rows")
        return cls(path)

    @cached_property
    def largest_id(self) -> int:
        return max(int(rows.to_numpy().max()) for rows in self.chunks(*_SOURCES["key"]))

    def chunks(self, *columns: str) -> Iterator[pd.DataFrame]:
        stored = list(dict.fromkeys(c for name in columns for c in _SOURCES.get(name, [name])))
        try:
            with pq.ParquetFile(self.path, read_dictionary=["tlb", "tblb"]) as file:
                for group in range(file.num_row_groups):
                    part = file.read_row_group(group, stored, use_threads=False)
                    rows = part.to_pandas(split_blocks=True, use_threads=False)
                    if "key" in columns:
                        rows["key"] = pair_keys(*(rows[c].to_numpy() for c in _SOURCES["key"]))
                    if "span" in columns:
                        rows["span"] = rows["distSign"].astype(float).abs()
                    yield rows
        except (pa.ArrowInvalid, OSError) as error:
            raise InputError(f"{self.path} is missing, truncated or damaged: {error}") from None


def in_step(tables: Sequence[PairStore], *columns: str) -> Iterator[list[pd.DataFrame]]:
    """Pieces of all tables at once, which cover the same baits."""
    streams = [table.chunks("baitID", *columns) for table in tables]
    held = [next(stream) for stream in streams]
    reached = [rows["baitID"].iloc[-1] for rows in held]
    while (limit := min(reached)) < math.inf:
        cuts = [rows["baitID"].searchsorted(limit) for rows in held]
        yield [rows.iloc[:cut] for rows, cut in zip(held, cuts, strict=True)]
        for k, cut in enumerate(cuts):
            held[k] = held[k].iloc[cut:]
            if reached[k] == limit:
                more = next(streams[k], None)
                reached[k] = math.inf if more is None else more["baitID"].iloc[-1]
                held[k] = pd.concat([held[k], more])
    yield held


def _conform(part: pa.Table, shown: Path) -> pa.Table:
    if missing := [name for name in SCHEMA.names if name not in part.column_names]:
        raise InputError(f"{shown} is not a full CHiCAGO table: it lacks {', '.join(missing)}")
    try:
        part = part.select(SCHEMA.names).replace_schema_metadata().cast(SCHEMA)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise InputError(f"{shown} is not a full CHiCAGO table: {error}") from None
    for name in COMPLETE:
        if part[name].null_count:
            raise InputError(f"{shown} has rows without {name}")
    for name, low, high in (
        ("baitID", 0, MAX_FRAGMENT_ID),
        ("otherEndID", 0, MAX_FRAGMENT_ID),
        ("N", 1, math.inf),
        ("Tmean", 0, math.inf),
        ("score", 0, math.inf),
    ):
        for value in pc.min_max(part[name]).as_py().values():
            if value is not None and (value < low or value > high):
                raise InputError(f"{shown} has a {name} of {value:,}, outside {low} to {high:,}")
    return part


def _write_sorted(parts: Iterable[pa.Table], path: Path) -> bool:
    """False if the rows turn out not to be in order."""
    last = -1
    with parquet_writer(path, SCHEMA) as writer:
        for part in filter(len, parts):
            keys = pair_keys(*(part[name].to_numpy() for name in _SOURCES["key"]))
            if (np.diff(keys, prepend=last) <= 0).any():
                return False
            last = keys[-1]
            writer.write_table(part, _GROUP_ROWS)
    return True
