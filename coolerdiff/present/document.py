"""``report.html``: the figures and tables of a comparison. Its words are in the template."""

import io
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.image import imsave

from coolerdiff.io.cool.chunks import read_range
from coolerdiff.io.text.tables import table_batches
from coolerdiff.present import charts, headline, marks, methods
from coolerdiff.present.changes import MD
from coolerdiff.present.heatmap import Heatmap, Window, change_map, contact_maps
from coolerdiff.present.page import TEMPLATES, data_uri, embed, panel, write_page
from coolerdiff.present.reading import QUICK, Scope
from coolerdiff.present.sections import LISTED, Chart, sections
from coolerdiff.present.similarity import MOST_LABELLED, Components, Similarity
from coolerdiff.present.sizes import power
from coolerdiff.present.style import drawing
from coolerdiff.present.summary import finding_lines
from coolerdiff.result import wording
from coolerdiff.result.calls import change_columns, with_change
from coolerdiff.result.design import sheet_notes
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import role_of, shown_sides
from coolerdiff.result.record import n_calls, side_name
from coolerdiff.result.tables import DIFFERS, PIXELS
from coolerdiff.units import format_bp

_PICTURED, _CANDIDATES = 5, 200
_MOST_CHROMOSOMES = 40


def write_document(result: ResultFolder) -> None:
    """Write the report of a result's leading resolution into its folder."""
    scope, zoom = Scope(result, result.resolution, budget=QUICK), result.level()
    best = result.strongest_regions(_CANDIDATES)
    best = best.assign(genes1=result.gene_names(best, "1"), genes2=result.gene_names(best, "2"))
    changes, similarity = MD.of(scope), Similarity.of(scope)
    scales = Components.at_each_scale(scope, similarity)
    with drawing():
        figures = _figures(changes, scales)
    write_page(
        result.path / File.REPORT,
        TEMPLATES / "report.html",
        result=result,
        run=result.info,
        zoom=zoom,
        resolution=result.resolution,
        figures=figures,
        drawn={"pixels": len(changes.distance), "calls": len(changes.calls)},
        middle_distance=changes.calls["distance"].median() * result.resolution,
        middle_fold=2 ** (changes.calls["log2fc"].abs().median() * result.slope_range),
        regions=list(best[:LISTED].itertuples()),
        pictures=_pictures(result, best),
        chromosomes=_chromosomes(result),
        changed=headline.what_changed(result.info),
        was_tested=headline.was_tested(result.info),
        findings=finding_lines(result.info),
        pixel_power=power(dict(zoom), PIXELS, result.info),
        brief=wording.abbreviations(result.samples),
        sheet_notes=[*sheet_notes(result.info), *result.info.get("input_notes", [])],
        wording=wording,
        methods=methods,
        sections=list(sections(result)),
        picture=_picture,
        similarity=similarity,
        scales=scales,
        colours={
            result.samples[k]: colour
            for _, colour, members in marks.sample_groups(result, result.samples)
            for k in members
        },
        n_calls=n_calls(zoom),
        effect_heading=wording.effect_heading(result.info, PIXELS),
        labelled=len(result.samples) <= MOST_LABELLED,
        skipped=_skipped(result),
        side=result.side_name,
        bp=format_bp,
        length=marks.length,
    )


def _figures(changes: MD, scales: list[Components]) -> dict[str, str]:
    result = changes.scope.result
    zoom, decay, dispersion = result.level(), result.decay(), result.dispersion()
    jobs: dict[str, Callable[..., None]] = {}
    if len(decay) and not result.findings("decay"):  # Else its own section shows more.
        jobs["decay"] = lambda ax: charts.draw_decay(ax, result, decay, "raw")
        jobs["relative"] = lambda ax: charts.draw_decay(ax, result, decay, "relative")
    if zoom["tested"]:
        if result.info["settings"]["normalize"] != "none":
            jobs["before"] = lambda ax: changes.draw(ax, "before")
        jobs["after"] = lambda ax: changes.draw(ax, "after")
        jobs["p_values"] = lambda ax: charts.draw_p_values(ax, zoom["p_histogram"])
    if len(changes.calls):
        jobs["distances"] = lambda ax: charts.draw_call_distances(
            ax, changes.calls, n_calls(zoom), result.resolution
        )
    if len(dispersion):
        jobs["dispersion"] = lambda ax: charts.draw_dispersion(ax, dispersion)
    jobs |= {f"components{k}": own.draw for k, own in enumerate(scales)}
    # Making an axis and its ticks costs as much as drawing on it, so all charts share one.
    figure, ax = panel()
    ax.xaxis.set_label_coords(0.5, -0.115)
    ax.yaxis.set_label_coords(-0.125, 0.5)
    figures = {}
    for name, draw in jobs.items():
        draw(ax)
        figures[name] = embed(figure, "svg")
        for mark in filter(None, [*ax.lines, *ax.collections, *ax.patches, *ax.texts, ax.legend_]):
            mark.remove()
    return figures


