"""The reader and the writer, against cooler and h5py."""

import io
import zlib
from itertools import pairwise

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from maps import CHROMSIZES, RESOLUTION, dense, draw, intensity, sparse, write_cool

from coolerdiff.engine import spool
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool import sorter
from coolerdiff.io.cool.chunks import CHUNK, deflate, read_range
from coolerdiff.io.cool.reader import read_blocks
from coolerdiff.io.cool.source import find_sources
from coolerdiff.io.cool.writer import Segment, create_mcool, write_level


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("streams")
    matrices = [draw(intensity(depth=depth), 0) for depth in (3, 20, 100)]
    paths = [write_cool(folder / f"{k}.cool", sparse(m)) for k, m in enumerate(matrices)]
    return [find_sources(path)[RESOLUTION] for path in paths], np.dstack(
        list(map(np.triu, matrices))
    )


@pytest.mark.slow
@given(st.sampled_from([1, 2, 7]), st.integers(1, 30_000), st.floats(0, 0.49), st.floats(0.6, 1))
def test_blocks_equal_summed_dense_rows(stored, factor, chunksize, begin, end):
    sources, matrices = stored
    bins = Bins(CHROMSIZES, factor * RESOLUTION)
    coarse = np.r_[np.arange(150) // factor, bins.offsets[1] + np.arange(91) // factor]
    expected = np.zeros((len(bins), len(bins), 3), int)
    np.add.at(expected, (coarse[:, None], coarse), matrices)
    first, stop = int(begin * len(bins)), int(end * len(bins))
    blocks = list(read_blocks(sources, bins, first, stop, chunksize))
    i, j = np.nonzero(expected[first:stop].any(axis=2))
    assert (np.concatenate([block.rows() for block in blocks]) == first + i).all()
    assert (np.concatenate([block.cols for block in blocks]) == j).all()
    assert (np.concatenate([block.counts for block in blocks]) == expected[first + i, j]).all()


def test_a_spool_gives_the_same_blocks_from_disk(stored, tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "MEMORY", 50_000)
    blocks = list(read_blocks(stored[0], Bins(CHROMSIZES, RESOLUTION), 0, 241, 2000))
    held = spool.Spool(tmp_path, 241)
    for block in blocks:
        held.append(block)
    for again in (list(held), list(held)):
        assert np.shares_memory(again[0].counts, blocks[0].counts)
        assert not np.shares_memory(again[-1].counts, blocks[-1].counts)
        assert all((a.counts == b.counts).all() for a, b in zip(again, blocks, strict=True))


@pytest.mark.slow
@given(st.integers(1, 30_000), st.integers(1, 20_000))
def test_a_spools_parts_end_at_the_same_rows_however_it_was_filled(stored, chunksize, values):
    bins, lengths = Bins(CHROMSIZES, RESOLUTION), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "_PART_VALUES", values + 2)
        for size in (chunksize, 10**6):
            held = spool.Spool(None, 0)
            for block in read_blocks(stored[0], bins, 0, 241, size):
                held.append(block)
            lengths.append([sum(len(block.cols) for block in part) for part in held.parts()])

    def add(block, by_row):
        np.add.at(by_row, block.rows(), block.counts)

    assert lengths[0] == lengths[1]
    assert (spool.add_up(add, held, (241, 3))[0] == stored[1].sum(axis=1)).all()


@given(st.lists(st.integers(1, 99), min_size=1, max_size=9), st.integers(1, 30), st.data())
def test_a_run_of_bins_is_that_of_cooler(lengths, size, data):
    sizes = {f"c{k}": length for k, length in enumerate(lengths)}
    bins, expected = Bins(sizes, size), cooler.binnify(pd.Series(sizes), size)
    first, stop = sorted(data.draw(st.integers(0, len(bins))) for _ in range(2))
    expected = expected.assign(chrom=expected["chrom"].cat.codes)[first:stop]
    assert np.column_stack(bins.table(first, stop)).tolist() == expected.to_numpy().tolist()


