"""Recognizing the contact formats that ``convert`` takes."""

import re
import shlex
from pathlib import Path

from coolerdiff.errors import InputError
from coolerdiff.io.text.cells import whole_number
from coolerdiff.io.text.reader import Dialect, Fields, find_layout

FORMATS = "a .hic file, a HiC-Pro matrix, or sparse text with 3, 4 or 7 columns"
POSITIONS = {3: (0, 1), 4: (1, 2), 7: (1, 2, 4, 5)}
"""Where the coordinates are, by the number of columns. The count comes last."""


def is_hic(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"HIC\0"


def text_layout(path: Path) -> tuple[Dialect, int]:
    """The layout of sparse text, and its number of columns."""
    layout = find_layout(path, FORMATS, is_row=_is_row)
    return layout, len(layout.first)


def hicpro_bins(path: Path) -> Path | None:
    """The BED file of bins that HiC-Pro writes beside a matrix."""
    stem = path.name.removesuffix(".gz")
    if not stem.endswith(".matrix"):
        return None
    stem = stem.removesuffix(".matrix")
    names = (f"{stem}{tail}.bed{gz}" for tail in ("_abs", "") for gz in ("", ".gz"))
    return next((path.with_name(name) for name in names if path.with_name(name).exists()), None)


def convert_command(path: Path) -> str | None:
    """The command that makes a cooler of ``path``, if it looks like a format that we take."""
    more = []
    if not is_hic(path):
        try:
            width = text_layout(path)[1]
        except InputError:
            return None
        if width == 3 and not hicpro_bins(path):
            named = re.search(r"chr[0-9A-Z]+", path.name)
            more = ["--chrom", named[0] if named else "CHROMOSOME"]
            more = ["--bins", "BINS.bed"] if ".matrix" in path.name else more
    output = Path(path.name.removesuffix(".gz")).with_suffix(".mcool")
    if output == Path(path.name):
        output = output.with_suffix(".converted.mcool")
    return shlex.join(["coolerdiff", "convert", str(path), *more, "-o", str(output)])


def _is_row(fields: Fields) -> bool:
    if len(fields) not in POSITIONS or any(
        whole_number(fields[k]) is None for k in POSITIONS[len(fields)]
    ):
        return False
    try:
        float(fields[-1])
    except ValueError:
        return False
    return True
