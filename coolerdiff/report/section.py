"""An analysis' part of the report."""

from pathlib import Path
from typing import Any


class Section:
    """``template`` is included in the page, and finds ``values`` under the name ``own``."""

    def __init__(self, anchor: str, title: str, template: Path, **values: Any) -> None:
        self.anchor, self.title, self.template, self.values = anchor, title, template, values
