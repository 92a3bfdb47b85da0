"""How much disk space a run needs."""

from dataclasses import dataclass

import numpy as np

from coolerdiff.engine import spool
from coolerdiff.io.cool.reader import is_aligned
from coolerdiff.io.cool.source import Source
from coolerdiff.plan import survey
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.shards import Shard

# Compressed bytes, a little above what public and simulated maps take.
_MAP_PIXEL, _DIFF_PIXEL, _DIFF_SAMPLE, _RESTACKED_PIXEL = 4.5, 14, 2, 20
# A fitted bin has its model, trend and tracks, and any bin its row in the coolers.
_FITTED_BIN, _FITTED_BIN_SAMPLE, _ANY_BIN = 150, 60, 1
# For each resolution and contrast: tables, and the sample of pixels from which noise is learnt.
_FIXED = 12e6


@dataclass(frozen=True)
class _Pixels:
    """Estimates for one resolution: the pixels in all maps, and those that are tested."""

    mapped: float
    tested: float


def disk_space(inputs: Inputs, zooms: list[list[Shard]], processes: int) -> int:
    """An estimate, in bytes, of the most that the result and the temporary files take together."""
    n_samples, n_contrasts = len(inputs.experiment.samples), len(inputs.experiment.contrasts)
    # The tested pixels and their scores are kept uncompressed. There are about as many tiles,
    # which are deleted before most of the coolers are packed.
    kept, tile = 8 + 4 * n_samples + 12 * n_contrasts, 24 + 16 * n_samples
    total, tiles, packed = _FIXED * (1 + n_contrasts * len(zooms)), 0.0, 0.0
    # Several resolutions may be summed from one source.
    firsts = {str(shards[0].sources[0]): shards[0].sources[0] for shards in zooms}
    cis_shares = {uri: _cis_share(source) for uri, source in firsts.items()}
    for shards in zooms:
        bins, sources = shards[0].bins, shards[0].sources
        pixels = _pixels(shards, inputs, cis_shares[str(sources[0])])
        total += _ANY_BIN * len(bins) + _filled(shards) * (
            _FITTED_BIN + _FITTED_BIN_SAMPLE * n_samples
        )
        total += _RESTACKED_PIXEL * sum(s.n_pixels for s in sources if not is_aligned(s, bins))
        packed += _MAP_PIXEL * pixels.mapped * inputs.settings.maps
        if n_contrasts:
            total += kept * pixels.tested
            tiles += tile * pixels.tested
            packed += n_contrasts * (_DIFF_PIXEL + _DIFF_SAMPLE * n_samples) * pixels.tested
    # A chromosome that does not fit in memory is spooled, by each process.
    spooled = max(shard.size for shard in zooms[0]) * 4 * (1 + min(n_samples, 8))
    return int(total + max(packed, tiles + processes * max(0, spooled - spool.MEMORY)))


def _pixels(shards: list[Shard], inputs: Inputs, cis_share: float) -> _Pixels:
    bins, sources, stored = shards[0].bins, shards[0].sources, sum(shard.size for shard in shards)
    blocks, behind = survey.cis_stripes(sources, bins)
    if not behind:
        return _Pixels(0, 0)
    groups, least = inputs.experiment.groups, inputs.settings.min_count or 0
    mapped = sum(b.counts[:, group.members].any(axis=1).sum() for b in blocks for group in groups)
    tested = sum(np.count_nonzero(block.counts.mean(axis=1) >= least) for block in blocks)
    # Cis pixels merge when they are summed or pooled. Trans pixels, which are sparse, hardly do.
    merged = max(cis_share - mapped / behind, 0)
    # The fullest chromosomes hold the most trans pixels, so the rows are a better guide to the
    # tested ones than the stored pixels, unless a few rows hold nearly all the reads.
    rows = sum(block.stop - block.first for block in blocks)
    scale = min(_filled(shards) / rows, 2 * stored / behind)
    return _Pixels(min(stored * (1 - merged), len(groups) * len(bins) ** 2 / 2), tested * scale)


def _cis_share(source: Source) -> float:
    """The share of its stored pixels that are cis."""
    blocks, stored = survey.cis_stripes([source], source.bins)
    return sum(len(block.cols) for block in blocks) / max(stored, 1)


def _filled(shards: list[Shard]) -> int:
    return sum(shard.filled[1] - shard.filled[0] for shard in shards)
