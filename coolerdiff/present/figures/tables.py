"""The plain picture of any tested table, and finding the function that draws a plot."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from coolerdiff.engine.folder import PathLike
from coolerdiff.present import marks
from coolerdiff.present.canvas import axis, open_result, require_findings
from coolerdiff.present.style import MUTED, literal, word_colours
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.maps import Between, Levels, at_least_two, ratio_name, role_of, shown_sides
from coolerdiff.result.record import Side
from coolerdiff.result.tables import DIFFERS, PLOTS, UNCHANGED, Table
from coolerdiff.result.wording import measured

_MOST_LINES = 200


def figure_of(name: str) -> Callable[..., Axes]:
    """The function that draws one of the ``PLOTS``."""
    table, plot = PLOTS[name]
    with suppress(ModuleNotFoundError, AttributeError):
        return getattr(import_module(f"{__package__}.{table.owner}"), name)

    def draw(
        result: PathLike | ResultFolder, ax: Axes | None = None, *, levels: Levels = ()
    ) -> Axes:
        folder = open_result(result)
        require_findings(folder, table.owner)
        _draw_table(ax := axis(ax), folder, table, levels)
        return ax

    draw.__name__ = name
    draw.__doc__ = (
        f"{plot.summary}\n\nOver more than two ``levels``, each changed row is a line. "
        "The parameters are those of :func:`md`."
    )
    return draw


def level_values(
    result: ResultFolder, table: Table, rows: pd.DataFrame, sides: Sequence[Side]
) -> np.ndarray:
    """A column for each of these sides or levels, adjusted as the change is. Where the table has no
    values of its sides, it is the change from the first.
    """
    if not table.sides:
        return np.column_stack(
            [Between.of(result, [sides[0], x], table.effect)(rows) for x in sides]
        )
    columns, first = [], result.info["reference"]
    for side in sides:
        if role := role_of(result, side):
            columns.append(rows[f"{table.sides}_{role}"])
        else:
            start = rows[f"{table.sides}_reference"]
            change = Between.of(result, [first, side], table.effect)(rows)
            columns.append(start * np.exp2(change) if table.effect == "log2fc" else start + change)
    return np.column_stack(columns)


def _draw_table(ax: Axes, result: ResultFolder, table: Table, levels: Levels) -> None:
    """One side's value against the other's or, if the table has none, the effect by length."""
    rows, sides = (
        result.read(table).query("change != 'untested'"),
        shown_sides(result, at_least_two(result, levels)),
    )
    ax.set_title(f"{table.title}: {measured(result.info, table)}")
    if not len(rows):
        return marks.say_empty(ax, f"No {table.nouns[-1]} were tested")
    if len(sides) > 2:
        return draw_across(ax, result, table, rows, sides)
    x, y = level_values(result, table, rows, sides).T
    if table.sides:
        low, high = min(x.min(), y.min()), max(x.max(), y.max())
        ax.plot([low, high], [low, high], color=MUTED, linewidth=0.6)
        ax.set(
            xlabel=marks.level_label(result, sides[0]), ylabel=marks.level_label(result, sides[1])
        )
        for which in "xy" if table.effect == "log2fc" else "":  # The sides are then ratios.
            marks.scale(ax, which, min(low, 1) / 1.2, high * 1.2, True)
    else:
        x = (rows["end"] - rows["start"]).to_numpy()
        ax.axhline(0, color=MUTED, linewidth=0.6)
        low, high = min(y.min(), -0.05), max(y.max(), 0.05)
        marks.scale(ax, "x", x.min() / 2, x.max() * 1.5, True, marks.length)
        marks.scale(ax, "y", low - 0.05 * (high - low), high + 0.05 * (high - low), False)
        quantity = literal(f"log2({ratio_name(result, sides)})")
        ax.set(xlabel=f"length of the {table.nouns[0]}", ylabel=quantity)
    size = float(np.clip(7 - 1.2 * np.log10(len(x) + 1), 2, 5))
    for word, colour in ({"none": MUTED} | word_colours(table)).items():
        if n := int(np.sum(own := (rows["change"] == word).to_numpy())):
            label = f"{'not called' if word == 'none' else word} ({n:,})"
            dots = ax.plot(x[own], y[own], "o", color=colour, ms=size, mew=0, label=label)
            dots[0].set(alpha=0.75, rasterized=n > 300)
    marks.add_legend(ax)


def draw_across(
    ax: Axes, result: ResultFolder, table: Table, rows: pd.DataFrame, sides: Sequence[Side]
) -> None:
    """A line for each changed row, before a band that holds the middle half of the others."""
    values, at = level_values(result, table, rows, sides), np.arange(len(sides), dtype=float)
    if (quiet := rows["change"] == "none").any():
        low, high = np.quantile(values[quiet], [0.25, 0.75], axis=0)
        label = f"not called ({quiet.sum():,})"
        ax.fill_between(at, low, high, color=MUTED, alpha=0.4, linewidth=0, label=label)
    words = np.where(rows[table.effect] > 0, *table.words[:2])
    words = np.where(rows["change"].isin([*UNCHANGED, DIFFERS]), rows["change"], words)
    for word, colour in word_colours(table).items():
        if n := len(own := values[words == word]):
            # One broken line draws far faster than many.
            y = np.pad(own[:: n // _MOST_LINES + 1], [(0, 0), (0, 1)], constant_values=np.nan)
            x, label = np.tile(np.append(at, np.nan), len(y)), f"{word.replace('_', ' ')} ({n:,})"
            alpha = float(np.clip(3 / np.sqrt(len(y)), 0.2, 0.9))
            ax.plot(x, y.ravel(), color=colour, linewidth=0.8, alpha=alpha, label=label)
    if table.sides and table.effect == "log2fc":
        low, high = ax.dataLim.intervaly
        marks.scale(ax, "y", min(low, 1) / 1.2, high * 1.2, True)
    marks.name_ticks(ax, at.tolist(), [own["name"] for own in sides])
    quantity = f"log2 change from {marks.level_label(result, sides[0])}"
    columns = " and ".join(result.info["term"]["columns"])
    ax.set(xlabel=marks.label(columns), ylabel=table.quantity if table.sides else quantity)
    marks.add_legend(ax)
