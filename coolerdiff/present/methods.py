"""``methods.md``: a paragraph for a paper that states what ran, and whom to cite for it."""

import re
from collections.abc import Iterator, Sequence

from coolerdiff.present import sentences
from coolerdiff.result import wording
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES, Record, side_name
from coolerdiff.result.tables import PIXELS, REGIONS, TABLES, Table
from coolerdiff.settings import Settings
from coolerdiff.units import format_bp

_WORKS = {
    "Abdennur and Mirny 2020": "Abdennur N, Mirny LA (2020). Cooler: scalable storage for Hi-C "
    "data and other genomically labeled arrays. Bioinformatics 36, 311-316.",
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. Journal of the Royal "
    "Statistical Society B 57, 289-300.",
    "Crane et al. 2015": "Crane E et al. (2015). Condensin-driven remodelling of X chromosome "
    "topology during dosage compensation. Nature 523, 240-244.",
    "Lieberman-Aiden et al. 2009": "Lieberman-Aiden E et al. (2009). Comprehensive mapping of "
    "long-range interactions reveals folding principles of the human genome. Science 326, 289-293.",
    "Lund et al. 2012": "Lund SP, Nettleton D, McCarthy DJ, Smyth GK (2012). Detecting "
    "differential expression in RNA-sequence data using quasi-likelihood with shrunken dispersion "
    "estimates. Statistical Applications in Genetics and Molecular Biology 11(5), article 8.",
    "Stansfield et al. 2018": "Stansfield JC, Cresswell KG, Vladimirov VI, Dozmorov MG (2018). "
    "HiCcompare: an R-package for joint normalization and comparison of HI-C datasets. BMC "
    "Bioinformatics 19, 279.",
}
_LOESS = "a local regression of their difference on distance (after Stansfield et al. 2018)"
_NORMALIZATIONS = {
    "joint": f"The samples were normalized jointly, by {_LOESS}, with a factor for each bin and "
    "for each segment of unequal coverage.",
    "distance": f"The samples were normalized jointly, by {_LOESS}.",
    "depth": "The samples were scaled to equal depth.",
    "given": "Each sample was divided by a given size factor.",
    "none": "The samples were not normalized.",
}
_MARKUP = re.compile(r"[\\`*\[\]<>&$]|(?<![^\W_])_|_(?![^\W_])|~(?=~)")


def write_methods(result: ResultFolder) -> None:
    text = paragraph(result.info)
    works = [f"- {work}" for work in references(result.info, text)]
    lines = ["# Methods", "", _MARKUP.sub(r"\\\g<0>", text), "", "## References", "", *works, ""]
    (result.path / File.METHODS).write_text("\n".join(lines), "utf-8", "replace")


def paragraph(record: Record) -> str:
    settings = record["settings"]
    if settings["method"] != "count":
        return " ".join([*_samples(record), _published(record)])
    parts = [*_samples(record), _NORMALIZATIONS[settings["normalize"]], *_limits(record)]
    tables = [own for own in TABLES.values() if _was_tested(record, own)]
    tables.sort(key=lambda own: (own is not PIXELS, own is not REGIONS))
    parts += [_structure(record, own) for own in tables if own.paper]
    return " ".join([*parts, *_tests(record, tables)])


def references(record: Record, text: str) -> list[str]:
    """coolerdiff, and the works that ``text`` cites."""
    own = f"The coolerdiff developers. coolerdiff, version {record['versions']['coolerdiff']}."
    return [own, *(work for name, work in _WORKS.items() if name in text)]


