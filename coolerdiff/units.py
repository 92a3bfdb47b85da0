"""Lengths in base pairs, as people write them."""

import re
from decimal import Decimal

from coolerdiff.errors import InputError

_LENGTH = re.compile(
    r"(?P<number>(\d{1,3}(,\d{3})+|\d{1,18})(\.\d{1,18})?(e\+?\d{1,2})?) ?(?P<unit>[kmg]?)(bp?)?",
    re.ASCII | re.IGNORECASE,
)
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}


def parse_bp(length: object) -> int:
    """Read ``10000``, ``"10,000"``, ``"10kb"`` or ``"1.5M"``."""
    if match := _LENGTH.fullmatch(str(length).strip().replace("_", "")):
        value = Decimal(match["number"].replace(",", "")) * _UNITS[match["unit"].lower()]
        if value < 2**60 and value == int(value):
            return int(value)
    raise InputError(f"{str(length)!r} is not a length; write it like 10000, 10kb or 1.5Mb")


def format_bp(length: float) -> str:
    """Such as ``"10 kb"`` or ``"2.5 Mb"``."""
    unit, size = ("Mb", 10**6) if length >= 10**6 else ("kb", 1000) if length >= 1000 else ("bp", 1)
    return f"{length / size:.6g} {unit}"