@pytest.mark.parametrize("dtype", ["f4", "f8", "i4", "i8"])
@pytest.mark.parametrize("n", [1, 1000, CHUNK])
def test_zlib_reads_every_kind_of_chunk(dtype, n):
    noise = np.random.default_rng(0).lognormal(10, 1, n)
    almost = np.where(np.arange(n) == n // 2, 8, 7)
    for values in (noise, np.round(noise), np.full(n, 7), almost):
        padded = np.pad(values.astype(dtype), (0, CHUNK - n))
        planes = padded.view(np.uint8).reshape(CHUNK, -1).T
        assert zlib.decompress(deflate(padded[:n])) == planes.tobytes()


@pytest.mark.parametrize("dtype", ["i2", "i4", ">i4", "u8", "f4", "f8"])
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"compression": "gzip", "chunks": (70,)},
        {"compression": "gzip", "shuffle": True, "chunks": (70,)},
        {"compression": "gzip", "shuffle": True, "fletcher32": True},
        {"compression": "lzf"},
    ],
)
def test_ranges_equal_h5py(tmp_path, dtype, layout):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        data = file.create_dataset("x", (1000,), dtype, **layout)
        data[:800] = np.random.default_rng(0).integers(30_000, size=800)
    with h5py.File(tmp_path / "x.h5") as file:
        for start, stop in ((0, 1000), (69, 71), (140, 700), (5, 5), (950, 1000)):
            np.testing.assert_array_equal(read_range(file["x"], start, stop), file["x"][start:stop])


@pytest.mark.parametrize("cuts", [[], [10, 20, 20], [CHUNK], [5, CHUNK + 7, 3 * CHUNK - 1]])
def test_segments_join_into_a_cooler(tmp_path, cuts):
    sizes = {"chrA": 5_000_000}
    matrix = draw(intensity(sizes, 5000), 0)
    pixels, dtypes = sparse(matrix), {"count": np.float32}
    with (
        create_mcool(tmp_path / "x.mcool") as file,
        write_level(file, Bins(sizes, RESOLUTION), dtypes) as level,
    ):
        for start, stop in zip([0, *cuts], [*cuts, len(pixels)], strict=True):
            with (tmp_path / "segment").open("wb") as handle:
                segment = Segment(handle, start, dtypes)
                for at in range(start, stop, 9000):
                    part = pixels[at : min(at + 9000, stop)]
                    segment.add_pixels({name: part[name].to_numpy() for name in part})
                segment.close()
            level.add_segment(tmp_path / "segment")
    uri = f"{tmp_path}/x.mcool::resolutions/{RESOLUTION}"
    assert (dense(uri) == matrix).all()
    assert cooler.Cooler(uri).info["sum"] == pixels["count"].sum()
    assert cooler.Cooler(uri).chromnames == ["chrA"]


@pytest.mark.slow
@given(st.integers(0, 99), st.integers(1, 9), st.sampled_from([500, 20_000, 70_000, 10**6]))
def test_the_sorter_equals_numpy(seed, n_pieces, room):
    rng = np.random.default_rng(seed)
    i, j = rng.integers(300, size=(2, rng.integers(1, 150_000)))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sorter, "_AT_ONCE", room)
        pixels = sorter.Sorter(300, io.BytesIO())
        for rows in np.array_split(np.arange(len(i)), n_pieces):
            pixels.add(i[rows], j[rows], (i * j)[rows])
        pieces = [(300 * a + b, counts) for a, b, counts in pixels.sorted() if len(a)]
    keys, counts = map(np.concatenate, zip(*pieces, strict=True))
    assert (keys == np.sort(300 * np.minimum(i, j) + np.maximum(i, j))).all()
    assert (counts == (keys // 300) * (keys % 300)).all()
    assert all(one[0][-1] < next_one[0][0] for one, next_one in pairwise(pieces))
