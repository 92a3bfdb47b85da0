"""The noise and the hot pixels of each resolution: noted contig by contig, and then gathered."""

from dataclasses import dataclass, field, replace

import numpy as np

from coolerdiff.engine.scratch import Key
from coolerdiff.engine.spool import Spool
from coolerdiff.normalization.contig import FittedContig
from coolerdiff.normalization.hot import HotPixels, find_hot
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.context import Context
from coolerdiff.plan.shards import Shard
from coolerdiff.stats.noise import CLUMPED, Noise, Pair, draw_squares, measure

_SQUARES_PER_OCTAVE, _MOST_SQUARES = 2000, 60_000
# Where reads come in clumps, squares of sums of pixels tell duplicates from pools of cells.
_SUM_SIDE, _SUMS_PER_OCTAVE = 4, 300
# A smaller contig has a handful of squares, and a draft genome has thousands of such contigs.
_LEAST_BINS = 12


@dataclass
class ShardNoise:
    """The hot pixels of a shard's contigs, and the measured squares of each pair of samples, by the
    side of their corners.
    """

    hot: list[HotPixels] = field(default_factory=list)
    squares: dict[tuple[Pair, int], list[np.ndarray]] = field(default_factory=dict)

    def remove_hot(
        self, blocks: Spool, start: int, listed: np.ndarray, shard: Shard, context: Context
    ) -> None:
        """Take the hot pixels out of the contig that begins at ``start``, in every sample."""
        if len(context.names) < 2:  # The plain balancing of one map keeps them.
            return
        if hot := find_hot(blocks, listed, shard.resolution, context.duplication):
            blocks.edit(lambda block: block.without(hot.bin1, hot.bin2))
            self.hot.append(replace(hot, bin1=hot.bin1 + start, bin2=hot.bin2 + start))

    def add_squares(self, contig: FittedContig, context: Context) -> None:
        if (pairs := context.pairs) and len(contig) >= _LEAST_BINS:
            samples, rows = sorted({k for pair in pairs for k in pair}), range(len(contig))
            testable = contig.fit.testable
            for side in (1, _SUM_SIDE) if context.duplication >= CLUMPED else (1,):
                n = _SQUARES_PER_OCTAVE if side == 1 else _SUMS_PER_OCTAVE
                counts = draw_squares(contig.blocks, rows, testable, n, samples, side)
                for pair in pairs:
                    own = measure(counts[..., np.searchsorted(samples, pair)])
                    self.squares.setdefault((pair, side), []).append(own)


SHARD_NOISE = Key[ShardNoise]("span-noise")


def with_noise(zoom: Zoom, context: Context) -> Zoom:
    """With the noise of each pair of samples. Its hot pixels are stored, if anything is tested."""
    parts = [context.scratch.load(SHARD_NOISE.of(shard)) for shard in zoom.shards]
    if context.pairs:
        context.store.save(zoom.bins, *(own for part in parts for own in part.hot))
    noise = {
        pair: Noise.fit(_squares(parts, pair, 1), known).with_sums(_squares(parts, pair, _SUM_SIDE))
        for pair, known in context.pairs.items()
    }
    return replace(zoom, noise=noise)


def _squares(parts: list[ShardNoise], pair: Pair, side: int) -> np.ndarray:
    found = [own for part in parts for own in part.squares.get((pair, side), [])]
    squares = np.concatenate([np.zeros((0, 3)), *found])
    return squares[:: 1 + len(squares) // _MOST_SQUARES]
