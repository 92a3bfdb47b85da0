"""Writing JSON."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd


def write_json(content: Mapping[str, Any], path: Path, indent: int | None = 1) -> dict[str, Any]:
    """Write ``content``, and return it as a reader will get it."""
    record = _plain(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record, indent=indent, allow_nan=False) + "\n")
    return record


def _plain(value: Any) -> Any:
    """As JSON's own types, with null for a number that is undefined."""
    if type(value) is str:  # Most values are, where thousands of contigs are listed.
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping | pd.Series):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return f"a table of {len(value)} rows"
    return value if isinstance(value, str | int | None) else str(getattr(value, "uri", value))