def _samples(record: Record) -> Iterator[str]:
    term = record.get("term")
    sides = term["levels"] if term else [record[role] for role in ROLES]
    groups = [side_name(side, in_full=True) for side in sides]
    yield (
        "Hi-C maps in the cooler format (Abdennur and Mirny 2020) were compared with coolerdiff "
        f"{record['versions']['coolerdiff']}."
    )
    if term:
        asked = wording.title(record).replace("Slope", "A slope").replace("Inter", "An inter", 1)
        yield f"The levels were {_and(groups)}. {asked} was tested."
    else:
        yield f"The reference was {groups[0]}; the test was {groups[1]}."
    if design := record["design"]:
        yield f"The design was {design}."
    if others := record.get("not_compared"):
        yield f"{_and(others)} took part in the normalization, but in neither side."


def _limits(record: Record) -> Iterator[str]:
    settings = record["settings"]
    if settings["view"] is not None:
        yield "Only chosen regions of the genome were analysed."
    if settings["blacklist"] is not None:
        yield "Bins in a blacklist were masked."
    far = f", and contacts beyond {format_bp(far)}," if (far := settings["max_dist"]) else ""
    if (n := settings["ignore_diags"]) or far:
        near = "main diagonal" if n == 1 else f"first {n} diagonals"
        yield f"The {near}{far} {'was' if n == 1 and not far else 'were'} not tested."


def _was_tested(record: Record, table: Table) -> bool:
    """Whether it has a row with a test."""
    if table.by_resolution:
        zooms = record["resolutions"].values()
        if table in (PIXELS, REGIONS):
            return any(own["tested"] for own in zooms)
        return any(sum(table.counted(own).values()) for own in zooms)
    own = sentences.found(record, table)
    return bool(own and (sum(table.counted(own).values()) or own.get("rows") or own.get("changed")))


def _structure(record: Record, table: Table) -> str:
    sizes = _and([format_bp(int(size)) for size in record["resolutions"]])
    own = sentences.found(record, table) | {
        "sizes": sizes,
        "reads": record["settings"]["min_count"],
    }
    text = sentences.filled(table.paper, own, record)
    least = record["assumed"].get(table.least, {}).get("size", 0)
    if table is REGIONS and not record["replicated"]:
        least = 0
    asked = Settings(min_lfc=record["settings"]["min_lfc"]).limit(table) if table.effect else 0
    if limit := max(least, asked or 0):
        return f"{text}, against a least change of {limit:g} (log2)."
    return f"{text}."


def _tests(record: Record, tables: Sequence[Table]) -> Iterator[str]:
    kinds = {own.by_resolution or own.owner == "trans" for own in tables}
    counts, scores = True in kinds, False in kinds
    if record["replicated"]:
        if counts:
            yield (
                "Counts were tested by a negative binomial model with a quasi-likelihood F test "
                "(Lund et al. 2012)."
            )
        if scores:
            yield "Scores were tested by a linear model, with variances moderated across rows."
    elif tables:
        rho = record["settings"]["dispersion"]
        yield (
            "There were no replicates, so the tests allowed for counting noise and for an assumed "
            "variation between libraries"
            + f" (a dispersion of {rho} for counts)" * (rho is not None)
            + ", but not for differences between cultures or donors."
        )
    if tables:
        yield (
            f"Changes were called at a false discovery rate of {record['settings']['fdr']:g} "
            "within each table (Benjamini and Hochberg 1995)."
        )


def _published(record: Record) -> str:
    settings, sizes = record["settings"], _and([format_bp(int(x)) for x in record["resolutions"]])
    span = f"a span of {own:g}" if (own := settings["span"]) else "generalized cross-validation"
    text = (
        f"At {sizes}, the log2 ratio of the two maps was normalized by loess on distance, with "
        f"{span} (Stansfield et al. 2018). "
    )
    if settings["method"] == "hicdiff":
        rule = wording.calling_rule(record).replace(" < ", " below ")
        return f"{text}Each pixel was ranked among those at its distance, as in HiCdiff. {rule}."
    return (
        f"{text}Pixels were tested by Z scores, as in HiCcompare, and called at a false discovery "
        f"rate of {settings['fdr']:g} within each distance (Benjamini and Hochberg 1995)."
    )


def _and(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
