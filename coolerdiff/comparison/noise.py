"""The noise and the hot pixels of each resolution: noted region by region, and then gathered."""

from dataclasses import dataclass, field, replace

import numpy as np

from coolerdiff.engine.scratch import Key
from coolerdiff.engine.spool import Spool
from coolerdiff.normalization.hot import HOT, HotPixels, find_hot
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.spans import Span
from coolerdiff.stats.noise import Noise, Pair, draw_squares, measure

_SQUARES_PER_OCTAVE, _MOST_SQUARES = 2000, 60_000
# A smaller region has a handful of squares, and a draft genome has thousands of such regions.
_LEAST_BINS = 12


@dataclass
class SpanNoise:
    """The hot pixels of a span's regions, and the measured squares of each pair of samples."""

    hot: list[HotPixels] = field(default_factory=list)
    squares: dict[Pair, list[np.ndarray]] = field(default_factory=dict)

    def remove_hot(
        self, blocks: Spool, start: int, listed: np.ndarray, span: Span, context: Context
    ) -> None:
        """Take the hot pixels out of the region that begins at ``start``, in every sample."""
        # The published methods keep them, and so does the plain balancing of one map.
        if context.settings.published or len(context.names) < 2:
            return
        if hot := find_hot(blocks, listed, span.resolution, context.duplication):
            blocks.edit(lambda block: block.without(hot.bin1, hot.bin2))
            self.hot.append(replace(hot, bin1=hot.bin1 + start, bin2=hot.bin2 + start))

    def add_squares(self, region: FittedRegion, context: Context) -> None:
        pairs = {pair for own in context.pairs.values() for pair in own}
        if pairs and len(region) >= _LEAST_BINS:
            samples, rows = sorted({k for pair in pairs for k in pair}), range(len(region))
            testable = region.fit.testable
            counts = draw_squares(region.blocks, rows, testable, _SQUARES_PER_OCTAVE, samples)
            for pair in pairs:
                own = measure(counts[..., np.searchsorted(samples, pair)])
                self.squares.setdefault(pair, []).append(own)


SPAN_NOISE = Key[SpanNoise]("span-noise")


def with_noise(context: Context, levels: list[FittedLevel]) -> Context:
    """Save each level's hot pixels, and return the context with the noise of each level."""
    scratch, noise = context.scratch, {}
    for level in levels:
        parts = [scratch.load(SPAN_NOISE.of(span)) for span in level.spans]
        hot = HotPixels.join([own for part in parts for own in part.hot], len(context.names))
        scratch.save(HOT.of(level.resolution), hot)
        for key, pairs in context.pairs.items():
            each = [Noise.fit(_squares(parts, pair), known) for pair, known in pairs.items()]
            noise[level.resolution, key] = Noise.mean(each)
    return replace(context, noise=noise)


def _squares(parts: list[SpanNoise], pair: Pair) -> np.ndarray:
    found = [own for part in parts for own in part.squares.get(pair, [])]
    squares = np.concatenate([np.zeros((0, 3)), *found])
    return squares[:: 1 + len(squares) // _MOST_SQUARES]
