"""Reading a ``chicagoData`` object from an .Rds or .RDa file."""

import bz2
import json
import lzma
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from isal import igzip

from coolerdiff.chicago.auditing.table import SCHEMA
from coolerdiff.chicago.settings import SETTING_NAMES
from coolerdiff.errors import InputError

SUFFIXES = (".rds", ".rda", ".rdata")
# Some 13 million rows, which take 6 GB to load.
MAX_FILE_BYTES, MAX_EXPANDED_BYTES = 700_000_000, 2_000_000_000
_OPENERS: dict[bytes, Callable] = {b"\x1f\x8b": igzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}


@dataclass(frozen=True)
class RObject:
    table: pa.Table
    settings: dict[str, Any]
    dispersion: float | None


def read_r_object(path: Path) -> RObject:
    import rdata

    try:
        _refuse_large(path)
        constructors = {**rdata.conversion.DEFAULT_CLASS_MAP, "factor": _factor, "ordered": _factor}
        with warnings.catch_warnings(action="ignore"):  # Of the classes that it does not know.
            content = rdata.read_rds(path, constructor_dict=constructors)
    except (InputError, MemoryError, FileNotFoundError, PermissionError):
        raise
    except Exception as error:  # The parser reports damage through many types, even assertions.
        raise InputError(f"{path} is truncated, or is not an R data file ({error})") from None
    objects = content.values() if isinstance(content, Mapping) else [content]
    found = [item for item in objects if isinstance(getattr(item, "x", item), pd.DataFrame)]
    found = [item for item in found if hasattr(item, "params")] or found
    if len(found) != 1:
        raise InputError(f"{path} holds {len(found)} chicagoData objects; save one with saveRDS")
    frame = getattr(found[0], "x", found[0]).rename(columns=str)
    table = pa.table({name: pa.array(frame[name]) for name in SCHEMA.names if name in frame})
    settings, params = (_scalars(getattr(found[0], slot, {})) for slot in ("settings", "params"))
    known = {name: value for name, value in settings.items() if name.lower() in SETTING_NAMES}
    return RObject(table, known, params.get("dispersion"))


def _refuse_large(path: Path) -> None:
    large = path.stat().st_size > MAX_FILE_BYTES
    with path.open("rb") as file:
        opener = _OPENERS.get(file.read(2))
    if opener and not large:
        with opener(path) as file:
            size = 0
            while size <= MAX_EXPANDED_BYTES and (piece := file.read(1 << 22)):
                size += len(piece)
        large = size > MAX_EXPANDED_BYTES
    if large:
        name, table = json.dumps(str(path)), json.dumps(f"{path.with_suffix('')}.tsv.gz")
        load = f"readRDS({name})" if path.suffix.lower() == ".rds" else f"get(load({name}))"
        raise InputError(
            f"{path} is too large to load; export its table in R, and audit that: "
            f'data.table::fwrite({load}@x, {table}, sep = "\\t", na = "NA", quote = FALSE)'
        )


def _factor(codes: np.ndarray, attributes: Mapping[str, Any]) -> pd.Categorical:
    """rdata's own conversion looks up each row in Python."""
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, attributes["levels"].tolist())


def _scalars(values: Any) -> dict[str, Any]:
    """The single values of an R list, without those that are NA."""
    arrays = values.items() if isinstance(values, Mapping) else ()
    single = {str(k): v.tolist()[0] for k, v in arrays if isinstance(v, np.ndarray) and v.size == 1}
    return {name: value for name, value in single.items() if not pd.isna(value)}
