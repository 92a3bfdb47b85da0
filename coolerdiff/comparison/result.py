"""The object that ``compare`` returns, and ``dump``."""

from typing import Any

import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.summary import summarize


class Result(ResultFolder):
    """A result folder. ``Result("out/")`` opens one that was written earlier."""

    def summary(self) -> str:
        """What the command prints at its end."""
        return summarize(self.info)

    def view(self, **options: Any) -> Any:
        """The linked HiGlass views, for a Jupyter notebook."""
        from coolerdiff.higlass.notebook import widget

        return widget(self.path, **options)

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<coolerdiff.Result at {self.path}>\n{self.summary()}"


def dump(
    result: PathLike, region: str | None = None, resolution: int | str | None = None
) -> pd.DataFrame:
    """The tested pixels of a result, with the columns of its calls.

    Parameters
    ----------
    result
        A result or its folder.
    region
        Only pixels with both ends in a range, such as ``"chr5"`` or ``"chr5:10M-30M"``.
    resolution
        By default, the one with the most calls.
    """
    return ResultFolder(result).table(region, resolution)
