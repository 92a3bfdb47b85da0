"""Which bin sizes are summed from finer pixels as those are read, to spare another reading."""

import numpy as np

from coolerdiff.block import Block
from coolerdiff.engine.scratch import Key
from coolerdiff.plan.shards import Shard

SUMMED = Key[Block]("summed")
# Below this factor, the sums would take nearly as much disk space as the files, uncompressed.
_LEAST_FACTOR = 4


def summable(zooms: list[list[Shard]], mapped: list[int]) -> dict[int, int]:
    """For each analysis' own bin size that needs the files of a finer zoom: that zoom."""
    found = {}
    for coarse in (shards for shards in zooms if shards[0].resolution not in mapped):
        for fine in (shards for shards in zooms if shards[0].resolution in mapped):
            factor, rest = divmod(coarse[0].resolution, fine[0].resolution)
            alike = list(map(_chromosomes, coarse)) == list(map(_chromosomes, fine))
            if factor >= _LEAST_FACTOR and not rest and alike and _files(coarse) == _files(fine):
                found[coarse[0].resolution] = fine[0].resolution
    return found


def _chromosomes(shard: Shard) -> int:
    return int(shard.bins.chrom_of(np.array(shard.first)))


def _files(shards: list[Shard]) -> list[str]:
    return [str(source) for source in shards[0].sources]
