"""The figures and the report of a pileup."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coolerdiff.experiment.samples import file_stems
from coolerdiff.present.figures.overall import draw_intervals
from coolerdiff.present.heatmap import CHANGE_COLOURS
from coolerdiff.present.overall import change_in_words
from coolerdiff.present.page import embed, write_page
from coolerdiff.present.style import PaperFigure, drawing, literal
from coolerdiff.result import wording
from coolerdiff.result.files import File
from coolerdiff.result.record import ROLES, side_name
from coolerdiff.sets.result import ENRICHMENT, SETS, Pileup
from coolerdiff.units import format_bp

_FIGURES = "figures"
# In inches: a map, the space between two, the margins, and the room for a colour bar.
_MAP, _GAP, _LEFT, _BELOW, _ABOVE, _BAR = 1.7, 0.22, 0.72, 0.32, 0.55, 0.85
_MOST_SAMPLES, _MOST_LEVELS, _ABREAST, _LONGEST_TITLE = 24, 8, 4, 22


def draw_set(piles: Pileup, name: str) -> Figure:
    """The mean map of each side or level, on one scale, and the last over the first on its own."""
    row, groups = piles.sets().set_index("set").loc[name], [piles.info[role] for role in ROLES]
    if 2 < len(levels := piles.info.get("term", {}).get("levels", [])) <= _MOST_LEVELS:
        groups = levels
    maps, width = piles.maps(name), _LEFT + len(groups) * (_MAP + _GAP) + _BAR
    figure = PaperFigure((width + _MAP + _BAR, _BELOW + _MAP + _ABOVE))
    means = [_log2(np.mean([maps[x] for x in own["samples"]], axis=0)) for own in groups]
    for k, group in enumerate(groups):
        ax = _heatmap(figure, _LEFT + k * (_MAP + _GAP), _BELOW, means[k], _limit(means), piles)
        ax.set_title(_title(side_name(group)), fontsize=9)
        each = row[[SETS.of_sample("enrichment", own) for own in group["samples"]]]
        _corner(ax, np.exp(np.log(each.to_numpy(float)).mean()))
        ax.tick_params(labelleft=not k)
    _bar(ax, "log2 observed / expected")
    change = means[-1] - means[0]
    ax = _heatmap(figure, width, _BELOW, change, _limit([change]), piles)
    ax.set_title("Change", fontsize=9)
    ax.tick_params(labelleft=False)
    _bar(ax, "log2 last / first" if len(groups) > 2 else "log2 test / reference")
    title = f"{wording.short(name, 40)}: {piles.counted(row['n'])}"
    title += f", q = {row['qvalue']:.2g}" if np.isfinite(row["qvalue"]) else ""
    figure.text(_LEFT / figure.get_figwidth(), 0.97, literal(title), va="top", weight="bold")
    return figure


def write_report(piles: Pileup) -> None:
    """``report.html``, and its figures as PDF."""
    table, folder = piles.sets(), piles.path / _FIGURES
    folder.mkdir()
    overview, *stems = file_stems(["sets", *table["set"]])
    shown = []
    with drawing():
        for row, stem in zip(table.to_dict("records"), stems, strict=True):
            if row["n"]:
                picture = _saved(draw_set(piles, row["set"]), folder / f"{stem}.pdf")
                maps = piles.maps(row["set"])
                each = embed(_draw_samples(maps, piles)) if 2 < len(maps) <= _MOST_SAMPLES else ""
                words = change_in_words(row, piles.info)
                shown.append({"name": row["set"], "maps": picture, "each": each, "words": words})
        figure = Figure((6, 0.9 + 0.28 * len(table)), layout="constrained")
        draw_intervals(figure.subplots(), table, table["set"], piles.info)
        intervals = _saved(figure, folder / f"{overview}.pdf")
    write_page(
        piles.path / File.REPORT,
        Path(__file__).with_name("templates") / "pileup.html",
        piles=piles,
        about=piles.info["pileup"],
        title=wording.title(piles.info),
        meaning=ENRICHMENT[piles.info["pileup"]["kind"]],
        rows=table.to_dict("records"),
        between=piles.between_sets().to_dict("records"),
        shown=shown,
        intervals=intervals,
        bp=format_bp,
        effect=wording.quantity(piles.info),
    )


def _saved(figure: Figure, path: Path) -> str:
    figure.savefig(path, metadata={"CreationDate": None})
    return embed(figure, "svg")


def _draw_samples(maps: Mapping[str, np.ndarray], piles: Pileup) -> Figure:
    logs, n_rows = list(map(_log2, maps.values())), -(-len(maps) // _ABREAST)
    step = _BELOW + _MAP + 0.3
    figure = Figure((_LEFT + _ABREAST * (_MAP + _GAP) + _BAR, n_rows * step))
    for k, name in enumerate(wording.abbreviations(list(maps)).values()):
        row, column = divmod(k, _ABREAST)
        place = _LEFT + column * (_MAP + _GAP), (n_rows - 1 - row) * step + _BELOW
        ax = _heatmap(figure, *place, logs[k], _limit(logs), piles)
        ax.set_title(_title(name), fontsize=9)
        ax.tick_params(labelleft=not column)
    _bar(ax, "log2 observed / expected")
    return figure


def _heatmap(
    figure: Figure, left: float, bottom: float, values: np.ndarray, limit: float, piles: Pileup
) -> Axes:
    width, height = figure.get_size_inches()
    ax = figure.add_axes((left / width, bottom / height, _MAP / width, _MAP / height))
    offsets = piles.offsets
    edge = offsets[-1] + (offsets[1] - offsets[0]) / 2
    ax.imshow(values, CHANGE_COLOURS, extent=(-edge, edge, edge, -edge), interpolation="none")
    ax.images[0].set_clim(-limit, limit)
    if piles.info["pileup"]["rescale"]:
        ticks, labels = [-0.5, 0.5], ["start", "end"]
    else:
        step = offsets[len(offsets) // 2 + len(offsets) * 2 // 5]
        ticks, labels = [-step, 0, step], [f"−{format_bp(step)}", "0", format_bp(step)]
    ax.set_xticks(ticks, labels, fontsize=8)
    ax.set_yticks(ticks, labels, fontsize=8)
    ax.spines[:].set_visible(True)
    return ax


def _title(name: str) -> str:
    return literal(wording.short(name, _LONGEST_TITLE))


def _bar(ax: Axes, label: str) -> None:
    low, high = ax.images[0].get_clim()
    bar = ax.inset_axes((1.05, 0, 0.05, 1))
    ax.figure.colorbar(ax.images[0], cax=bar, label=label, ticks=[low, 0, high], format="%g")


def _corner(ax: Axes, enrichment: float) -> None:
    if np.isfinite(enrichment):
        ax.text(0.04, 0.96, f"{enrichment:.2f}", transform=ax.transAxes, va="top")


def _log2(means: np.ndarray) -> np.ndarray:
    """A cell without reads gets the deepest colour, where one without valid pixels is grey."""
    return np.log2(np.maximum(means, 2.0**-10))


def _limit(maps: list[np.ndarray]) -> float:
    """A round end for the colours, which the highest cell reaches but a few low ones may pass."""
    if not len(values := np.ravel(maps)[np.isfinite(maps).ravel()]):
        return 1.0
    ends = np.array([0.1, 0.2, 0.3, 0.5, 0.75, 1, 1.5, 2, 3])
    wanted = max(values.max(), -values.min() if len(maps) == 1 else -np.quantile(values, 0.02))
    return float(ends[min(np.searchsorted(ends, 0.9 * wanted), len(ends) - 1)])
