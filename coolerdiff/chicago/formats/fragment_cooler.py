"""Reading counts from a cooler whose bins are restriction fragments."""

from collections.abc import Iterator

import numpy as np

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import Pairs, look_up, pair_keys
from coolerdiff.errors import InputError
from coolerdiff.io.chromosomes import match_names
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.io.cool.source import split_uri

_PIXELS_AT_ONCE = 2_000_000


def read_cooler(uri: str, fragments: Fragments) -> Iterator[Pairs]:
    """The pixels that touch a bait, in pieces. A pair of baits comes in both directions."""
    for first, second, counts in _pixels(uri, fragments):
        if not np.all((counts >= 0) & (counts < 2**31) & (counts == np.floor(counts))):
            raise InputError(f"{uri} holds counts that are not whole numbers of reads")
        known = (first >= 0) & (second >= 0)
        for bait, other, wanted in (
            (first, second, known),
            (second, first, known & (first != second)),
        ):
            rows = wanted & fragments.is_bait[bait]
            bait, other, count = bait[rows], other[rows], counts[rows].astype(np.int32)
            yield Pairs(fragments.bait_of[bait], other, count, fragments.distance(bait, other))


def _pixels(uri: str, fragments: Fragments) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The two fragments of each pixel (-1 if the rmap lacks one), and its count."""
    import cooler

    path, inside = split_uri(uri)
    try:
        # Given a group that holds no matrix, cooler fails while it words its own error.
        matrix = cooler.Cooler(open_for_reading(path)[inside]["chroms"].parent)
        bins = matrix.bins()[["chrom", "start", "end"]][:]
        twins = match_names(matrix.chromnames, fragments.chromosomes)
        index = {name: k for k, name in enumerate(fragments.chromosomes)}
        chrom = np.array([index.get(twins.get(name, ""), -1) for name in matrix.chromnames])
        keys = pair_keys(chrom[bins["chrom"].cat.codes], bins["end"].to_numpy())
        own = np.arange(len(fragments), dtype=np.int32)
        fragment = look_up(pair_keys(fragments.chrom, fragments.end), own, keys, -1)
        # A bin that begins far from its fragment only shares an end with it.
        fragment[np.abs(bins["start"].to_numpy() - fragments.start[fragment]) > 10] = -1
        if (missing := np.setdiff1d(own, fragment)).size:
            at = missing[0]
            raise InputError(
                f"the bins of {uri} are not the rmap's fragments: it has no bin for "
                f"{fragments.chromosomes[fragments.chrom[at]]}:{fragments.start[at]}-"
                f"{fragments.end[at]}; bin the reads by the rmap with `cooler cload pairs`"
            )
        square = matrix.storage_mode == "square"
        with matrix.open("r") as group:
            columns = [group["pixels"][name] for name in ("bin1_id", "bin2_id", "count")]
            for start in range(0, len(columns[0]), _PIXELS_AT_ONCE):
                row, column, counts = (c[start : start + _PIXELS_AT_ONCE] for c in columns)
                kept = (row <= column) | (not square)
                yield fragment[row[kept]], fragment[column[kept]], counts[kept]
    except InputError:
        raise
    except (OSError, KeyError, ValueError, IndexError, RuntimeError) as error:
        raise InputError(
            f"{uri} is truncated, or is no cooler of one resolution: {error}"
        ) from None
