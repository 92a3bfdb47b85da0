"""The papers' normalization: joint loess of one region's pixels, which are held in memory."""

from dataclasses import dataclass, replace

import numpy as np

from coolerdiff.engine.spool import Spool
from coolerdiff.normalization.region import RegionFit, Skipped
from coolerdiff.plan.context import Context
from coolerdiff.settings import Settings
from coolerdiff.stats import paper

_MIN_PIXELS = 10


@dataclass(frozen=True)
class LoessPixels:
    """The pixels that are fitted. ``values`` are their counts, less any bin factors."""

    bin1: np.ndarray
    bin2: np.ndarray
    counts: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, blocks: Spool, fit: RegionFit, context: Context, resolution: int) -> "LoessPixels":
        parts, farthest = [], context.band(resolution)[1]
        for block in blocks:
            rows = block.rows()
            kept = fit.testable[rows] & fit.testable[block.cols] & (block.cols - rows <= farthest)
            if not context.settings.include_zeros:
                kept &= (block.counts[:, 0] > 0) & (block.counts[:, 1] > 0)
            parts.append((rows[kept], block.cols[kept], block.counts[kept]))
        bin1, bin2, counts = (np.concatenate(column) for column in zip(*parts, strict=True))
        if context.settings.normalize != "joint":
            return cls(bin1, bin2, counts, counts)
        factors = fit.model.bin_factors.astype(float)
        return cls(bin1, bin2, counts, counts / (factors[bin1] * factors[bin2]))

    def adjusted(self, settings: Settings, span: float | None) -> paper.JointLoess:
        return paper.joint_loess(
            self.bin2 - self.bin1,
            self.values[:, 0],
            self.values[:, 1],
            span=span,
            pseudocount=1 if settings.include_zeros else 0,
            depth=settings.normalize != "none",
            trend=settings.normalize in ("joint", "distance"),
        )


def fit_loess(
    blocks: Spool, fit: RegionFit, listed: np.ndarray, context: Context, resolution: int
) -> RegionFit:
    """``fit`` with the papers' trend in place of its own."""
    # The paper masks nothing, but a bin without a factor cannot be corrected by it.
    fit.testable[:] = fit.usable if context.settings.normalize == "joint" else ~listed
    pixels = LoessPixels.of(blocks, fit, context, resolution)
    if len(pixels.counts) < _MIN_PIXELS or not pixels.counts.any(axis=0).all():
        raise Skipped(f"fewer than {_MIN_PIXELS} pixels with reads in both maps")
    maps = pixels.adjusted(context.settings, context.settings.span)
    half = np.exp2(np.pad(maps.trend, (0, len(listed) - len(maps.trend)), mode="edge") / 2)
    fit.model.trend[:] = np.column_stack([1 / half, half * maps.scale])
    return replace(fit, notes={**fit.notes, "span": maps.span})
