"""From what the user asks for to the rows of the figure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.colors import is_color_like
from matplotlib.figure import Figure

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import Chromosomes
from coolerdiff.io.text.files import TableLike
from coolerdiff.io.text.intervals import parse_range, read_features, read_intervals
from coolerdiff.io.text.named import Named, named_files, stem
from coolerdiff.present import marks
from coolerdiff.present.canvas import open_result
from coolerdiff.present.figures.maps import called_boxes, map_panels, panel_names, two_of, window_of
from coolerdiff.present.heatmap import Window
from coolerdiff.present.locus import contacts
from coolerdiff.present.locus import tracks as along
from coolerdiff.present.locus.genes import find_gene, gene_row, genes_of
from coolerdiff.present.locus.stack import Row, stacked
from coolerdiff.present.style import INK, drawing, level_colours
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import shown_sides, sides_named
from coolerdiff.result.record import ROLES, Side
from coolerdiff.result.wording import some
from coolerdiff.units import parse_bp

# Around a gene, so many bins are shown on either side.
_FLANK_BINS = 75


def locus(
    result: PathLike,
    *,
    region: str | None = None,
    gene: str | None = None,
    show: Sequence[str] | str = (),
    levels: Sequence[str] | str = (),
    viewpoint: str | None = None,
    tracks: Named = (),
    peaks: Named = (),
    arcs: Named = (),
    genes: TableLike | None = None,
    colors: Mapping[str, str] | Sequence[str] = (),
    max_dist: int | str | None = None,
    resolution: int | str | None = None,
    limit: float | None = None,
    cmap: str | None = None,
    outline: bool = True,
) -> Figure:
    """The maps as triangles, above the loops, compartments, insulation, your tracks and the genes.

    Parameters
    ----------
    result, resolution, limit, cmap, outline
        As for :func:`map`.
    region
        A range such as ``"chr5:10M-14M"``. By default, around the gene or the strongest region.
    gene
        A symbol or an id. The gene is marked, and its promoter is the default viewpoint.
    show
        The maps, from the top down, as for :func:`map`. By default, each level's and the change.
    levels
        The levels to draw; by default all, up to eight.
    viewpoint
        A gene or a position, such as ``"chr5:12.3M"``, whose contacts are drawn as a virtual 4C.
    tracks, peaks, arcs
        bigWig, BED and BEDPE files. Each is a path, or has a name: ``"CTCF=wt.bw,ko.bw"`` or
        ``{"CTCF": ["wt.bw", "ko.bw"]}``. The bigWigs of one name share their scale.
    genes
        An annotation, if the result has none, or in place of its own.
    colors
        The colours of levels and files by name, such as ``{"wt": "grey", "CTCF": "#1b9e77"}``.
    max_dist
        The distance at which the triangles are cut off. By default, half of the range or less.

    Returns
    -------
    Figure

    Examples
    --------
    >>> figure = coolerdiff.plot.locus("out/", gene="SOX2", tracks="CTCF=wt.bw,ko.bw")
    >>> figure.savefig("locus.pdf")
    """
    folder = open_result(result)
    known, maps = genes_of(folder, genes), Chromosomes.from_record(folder.info)
    chosen = None if gene is None else find_gene(known, gene)
    window = _window(folder, region, chosen, resolution)
    given = [_by_name(own) for own in (tracks, peaks, arcs)]
    palette = _palette(folder, colors, [name for own in given for name in own])
    sides = [(own, palette[own["name"]]) for own in shown_sides(folder, levels)]

    def each(name: str, files: list[Any]) -> list[tuple[str, Any, str]]:
        """With titles and colours. As many files as there are sides are taken to be theirs."""
        if len(files) == len(sides) > 1:
            tails = [(f",\n{marks.label(own['name'])}", colour) for own, colour in sides]
        else:
            tails = [(f",\n{marks.label(stem(own))}" * (len(files) > 1), INK) for own in files]
        return [
            (marks.label(name) + tail, file, palette.get(name, colour))
            for file, (tail, colour) in zip(files, tails, strict=True)
        ]

    with drawing():
        options = levels, max_dist, limit, cmap, outline
        rows = list(_triangles(folder, window, panel_names(folder, show, levels), *options))
        if folder.findings("loops") and len(window.overlapping(loops := folder.loops())):
            rows.append(contacts.arcs("Loops", loops, window, None))
        for name, files in given[2].items():
            for title, file, _ in each(name, files):
                rows.append(contacts.arcs(title, _pairs(file, maps), window, palette.get(name)))
        if viewpoint is not None or (chosen and folder.maps and _holds(window, chosen)):
            place = _viewpoint(folder, window, known, viewpoint, chosen)
            rows.append(contacts.profile(folder, window, place, sides))
        rows += along.compartments(folder, window, [own for own, _ in sides])
        rows += along.insulation(folder, window, sides)
        for name, files in given[0].items():
            rows += along.signals(each(name, files), window, maps)
        for name, files in given[1].items():
            for title, file, colour in each(name, files):
                rows.append(along.peaks(title, read_intervals(file, maps), window, colour))
        if known is not None:
            rows.append(gene_row(known, window, chosen))
        return stacked(rows, window)


def _window(result: ResultFolder, region: str | None, gene: Any, size: int | str | None) -> Window:
    if region is None and gene is not None:
        # The finest bins that show more than the diagonal.
        reach = {x: result.level(x).get("enough_reads_to", 0) for x in result.resolutions}
        size = size or next((x for x in reach if reach[x] >= 10 * x), result.resolution)
        flank = max(_FLANK_BINS * parse_bp(size), (gene.end - gene.start) // 2)
        region = f"{gene.chrom}:{max(gene.start - flank, 0)}-{gene.end + flank}"
    elif region is None:
        around = window_of(result, None, None, size)
        start, *_, end = around.bp()
        margin = 2 * (around.columns[0] - around.rows[0]) * around.bins.resolution // 3
        region = f"{around.chrom}:{max(start - margin, 0)}-{end + margin}"
    return window_of(result, region, None, size)


def _triangles(
    result: ResultFolder,
    window: Window,
    names: list[str],
    levels: Sequence[str] | str,
    max_dist: int | str | None,
    limit: float | None,
    cmap: str | None,
    outline: bool,
) -> Iterator[Row]:
    (start, end), size = window.bp()[:2], window.bins.resolution
    drawn = [x for name in names for x in (two_of(result, levels) if name == "both" else [name])]
    hanging = [k > 0 for name in names for k in range(1 + (name == "both"))]
    usual = (end - start) // max(2, (len(drawn) + 1) // 2)
    reach = min(parse_bp(max_dist) if max_dist else usual, end - start)
    wide = window.band(reach // size + 4)
    boxes = called_boxes(result, wide) if outline else None
    panels = map_panels(result, wide, drawn, [], limit, cmap)
    for name, panel, own in zip(drawn, panels, hanging, strict=True):
        marked = boxes if name == "log2fc" else None
        yield contacts.triangle(panel, wide, reach, end - start, marked, own)


def _holds(window: Window, gene: Any) -> bool:
    return gene.chrom == window.chrom and window.bp()[0] <= gene.tss < window.bp()[1]


def _viewpoint(
    result: ResultFolder, window: Window, genes: pd.DataFrame | None, text: str | None, gene: Any
) -> tuple[str, int]:
    """Its name and its position."""
    if text is not None and ":" in text:
        ranged = "-" in text.rpartition(":")[2]
        chrom, start, end = parse_range(text + "-" * (not ranged), result.chromsizes)
        at = (start + end) // 2 if ranged else start
        gene = pd.Series({"gene": text, "chrom": chrom, "tss": at})
    elif text is not None:
        gene = find_gene(genes, text)
    if not _holds(window, gene):
        raise InputError(f"the viewpoint {text} lies outside the range that is drawn")
    return gene.gene, int(gene.tss)


def _by_name(files: Named) -> dict[str, list[TableLike]]:
    named: dict[str, list[TableLike]] = {}
    for name, own in named_files(files):
        named.setdefault(name, []).extend(own)
    return named


def _palette(
    result: ResultFolder, colours: Mapping[str, str] | Sequence[str], files: list[str]
) -> dict[str, str]:
    """The colour of each level, and of those ``files`` for which one is given."""
    sides: list[Side] = sides_named(result)
    palette = dict(zip((own["name"] for own in sides), level_colours(len(sides)), strict=True))
    if not isinstance(colours, Mapping):
        colours = {name: colour for name, _, colour in (own.rpartition("=") for own in colours)}
    for name, colour in colours.items():
        if name not in (*palette, *files, *ROLES) or not is_color_like(colour):
            raise InputError(
                f"--color takes NAME=COLOR, not {name}={colour}; the names are "
                f"{some([*palette, *files])}, and a colour is like grey or #1b9e77"
            )
        palette[name if name in files else sides_named(result, [name])[0]["name"]] = colour
    return palette


def _pairs(file: TableLike, maps: Chromosomes) -> pd.DataFrame:
    """A BEDPE with the maps' chromosome names, and with its ``change`` if it has one."""
    found, names = read_features(file, maps), dict(enumerate(maps.sizes))
    pairs = found.anchors.assign(**{k: found.anchors[k].map(names) for k in ("chrom1", "chrom2")})
    return pairs.join(found.table.filter(["change"]))
