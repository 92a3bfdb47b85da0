"""What every job of a run needs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coolerdiff.engine.scratch import Scratch
from coolerdiff.experiment.contrasts import Contrast, Group
from coolerdiff.settings import Settings


@dataclass(frozen=True)
class Context:
    """``resolutions`` are those of the pixels and the maps; an analysis may add another."""

    settings: Settings
    names: list[str]
    groups: list[Group]
    contrasts: list[Contrast]
    resolutions: list[int]
    duplication: float
    chunksize: int
    scratch: Scratch
    size_factors: np.ndarray | None = None

    def band(self, resolution: int) -> tuple[int, int]:
        """The first and last diagonal that are tested."""
        limit = self.settings.max_dist
        return self.settings.ignore_diags, 2**31 - 1 if limit is None else limit // resolution

    def output(self, contrast: Contrast | None = None) -> Path:
        """The folder that becomes the result, or that of one contrast in it."""
        return self.scratch.folder / "output" / (contrast.folder if contrast else "")
