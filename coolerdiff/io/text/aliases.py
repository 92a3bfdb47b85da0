"""Reading the other names of chromosomes."""

import re

from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.reader import Fields, TableLike, column_key, read_table

# UCSC's older tables say in a third column who uses the name.
_NO_NAME = re.compile(r"(na|\.|-|((ucsc|ensembl|refseq|genbank|assembly|ncbi),?)+)?", re.IGNORECASE)
_NCBI_REPORT = ("sequencename", "genbankaccn", "refseqaccn", "ucscstylename")


def with_aliases(chromosomes: Chromosomes, source: TableLike | None) -> Chromosomes:
    """``chromosomes`` with the aliases of a table in which each row names one chromosome."""
    if source is None:
        return chromosomes

    def is_row(fields: Fields) -> bool:
        return len(fields) > 1 and bool(chromosomes.match(fields))

    def is_report(fields: Fields) -> bool:
        return set(_NCBI_REPORT) <= set(map(column_key, fields))

    first = next(iter(chromosomes.sizes))
    expected = f"rows of names for one chromosome each, with those of the maps ({first}, ...)"
    table = read_table(source, expected, is_header=is_report, is_row=is_row)
    cells = table.cells
    if is_report(header := table.header or []):
        cells = cells[[k for k, name in enumerate(header) if column_key(name) in _NCBI_REPORT]]
    groups = [[name for name in row if not _NO_NAME.fullmatch(name)] for row in cells.to_numpy()]
    wider = chromosomes.with_synonyms(groups)
    if not wider.aliases:
        raise InputError(f"{table.source} gives no other name to a chromosome of the maps")
    return wider
