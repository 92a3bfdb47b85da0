"""The figure of each answer, and the page that shows them."""

import textwrap
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from coolerdiff.present.page import data_uri, panel, write_page
from coolerdiff.present.style import GAINED, INK, LOST, MUTED, drawing, literal
from coolerdiff.relations.questions import Answer
from coolerdiff.result.files import File

_TEMPLATE = Path(__file__).with_name("templates") / "relate.html"


def write_report(folder: Path, answers: Sequence[Answer], fdr: float, **values: Any) -> None:
    """The groups that are compared in one measure share a figure."""
    (folder / "figures").mkdir()
    sections: dict[str, list[dict[str, str]]] = {}
    tested = (own for own in answers if own.is_tested)
    with drawing():
        for (stem, title), each in groupby(tested, lambda x: (_stem(x), x.kind.title)):
            some = list(each)
            figure, ax = panel(max(4.8, 1.1 * len(some)))
            (_trend if some[0].is_correlation else _groups)(ax, some)
            ax.set_ylabel(literal(textwrap.fill(some[0].label, 36)), fontsize=8)
            ax.set_position(ax.get_position().translated(0.03, 0).shrunk(0.96, 1))
            figure.savefig(path := folder / "figures" / f"{stem}.svg", metadata={"Date": None})
            caption = " ".join(own.sentence(fdr) for own in some)
            picture = {"source": data_uri(path.read_bytes(), "svg"), "caption": caption}
            sections.setdefault(title, []).append(picture)
    write_page(folder / File.REPORT, _TEMPLATE, sections=sections, fdr=fdr, **values)


def _stem(answer: Answer) -> str:
    kind = "correlation" if answer.is_correlation else answer.measure
    return f"{answer.kind.name}.{answer.feature}.{kind}"


def _trend(ax: Axes, answers: list[Answer]) -> None:
    (answer,) = answers
    x, mean, lower, upper = np.transpose(np.asarray(answer.shown))
    ax.axvline(0, color=MUTED, linewidth=0.6)
    ax.fill_between(x, lower, upper, color=MUTED, alpha=0.3, linewidth=0, label="middle half")
    ax.plot(x, mean, "o-", color=INK, markersize=4, label="mean")
    ax.legend(fontsize=8)
    ax.set_xlabel(f"{answer.kind.rise}, in equal classes of {answer.kind.places}")
    ax.set_title(f"Correlation {answer.found.effect:.2f}, q {answer.qvalue:.2g}")


def _groups(ax: Axes, answers: list[Answer]) -> None:
    colours = dict(zip(answers[0].kind.words, (GAINED, LOST), strict=True))
    for k, own in enumerate(answers):
        (effect, low, high, _), mean = own.found, own.means[0]
        ax.bar(k - 0.18, mean - effect, 0.34, color=MUTED, label="matched unchanged" * (k == 0))
        error = [[effect - low], [high - effect]]
        ax.bar(k + 0.18, mean, 0.34, color=colours.get(own.group.word, "#e69f00"), yerr=error)
    names = (literal(own.group.pattern or own.group.word) for own in answers)
    labels = [
        f"{name}\n{x.n_group:,}, q {x.qvalue:.2g}" for name, x in zip(names, answers, strict=True)
    ]
    ax.set_xticks(range(len(answers)), labels, fontsize=8)
    ax.axhline(0, color=MUTED, linewidth=0.6)
    ax.set_xlim(-0.7, len(answers) - 0.3)
    ax.margins(y=0.2)
    ax.legend(fontsize=8, loc="upper left")
    ax.set_title(answers[0].kind.places.capitalize())
