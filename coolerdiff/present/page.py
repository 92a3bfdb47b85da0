"""Self-contained HTML pages.

A page is a Jinja template that extends ``base.html``, and may import ``macros.html``::

    with drawing():
        figure, ax = panel()
        ax.set_title(literal(name))
        write_page(path, folder / "audit.html", picture=embed(figure))
"""

import base64
import io
from pathlib import Path
from typing import Any

import jinja2
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from coolerdiff._version import __version__

TEMPLATES = Path(__file__).with_name("templates")
_MEDIA = {"png": "image/png", "svg": "image/svg+xml"}


def panel(width: float = 4.8, height: float = 3.2) -> tuple[Figure, Axes]:
    """A figure of one axis, sized in inches. Fixed margins cost far less than a layout engine."""
    figure = Figure(figsize=(width, height))
    left, bottom, right, top = 0.68, 0.5, 0.15, 0.3
    box = (left / width, bottom / height, 1 - (left + right) / width, 1 - (bottom + top) / height)
    return figure, figure.add_axes(box)


def embed(figure: Figure, kind: str = "png") -> str:
    """A figure as the ``src`` of an image. ``"svg"`` is quicker for a figure of few marks."""
    options: dict[str, Any] = (
        {"pil_kwargs": {"compress_level": 2}} if kind == "png" else {"metadata": {"Date": None}}
    )
    buffer = io.BytesIO()
    if figure.get_layout_engine() is None:  # A legend lifts the title above a fixed margin.
        lifted = max(ax.titleOffsetTrans.get_matrix()[1, 2] for ax in figure.axes)  # type: ignore[attr-defined]
        width, height = figure.get_size_inches()
        options["bbox_inches"] = Bbox.from_bounds(0, 0, width, height + lifted / figure.dpi - 0.08)
    figure.savefig(buffer, format=kind, dpi=170, **options)
    return data_uri(buffer.getvalue(), kind)


def data_uri(content: bytes, kind: str) -> str:
    return f"data:{_MEDIA[kind]};base64,{base64.b64encode(content).decode()}"


def write_page(path: Path, template: Path, /, **values: Any) -> None:
    """Fill the template in the file ``template``. Every value is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([template.parent, TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        optimized=False,  # A page is filled once, so compiling it is most of the cost.
    )
    environment.filters["thousands"] = "{:,.0f}".format
    page = environment.get_template(template.name).render(version=__version__, **values)
    # A file name that is not valid UTF-8 reaches us as lone surrogates.
    path.write_text(page, encoding="utf-8", errors="replace")
