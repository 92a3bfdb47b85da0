"""What every job of a run needs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from coolerdiff.engine.scratch import Scratch
from coolerdiff.experiment.contrasts import Contrast, Group
from coolerdiff.settings import Settings
from coolerdiff.stats.noise import Noise, Pair


@dataclass(frozen=True)
class Context:
    """``resolutions`` are those of the pixels and the maps; an analysis may add another.

    ``pairs`` gives, by the key of a contrast, the pairs of samples in which its noise is measured,
    with their φ at the finest stored resolution. ``duplication`` is the mean of all those. After
    the fit, ``noise`` holds what each resolution showed, by resolution and key.
    """

    settings: Settings
    names: list[str]
    groups: list[Group]
    contrasts: list[Contrast]
    resolutions: list[int]
    duplication: float
    chunksize: int
    scratch: Scratch
    size_factors: np.ndarray | None = None
    pairs: Mapping[int, Mapping[Pair, float]] = field(default_factory=dict)
    noise: Mapping[tuple[int, int], Noise] = field(default_factory=dict)

    def noise_at(self, resolution: int, contrast: Contrast) -> Noise:
        return self.noise.get((resolution, contrast.key), Noise(self.duplication))

    def testing(self, resolution: int, contrast: Contrast) -> "Context":
        """With the ``duplication`` that this contrast has at this resolution."""
        return replace(self, duplication=self.noise_at(resolution, contrast).duplication)

    def band(self, resolution: int) -> tuple[int, int]:
        """The first and last diagonal that are tested."""
        limit = self.settings.max_dist
        return self.settings.ignore_diags, 2**31 - 1 if limit is None else limit // resolution

    def output(self, contrast: Contrast | None = None) -> Path:
        """The folder that becomes the result, or that of one contrast in it."""
        return self.scratch.folder / "output" / (contrast.folder if contrast else "")
