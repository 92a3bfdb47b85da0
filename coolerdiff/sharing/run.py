"""Choosing what goes into the page, and writing it."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff.engine.folder import PathLike, adopt_figure, staged_file
from coolerdiff.errors import InputError
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.present.canvas import open_result
from coolerdiff.present.locus.genes import find_gene, genes_of
from coolerdiff.present.methods import paragraph
from coolerdiff.present.page import write_page
from coolerdiff.present.summary import finding_lines
from coolerdiff.result import wording
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import ROLES
from coolerdiff.result.tables import UNCHANGED, Table
from coolerdiff.sharing.packing import packed_json
from coolerdiff.sharing.rows import packed_tables, ranked_tables
from coolerdiff.sharing.tiles import Atlas, Place, overview, tiles_around

_HERE = Path(__file__).parent
# Mail takes 25 MB, and makes an attachment a third larger.
_ROOM, _TABLE_ROOM = 18_000_000, 8_000_000
_LEADING, _MOST_PLACES = ("loci", "sites", "regions", "loops", "boundaries", "pixels"), 40


def share(
    result: PathLike,
    output: PathLike,
    *,
    region: Sequence[str] | str = (),
    gene: Sequence[str] | str = (),
    force: bool = False,
) -> Path:
    """Write one HTML file, under 20 MB, in which a colleague can search and browse a result.

    It has the rows of every table, and the maps and tracks around the leading changes.

    Parameters
    ----------
    result
        A result or its folder.
    output
        The file to write.
    region, gene
        Places whose maps must be in it: ranges such as ``"chr5:10M-12M"``, and genes.
    force
        Replace the file if it exists.

    Returns
    -------
    Path

    Examples
    --------
    >>> coolerdiff.share("out/", "result.html", gene=["SOX2", "MYC"])
    """
    folder = open_result(result)
    if Path(output).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{output} must end in .html, or no browser will open it")
    genes = genes_of(folder, None)
    places = {text: parse_range(text, folder.chromsizes) for text in _several(region)}
    if genes is None and gene:
        raise InputError(f"{result} has no genes; add them with retest --genes, or give --range")
    for own in (find_gene(genes, name) for name in _several(gene)):
        places[own.gene] = own.chrom, int(own.start), int(own.end)

    with staged_file(output, force=force) as stage:
        tables = list(ranked_tables(folder))
        data = {"genes": _packed_genes(folder, genes)}
        data["tables"] = packed_tables(folder, tables, _TABLE_ROOM)
        atlas, room = Atlas(folder), _ROOM - sum(map(len, data.values()))
        for name, place in places.items():
            if not atlas.add(tiles_around(folder, place)[0], room):
                raise InputError(
                    f"the maps up to {name} would make the file too large to mail; "
                    "name fewer or shorter places"
                )
        leading = (own for own in _leading(folder, tables) if _is_new(own[1], places))
        for k, (name, place) in enumerate(islice(leading, _MOST_PLACES)):
            if not atlas.add(tiles_around(folder, place)[0], room):
                break
            places[name] = place
            if k == 0:
                atlas.add(overview(folder), room // 2)
        if not places:
            atlas.add(overview(folder), room)
        for place in places.values():
            if not atlas.add([*chain(*tiles_around(folder, place))], room):
                break
        data["index"] = packed_json(_index(folder, atlas, places))
        _write(stage.path, folder, data)
    adopt_figure(output, folder.path)
    return Path(output)


def _several(texts: Sequence[str] | str) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _leading(
    result: ResultFolder, tables: list[tuple[Table, pd.DataFrame, int]]
) -> Iterator[tuple[str, Place]]:
    """The best changed rows in cis of several tables, which take turns, each with a name."""
    by_name, lists = {table.name: rows for table, rows, _ in tables}, []
    for name, rows in ((name, by_name[name][:200]) for name in _LEADING if name in by_name):
        rows = rows[~rows["change"].isin(UNCHANGED)] if "change" in rows else rows
        if "chrom" not in rows:
            rows = rows.assign(chrom=rows["chrom1"], start=rows["start1"], end=rows["end2"])
        names = rows["lead_gene"] if name == "loci" else result.gene_names(rows)
        lists.append(list(zip(names, rows["chrom"], rows["start"], rows["end"], strict=True)))
    for genes, chrom, start, end in filter(None, chain(*zip_longest(*lists))):
        yield f"{chrom}:{start:,}-{end:,} {genes}".strip(), (chrom, int(start), int(end))


def _is_new(place: Place, places: dict[str, Place]) -> bool:
    return not any(x == place[0] and a < place[2] and place[1] < b for x, a, b in places.values())


def _packed_genes(result: ResultFolder, genes: pd.DataFrame | None) -> str:
    columns = ["gene", "gene_id", "chrom", "start", "end", "strand"]
    if genes is None:
        return packed_json({name: [] for name in columns})
    chroms = pd.Index(list(result.chromsizes)).get_indexer(genes["chrom"])
    ids = genes["gene_id"].where(genes["gene_id"] != genes["gene"], "")
    return packed_json(genes.assign(chrom=chroms, gene_id=ids)[columns].to_dict("list"))


def _index(result: ResultFolder, atlas: Atlas, places: dict[str, Place]) -> dict[str, Any]:
    chroms = list(result.chromsizes)
    return atlas.described() | {
        "chroms": list(result.chromsizes.items()),
        "sides": [result.side_name(role) for role in ROLES],
        "places": [[name, chroms.index(x), start, end] for name, (x, start, end) in places.items()],
    }


def _write(path: Path, result: ResultFolder, data: dict[str, str]) -> None:
    """The notes on how the inputs were read are left out, since they name the sender's files."""
    record = result.info
    notes = [wording.meaning(record), wording.relative_to(record), wording.least_changes(record)]
    notes += [] if record["replicated"] else [wording.without_replicates(record)]
    write_page(
        path,
        _HERE / "share.html",
        heading=wording.title(record),
        notes=" ".join(filter(None, notes)),
        warnings=[*record.get("sample_warnings", []), *record.get("map_warnings", [])],
        findings=finding_lines(record),
        methods=paragraph(record) if "assumed" in record else "",
        data=data,
        scripts=[(_HERE / name).read_text("utf-8") for name in ("maps.js", "page.js")],
    )