def _picture(chart: Chart) -> str:
    with drawing():
        figure, ax = panel(9.9, 2.6) if chart.wide else panel()
        chart.draw(ax)
        return embed(figure, "svg")


def _pictures(result: ResultFolder, best: pd.DataFrame) -> list[dict[str, Any]]:
    """Heatmaps of the strongest regions, less those that an earlier one shows already."""
    pictures: list[dict[str, Any]] = []
    sides = shown_sides(result)
    names = [role_of(result, own) or f"level {own['name']}" for own in sides]
    waiting = best.assign(rank=np.arange(1, len(best) + 1))
    while len(waiting) and len(pictures) < _PICTURED:
        region = next(waiting.itertuples())
        window = Window.around(result.bins(), region)
        waiting = waiting.drop(window.overlapping(waiting).index)
        drawn = contact_maps(result, window, sides) if result.maps else []
        maps: dict[str, Heatmap] = dict(zip(names, drawn, strict=False))
        maps["log2fc"] = change_map(result, window)
        pictures.append(
            {
                "region": region,
                "titles": list(map(side_name, sides)),
                "bounds": window.bp(),
                "limit": maps["log2fc"].norm.vmax,
                "images": {name: _image(heatmap) for name, heatmap in maps.items()},
            }
        )
    return pictures


def _image(heatmap: Heatmap) -> str:
    """One dot a pixel. The page enlarges and labels it, which costs nothing here."""
    buffer = io.BytesIO()
    imsave(buffer, heatmap.rgba(), format="png", origin="upper", pil_kwargs={"compress_level": 1})
    return data_uri(buffer.getvalue(), "png")


def _chromosomes(result: ResultFolder) -> list[dict[str, Any]]:
    """Tested pixels and calls by chromosome. If there are many, the last row sums the rest."""
    bins = result.bins()
    with result.open_diff() as group:
        offsets = read_range(group["indexes/bin1_offset"], 0, len(bins) + 1)
    table = pd.DataFrame({"name": bins.names, "tested": np.diff(offsets[bins.offsets])})
    if (trans := result.findings("trans")) and trans["resolution"] == bins.resolution:
        table["tested"] -= trans["by_chromosome"]  # These share the table with the cis pixels.
    table[words := [*PIXELS.words, DIFFERS]] = 0
    path = result.path_of(PIXELS)
    with table_batches(path, ("chrom1", *change_columns(path))) as calls:
        for batch in calls:
            rows = with_change(batch.to_pandas())
            chrom = pd.Index(bins.names).get_indexer(rows["chrom1"])
            for word in words:
                table[word] += np.bincount(chrom[rows["change"] == word], minlength=len(table))
    table = table[table["tested"] > 0]
    order = np.lexsort((-table["tested"], -table[words].sum(axis=1)))
    rows = table.iloc[np.sort(order[:_MOST_CHROMOSOMES])].to_dict("records")
    if len(rest := table.iloc[order[_MOST_CHROMOSOMES:]]):
        rows.append({"name": f"{len(rest):,} more", **rest.drop(columns="name").sum()})
    return rows


def _skipped(result: ResultFolder) -> list[tuple[int, str, list[str]]]:
    """The regions that were not fitted, by resolution and reason."""
    names: dict[tuple[int, str], list[str]] = {}
    for size in result.resolutions:
        for name, reason in result.info["resolutions"][str(size)]["skipped"].items():
            names.setdefault((size, reason), []).append(name)
    return [(*key, own) for key, own in names.items()]
