"""The site that `make docs` builds. It has the repository's layout, so links work in both."""

import runpy
from pathlib import Path
from typing import Any

from pygments.lexers import TextLexer

import coolerdiff

MENU = {
    "Begin": "docs/install docs/tutorial docs/terms",
    "Your study": """docs/questions/overall docs/questions/where docs/questions/genes
        docs/questions/expression docs/questions/show docs/questions/trust""",
    "Your data": """docs/inputs docs/designs docs/patterns docs/single-cells docs/capture-hic
        docs/from-other-tools""",
    "Reference": """docs/commands docs/outputs docs/report docs/higlass docs/pileup docs/relate
        docs/evaluation docs/cooltools docs/api examples/README""",
    "The analyses": "docs/analyses/*",
    "Methods and evidence": """docs/normalization docs/noise docs/methods docs/capture-methods
        docs/validation docs/performance""",
    "The project": "CHANGELOG docs/contributing",
}

project, release = "coolerdiff", coolerdiff.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "docs/**.md", "examples/README.md"]
extensions = ["myst_parser"]
myst_heading_anchors = 4
html_theme, html_title, html_show_copyright = "furo", f"{project} {release}", False
html_static_path, html_css_files = ["static"], ["site.css"]


def complete(_: Any, name: str, source: list[str]) -> None:
    if name == root_doc:
        for caption, pages in MENU.items():
            options = f":caption: {caption}\n:hidden:\n:glob:\n"
            source[0] += "\n".join(["\n```{toctree}", options, *pages.split(), "```\n"])
    elif name == "docs/api":
        source[0] += runpy.run_path(str(Path(__file__).with_name("make_api.py")))["reference"]()


def setup(app: Any) -> None:
    app.add_lexer("tsv", TextLexer)
    app.connect("source-read", complete)
