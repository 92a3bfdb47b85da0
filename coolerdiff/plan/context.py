"""What every job of a run needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

import numpy as np

from coolerdiff.engine.scratch import Scratch
from coolerdiff.experiment.contrasts import Group
from coolerdiff.plan.store import Store
from coolerdiff.result.files import File
from coolerdiff.settings import Settings
from coolerdiff.stats.noise import Pair


@dataclass(frozen=True)
class Context:
    """It holds no contrast. ``resolutions`` are those of the pixels and the maps; an analysis may
    add another. Each of ``maps`` is written as a normalized map.

    ``pairs`` gives the pairs of samples in which noise is measured, with their φ at the finest
    stored resolution. ``weights`` are those of pools of cells, where boundaries are chosen.
    """

    settings: Settings
    names: list[str]
    maps: list[Group]
    resolutions: list[int]
    chunksize: int
    scratch: Scratch
    size_factors: np.ndarray | None = None
    pairs: Mapping[Pair, float] = field(default_factory=dict)
    weights: np.ndarray | None = None

    @property
    def duplication(self) -> float:
        """φ, the factor by which reads that come in clumps raise the counting variance."""
        return fmean(self.pairs.values() or [1.0])

    @property
    def store(self) -> Store:
        return Store(self.output() / File.MEASUREMENTS, self.scratch)

    def band(self, resolution: int) -> tuple[int, int]:
        """The first and last diagonal that are tested."""
        limit = self.settings.max_dist
        return self.settings.ignore_diags, 2**31 - 1 if limit is None else limit // resolution

    def output(self, subfolder: str = "") -> Path:
        """The folder that becomes the result, or that of one contrast in it."""
        return self.scratch.folder / "output" / subfolder
