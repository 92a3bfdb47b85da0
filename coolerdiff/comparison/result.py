"""The object that ``compare`` returns, and ``dump``."""

import shutil
from collections.abc import Sequence
from typing import Any

import pandas as pd

from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import require
from coolerdiff.present.summary import summarize
from coolerdiff.result.folder import ResultFolder


class Result(ResultFolder):
    """A result folder. ``Result("out/")`` opens one that was written earlier."""

    def summary(self) -> str:
        """What the command prints at its end."""
        return summarize(self.info)

    def view(
        self,
        *,
        resolution: int | str | None = None,
        layout: str | None = None,
        levels: Sequence[str] | str = (),
    ) -> Any:
        """The linked HiGlass views, for a Jupyter notebook.

        Parameters
        ----------
        resolution
            Of the calls, and the finest of the maps. By default, the one with most calls.
        layout
            ``"side-by-side"``, ``"difference"`` or ``"band"``.
        levels
            Those of ``--test`` whose maps the bands show; by default all, up to eight.

        Returns
        -------
        HiGlassWidget
            It shows when it is the last value of a cell. So does its attribute ``lists``, in
            which choosing a change moves the view there.

        Examples
        --------
        >>> result.view(layout="band", resolution="20kb")
        """
        require("higlass", "the Jupyter widget", "jupyter")
        from coolerdiff.higlass.notebook import widget

        return widget(self.path, resolution=resolution, layout=layout, levels=levels)

    def save(self, output: PathLike, *, force: bool = False) -> "Result":
        """Copy the result to the folder ``output``, and return the copy."""
        with staged_folder(output, force=force, inputs=[self.path]) as stage:
            shutil.copytree(self.path, stage.path, dirs_exist_ok=True)
        return Result(output)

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

    Returns
    -------
    DataFrame
        One row per pixel.

    Examples
    --------
    >>> coolerdiff.dump("out/", "chr5:10M-30M", "50kb")
    """
    return ResultFolder(result).table(region, resolution)
