"""Data as a page holds it: deflated, which the browser undoes, and in base64."""

import base64
import json
import zlib
from typing import Any

import numpy as np


def packed(content: bytes) -> str:
    return base64.b64encode(zlib.compress(content, 6)).decode()


def packed_json(value: Any) -> str:
    return packed(json.dumps(value, separators=(",", ":"), allow_nan=False).encode())


def numbers(values: Any) -> list[float | None]:
    """To three digits, with None for NaN."""
    return [float(f"{x:.3g}") if np.isfinite(x) else None for x in np.asarray(values, float)]
