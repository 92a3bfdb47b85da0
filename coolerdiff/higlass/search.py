"""Reading what is typed into the search box, the address and the lists' filter."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import pandas as pd

from coolerdiff.errors import InputError
from coolerdiff.higlass.bed2ddb import BEDPE
from coolerdiff.higlass.places import Place, entries, places_of, position
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.result.wording import some
from coolerdiff.units import parse_bp

MAX_CHARACTERS, _MOST_CUTS = 1000, 20
_BETWEEN_ANCHORS = re.compile(r"\s*[&×]\s*|\s+x\s+|\s+")
_BARE_RANGE = re.compile(r"\d[^:-]*-\d[^:]*")
_ANCHOR = r"(\S.*?)\s+(\d[\d,]*)\s+(\d[\d,]*)"
# The first fields of a BED or BEDPE row. Whatever follows them is ignored.
_ROWS = [re.compile(r"\s+".join([_ANCHOR] * n) + r"(?:\s.*)?") for n in (2, 1)]
# A term of the filter may say which field it means. Some changes are several words.
_TERM = re.compile(
    r"(?:(change|gene|bait|id|name):)?((?:[AB]\s+to|more)\s+[AB]\b|\S+)", re.IGNORECASE
)
# Fewer bins than this would fill the map, so they are marked and shown with their surroundings.
_FEWEST_BINS = 8


@dataclass(frozen=True)
class Locus:
    """A range, which may run on into a later chromosome. ``note`` is for the user."""

    chrom: str
    start: int
    last_chrom: str
    end: int
    is_range: bool = True
    note: str = ""


@dataclass(frozen=True)
class Found:
    """Either ranges to show as they are, or a ``marked`` place to show with its surroundings."""

    place: Place
    marked: bool
    note: str


@dataclass(frozen=True)
class Search:
    """``names`` has the ``name``, ``chrom``, ``start`` and ``end`` of each ``named`` thing."""

    bins: Bins
    names: pd.DataFrame
    named: str

    def find(self, text: str, exact: bool = False, mark: bool = False) -> Found:
        """With ``exact`` even a narrow range is shown as it is; with ``mark`` none is."""
        if len(text := text.strip().replace("–", "-")) > MAX_CHARACTERS:
            raise InputError(f"That is longer than {MAX_CHARACTERS:,} characters.")
        x, y = self._anchors(text)
        note, sizes = " ".join(dict.fromkeys([x.note, y.note])).strip(), self.bins.chromsizes
        ends = [
            [position(sizes, own.chrom, own.start), position(sizes, own.last_chrom, own.end)]
            for own in (x, y)
        ]
        wide = min(end - start for start, end in ends) >= _FEWEST_BINS * self.bins.resolution
        spanning = x.chrom != x.last_chrom or y.chrom != y.last_chrom
        if spanning or (x.is_range and y.is_range and (exact or wide) and not mark):
            return Found(Place(text, "", 0, ends[0], ends[1], [0, 0]), False, note)
        row = pd.DataFrame([[x.chrom, x.start, x.end, y.chrom, y.start, y.end]], columns=BEDPE)
        return Found(places_of(entries(row, [text], [""]), self.bins)[0], True, note)

    def filter(self, rows: pd.DataFrame, text: str) -> pd.DataFrame:
        """The entries that fit each term: a range that they touch, their change, or a name."""
        text = text[:MAX_CHARACTERS].replace("–", "-").replace("×", " ")
        for field, word in _TERM.findall(text):
            try:
                chrom, start, end = parse_range("" if field else word, self.bins.chromsizes)
            except InputError:
                rows = rows[_fits(rows, field.casefold(), word)]
                continue
            first, second = (
                (rows[f"chrom{k}"] == chrom) & (rows[f"start{k}"] < end) & (rows[f"end{k}"] > start)
                for k in "12"
            )
            rows = rows[first | second]
        return rows

    def _anchors(self, text: str) -> tuple[Locus, Locus]:
        """Names may hold spaces and "&", so each way to cut the text in two is tried."""
        for pattern in _ROWS:
            if (row := pattern.fullmatch(text)) and ":" not in row[1]:
                fields = row.groups()
                ranges = ["{}:{}-{}".format(*own) for own in (fields[:3], fields[-3:])]
                return self._locus(ranges[0], True), self._locus(ranges[1], True)
        complaints = []
        for first, second in _cuts(text):
            try:
                return self._locus(first, False), self._locus(second, False)
            except InputError as error:
                complaints.append(str(error))
        raise InputError(complaints[-1] if len(complaints) == 2 else complaints[0])

    def _locus(self, text: str, is_row: bool) -> Locus:
        sizes = self.bins.chromsizes
        try:
            chrom, start, end = parse_range(text, sizes)
            return Locus(chrom, start, chrom, end, not is_row)
        except InputError as error:
            complaint = f"Cannot go to {text}: {error}."
        with suppress(InputError):
            chrom, at = self._point(text)
            return Locus(chrom, at, chrom, at + 1, False)
        for dash in islice(re.finditer("-", text), _MOST_CUTS):
            with suppress(InputError):
                first, last = self._point(text[: dash.start()]), self._point(text[dash.end() :])
                if position(sizes, *first) < position(sizes, *last):
                    return Locus(*first, *last)
        if ":" in text and not (self._keys == text.casefold()).any():
            raise InputError(complaint)
        return self._named(text)

    def _point(self, text: str) -> tuple[str, int]:
        name, _, at = text.rpartition(":")
        chrom, _, length = parse_range(name, self.bins.chromsizes)
        if parse_bp(at) > length:
            raise InputError(f"{chrom} has only {length:,} bp")
        return chrom, parse_bp(at)

    @cached_property
    def _keys(self) -> pd.Series:
        return self.names["name"].astype(str).str.casefold()

    def _named(self, text: str) -> Locus:
        rows = self.names[self._keys == text.casefold()]
        if rows.empty:
            raise InputError(self._unknown(text))
        places = [f"{row.chrom}:{row.start:,}-{row.end:,}" for row in rows.itertuples()]
        note = f"{text} is also at {some(places[1:])}." if len(rows) > 1 else ""
        chrom, start, end = rows.iloc[0][["chrom", "start", "end"]]
        return Locus(chrom, int(start), chrom, int(end), False, note)

    def _unknown(self, text: str) -> str:
        if not self.named:
            return f"There is no chromosome {text}. To search for genes, compare with --genes."
        like = self.names["name"][self._keys.str.startswith(text.casefold())].unique()
        hint = f" Some names begin that way: {some(list(like))}." if len(like) else ""
        return f"There is no {self.named} or chromosome {text}.{hint}"


def _fits(rows: pd.DataFrame, field: str, word: str) -> pd.Series:
    """A change and a number must fit whole. Of any other name, the beginning is enough."""
    phrase = "[ _]".join(map(re.escape, re.split(r"[\s_]+", word)))
    change = rows["change"].str.contains(rf"\b{phrase}\b", case=False)
    if field == "change" or (not field and change.any()):
        return change
    end = r"(?:$|[\s,;|])" if field or word.isdigit() else ""
    end = r"(?:-\d{3})?" + end  # A bait is named for a transcript, as SOX2-001.
    return rows["names"].str.contains(rf"(?:^|[\s,;|]){re.escape(word)}{end}", case=False)


def _cuts(text: str) -> Iterator[tuple[str, str]]:
    """The whole text as both anchors, and then its two parts at each gap."""
    yield text, text
    for gap in islice(_BETWEEN_ANCHORS.finditer(text), _MOST_CUTS):
        first, second = text[: gap.start()], text[gap.end() :]
        if ":" in first and _BARE_RANGE.fullmatch(second):
            second = f"{first.rpartition(':')[0]}:{second}"
        yield first, second
