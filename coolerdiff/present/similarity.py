"""How alike the samples are, once normalized and with the decay by distance taken out."""

from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes

from coolerdiff.present import marks
from coolerdiff.present.reading import Budget, Scope
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import TABLES
from coolerdiff.stats.likeness import principal_components
from coolerdiff.units import format_bp

MOST_SAMPLES = 100
MOST_LABELLED = 12
_CHUNKS_IN_ALL, _MOST_CHUNKS = 200, 8
# The room, in points, that a label needs across and up.
_LABEL_ROOM = np.array([24, 11])
_MOST_PIXELS, _LEAST_PIXELS = 10_000, 30


@dataclass(frozen=True)
class Similarity:
    """Of the pixels at one resolution."""

    names: list[str]
    n_pixels: int
    farthest: int
    correlation: np.ndarray
    components: "Components"

    @classmethod
    def of(cls, scope: Scope) -> "Similarity | None":
        """From the sampled pixels nearest the diagonal, where counting noise matters least."""
        result, samples = scope.result, scope.result.samples
        picks = np.linspace(0, len(samples) - 1, min(len(samples), MOST_SAMPLES)).round()
        names = [samples[int(k)] for k in picks]
        budget = Budget(min(_CHUNKS_IN_ALL // len(names), _MOST_CHUNKS), 10**9, 0)
        pixels = replace(scope, budget=budget).pixels([f"raw_{name}" for name in names])
        if len(pixels["distance"]) < _LEAST_PIXELS:
            return None
        up_to = np.cumsum(np.bincount(pixels["distance"]))
        farthest = int(np.searchsorted(up_to, min(_MOST_PIXELS, up_to[-1] // 2)))
        near = np.flatnonzero(pixels["distance"] <= farthest)
        bin1, bin2, distance = (pixels[name][near] for name in ("bin1_id", "bin2_id", "distance"))
        per_diagonal = np.maximum(np.bincount(distance), 1)
        logs = np.empty((len(names), len(near)))
        for row, name in zip(logs, names, strict=True):
            factor = result.bin_column(f"factor_{name}", scope.resolution)
            row[:] = np.log((pixels[f"raw_{name}"][near] + 0.5) / (factor[bin1] * factor[bin2]))
            row -= (np.bincount(distance, row) / per_diagonal)[distance]

        products = logs @ logs.T
        norms = np.sqrt(np.diag(products))
        if not (norms > 1e-6).all():
            return None
        title, size = f"{len(near):,} pixels of {format_bp(scope.resolution)}", scope.resolution
        components = Components(result, title, names, *principal_components(logs.T))
        return cls(names, len(near), farthest * size, products / np.outer(norms, norms), components)

    def typical(self) -> dict[str, float]:
        """Each sample's median correlation with the others."""
        others = self.correlation[~np.eye(len(self.names), dtype=bool)].reshape(len(self.names), -1)
        return dict(zip(self.names, np.median(others, axis=1).tolist(), strict=True))


@dataclass(frozen=True)
class Components:
    """The samples' first two principal components, with their ``shares`` of the variance."""

    result: ResultFolder
    title: str
    names: list[str]
    points: np.ndarray
    shares: np.ndarray

    @classmethod
    def at_each_scale(cls, scope: Scope, leading: Similarity | None) -> list["Components"]:
        """From the structures' scores, and then from the pixels, each from coarse to fine."""
        result, found = scope.result, []
        if len(result.samples) < 3:
            return []
        for table in TABLES.values():
            if own := (result.findings(table.owner) or {}).get(table.components):
                numbers = np.array(own["points"]), np.array(own["shares"])
                found.append(
                    cls(result, f"{own['n']:,} {table.nouns[-1]}", result.samples, *numbers)
                )
        for size in result.resolutions[::-1]:
            other = replace(scope, resolution=size)
            if pixels := leading if size == scope.resolution else Similarity.of(other):
                found.append(pixels.components)
        return found

    def draw(self, ax: Axes) -> None:
        # Both axes have one scale, so that distances in the picture are true.
        box, centre = ax.bbox, (self.points.max(axis=0) + self.points.min(axis=0)) / 2
        sides = np.array([box.width, box.height])
        half = sides * max(0.8 * (np.ptp(self.points, axis=0) / sides).max(), 1e-9)
        for which, low, high in zip("xy", centre - half, centre + half, strict=True):
            marks.scale(ax, which, low, high, False)
        for title, colour, members in marks.sample_groups(self.result, self.names):
            ax.plot(*self.points[members].T, "o", color=colour, alpha=0.85, label=title)
        if len(self.names) <= MOST_LABELLED:
            for clump in _clumps(self.points * sides / (2 * half) * 72 / ax.figure.dpi):
                corner, text = (
                    self.points[clump].max(axis=0),
                    ", ".join(map(str, clump + 1)),
                )
                # A label points to the middle of the picture, so that a long one stays in it.
                align = "right" if corner[0] > centre[0] else "left"
                ax.annotate(text, corner, (0, 5), textcoords="offset points", ha=align)
        ax.set_title(self.title)
        first, second = (f"PC{k} ({s:.0%} of variance)" for k, s in enumerate(self.shares, 1))
        ax.set(xlabel=first, ylabel=second)
        marks.add_legend(ax)


def _clumps(points: np.ndarray) -> list[np.ndarray]:
    """The groups of points whose labels would print over each other."""
    near = (np.abs(points[:, None] - points) < _LABEL_ROOM).all(axis=2)
    linked = np.linalg.matrix_power(near, len(points))
    return [np.flatnonzero(row) for row in np.unique(linked, axis=0)]
