"""The papers' normalization: joint loess of one contig's pixels, which are held in memory."""

from dataclasses import replace
from typing import Self

import numpy as np

from coolerdiff.engine.spool import Spool
from coolerdiff.measure.pixels import RawPixels
from coolerdiff.normalization.contig import ContigFit, Skipped, fit_contig
from coolerdiff.normalization.factors import Surroundings
from coolerdiff.normalization.model import Model
from coolerdiff.plan.context import Context
from coolerdiff.published import paper
from coolerdiff.settings import Settings

_MIN_PIXELS = 10


class LoessPixels(RawPixels):
    """The pixels that are fitted."""

    name = "loess_pixels"

    @classmethod
    def of(cls, blocks: Spool, fit: ContigFit, context: Context, resolution: int) -> Self:
        parts, farthest = [], context.band(resolution)[1]
        for block in blocks:
            rows = block.rows()
            kept = fit.testable[rows] & fit.testable[block.cols] & (block.cols - rows <= farthest)
            if not context.settings.include_zeros:
                kept &= (block.counts[:, 0] > 0) & (block.counts[:, 1] > 0)
            parts.append(cls(rows, block.cols, block.counts)[kept])
        return cls.join(parts)

    def adjusted(self, model: Model, settings: Settings, span: float | None) -> paper.JointLoess:
        values = self.counts
        if settings.normalize == "joint":
            factors = model.bin_factors.astype(float)
            values = values / (factors[self.bin1 - model.first] * factors[self.bin2 - model.first])
        return paper.joint_loess(
            self.bin2 - self.bin1,
            values[:, 0],
            values[:, 1],
            span=span,
            pseudocount=1 if settings.include_zeros else 0,
            depth=settings.normalize != "none",
            trend=settings.normalize in ("joint", "distance"),
        )


def fit_published(
    blocks: Spool, listed: np.ndarray, context: Context, resolution: int
) -> ContigFit:
    """The papers remove depth and distance in their own way, after any plain bin factors. They
    keep hot pixels, and know neither circles nor copy number.
    """
    settings, joint = context.settings, context.settings.normalize == "joint"
    first = settings if joint else replace(settings, normalize="none")
    fit = fit_contig(blocks, listed, context.names, first, Surroundings(resolution), plain=True)
    # The paper masks nothing, but a bin without a factor cannot be corrected by it.
    fit.testable[:] = fit.usable if joint else ~listed
    pixels = LoessPixels.of(blocks, fit, context, resolution)
    if len(pixels) < _MIN_PIXELS or not pixels.counts.any(axis=0).all():
        raise Skipped(f"fewer than {_MIN_PIXELS} pixels with reads in both maps")
    maps = pixels.adjusted(fit.model, settings, settings.span)
    half = np.exp2(np.pad(maps.trend, (0, len(listed) - len(maps.trend)), mode="edge") / 2)
    fit.model.trend[:] = np.column_stack([1 / half, half * maps.scale])
    return replace(fit, notes={**fit.notes, "span": maps.span})
