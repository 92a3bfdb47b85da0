"""Recognizing the contact formats that ``convert`` takes."""

import re
import shlex
from pathlib import Path

from coolerdiff.errors import InputError
from coolerdiff.io.text.cells import whole_number
from coolerdiff.io.text.reader import Dialect, Fields, find_layout

FORMATS = "a .hic file, a HiC-Pro matrix, a dense matrix, or sparse text with 3, 4, 5 or 7 columns"
FORMS: dict[int, tuple[tuple[int | None, int], ...]] = {
    3: ((None, 0), (None, 1)),
    4: ((0, 1), (0, 2)),
    5: ((0, 1), (2, 3)),
    7: ((0, 1), (3, 4)),
}
"""The columns of both ends' chromosome and position, by their number. The count comes last."""
MOST_LABELS = 3
"""A row of a dense matrix may begin with its chromosome, start and end."""
# Loose, so that a badly written number is refused with its line and its cause.
_NUMBER = re.compile(r"[-+]?\.?\d[\d.,]*(e[-+]?\d+)?|nan?", re.IGNORECASE)


def is_hic(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"HIC\0"


def text_layout(path: Path) -> Dialect:
    return find_layout(path, FORMATS, is_row=_is_row)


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
            width = len(text_layout(path).first)
        except InputError:
            return None
        if (width == 3 or width not in FORMS) and not hicpro_bins(path):
            named = re.search(r"chr[0-9A-Z]+", path.name)
            more = ["--chrom", named[0] if named else "CHROMOSOME"]
            more += [] if width in FORMS else ["-r", "BINSIZE"]
            more = ["--bins", "BINS.bed"] if ".matrix" in path.name and width == 3 else more
    output = Path(path.name.removesuffix(".gz")).with_suffix(".mcool")
    if output == Path(path.name):
        output = output.with_suffix(".converted.mcool")
    return shlex.join(["coolerdiff", "convert", str(path), *more, "-o", str(output)])


def _is_row(fields: Fields) -> bool:
    if len(fields) in FORMS:
        numbers = [fields[-1], *(fields[at] for _, at in FORMS[len(fields)])]
    else:
        numbers = fields[MOST_LABELS:] if len(fields) > max(FORMS) else [""]
    return all(_NUMBER.fullmatch(text) or whole_number(text) for text in numbers)
