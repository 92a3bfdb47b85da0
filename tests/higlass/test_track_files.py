"""The two file writers, against the readers and the aggregator of other projects."""

import bbi
import numpy as np
import pandas as pd
import pybigtools
import pytest
from clodius.cli.aggregate import _bedpe
from clodius.tiles import bed2ddb as reader
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff.higlass.bed2ddb import BEDPE, PER_TILE, write_bed2ddb
from coolerdiff.higlass.bigwig import write_bigwig
from coolerdiff.io.bins import Bins

CHROMSIZES = {"chr2": 3_000_500, "chr10": 2_000_000, "chr1": 1_100_000}


def write_bins(path, bins, values):
    write_bigwig(path, bins.chromsizes, *bins.locate(np.arange(len(bins))), values)
    return str(path)


@given(
    st.dictionaries(
        st.text("abé <&.1", min_size=1, max_size=6), st.integers(1, 30_000), min_size=1, max_size=6
    ),
    st.sampled_from([0, 0.3, 1]),
)
def test_bigwig_holds_the_finite_values(tmp_path_factory, chromsizes, missing):
    bins, rng = Bins(chromsizes, 10), np.random.default_rng(0)
    values = rng.normal(size=len(bins)).astype(np.float32)
    values[rng.random(len(bins)) < missing] = rng.choice([np.nan, np.inf])
    path = write_bins(tmp_path_factory.mktemp("bigwig") / "x.bw", bins, values)
    with pybigtools.open(path) as file:
        assert file.chroms() == chromsizes
        for index, (name, length) in enumerate(chromsizes.items()):
            own = values[bins.offsets[index] : bins.offsets[index + 1]]
            expected = [(10 * k, min(10 * k + 10, length), v) for k, v in enumerate(own)]
            assert list(file.records(name)) == [row for row in expected if np.isfinite(row[2])]


@pytest.mark.slow
@pytest.mark.parametrize("n_contigs", [1, 256, 257, 66_000])
def test_ucsc_code_finds_any_contig_in_trees_of_each_depth(tmp_path, n_contigs):
    bins = Bins({f"c{k}": 200 for k in range(n_contigs)}, 100)
    path = write_bins(tmp_path / "x.bw", bins, np.arange(len(bins), dtype=float))
    with bbi.open(path) as file:
        assert dict(file.chromsizes) == bins.chromsizes
        assert file.info["summary"]["mean"] == pytest.approx(n_contigs - 0.5)
        for k in {0, n_contigs - 1, *np.random.default_rng(0).integers(n_contigs, size=20)}:
            assert file.fetch(f"c{k}", 0, 200, bins=2).tolist() == [2 * k, 2 * k + 1]


def test_ucsc_code_reads_an_empty_bigwig(tmp_path):
    bins = Bins(CHROMSIZES, 100_000)
    path = write_bins(tmp_path / "x.bw", bins, np.full(len(bins), np.nan))
    assert np.isnan(bbi.fetch(path, "chr10", 0, 1000, missing=np.nan)).all()


def random_pairs(n):
    rng = np.random.default_rng(1)
    rows = [
        (str(chrom), start, start + 1000, str(chrom), end, end + 1000)
        for chrom in rng.choice(list(CHROMSIZES), n)
        for start, end in [sorted(1000 * rng.integers(1000, size=2))]
    ]
    pairs = pd.DataFrame(rows, columns=list(BEDPE))
    return pairs.assign(importance=rng.permutation(n).astype(float))


def write_pairs(path, pairs):
    write_bed2ddb(path, CHROMSIZES, pairs, pairs["importance"].to_numpy())
    return str(path)


def rectangles(path, zoom):
    """What stock clodius serves in each tile of a zoom level."""
    ids = [f"u.{zoom}.{x}.{y}" for x in range(2**zoom) for y in range(2**zoom)]
    keys = ("importance", "xStart", "xEnd", "yStart", "yEnd", "chrOffset")
    return {
        name: {(*(row[key] for key in keys), *row["fields"][:6]) for row in tile}
        for name, tile in reader.tiles(path, ids)
    }


@pytest.mark.parametrize("n", [0, 90])
def test_bed2ddb_is_served_like_that_of_clodius(tmp_path, n):
    pairs, sizes = random_pairs(n), tmp_path / "sizes"
    pairs.to_csv(tmp_path / "x.bedpe", sep="\t", index=False)
    pd.Series(CHROMSIZES).to_csv(sizes, sep="\t", header=False)
    ours, theirs = write_pairs(tmp_path / "ours", pairs), str(tmp_path / "theirs")
    options = {"has_header": True, "chromsizes_filename": str(sizes), "importance_column": 7}
    _bedpe(str(tmp_path / "x.bedpe"), theirs, **options)
    assert reader.tileset_info(ours) == reader.tileset_info(theirs)
    assert len(rectangles(ours, 0)["u.0.0.0"]) == n
    for zoom in (0, 1, 3):
        assert rectangles(ours, zoom) == rectangles(theirs, zoom)


@pytest.mark.slow
def test_the_most_important_rectangles_come_first_and_all_come_in_the_end(tmp_path):
    path = write_pairs(tmp_path / "x", random_pairs(3000))
    shown = [{row[0] for tile in rectangles(path, z).values() for row in tile} for z in range(5)]
    assert shown[0] == set(range(3000 - PER_TILE, 3000))
    assert shown[0] < shown[1] < shown[2] <= shown[3] <= shown[4] == set(range(3000))


def test_a_solid_block_of_calls_is_whole_once_its_pixels_can_be_told_apart(tmp_path):
    start1, start2 = 1000 * np.indices((100, 100)).reshape(2, -1)
    columns = ("chr2", start1, start1 + 1000, "chr2", start2, start2 + 1000)
    pairs = pd.DataFrame(dict(zip(BEDPE, columns, strict=True))).assign(importance=1.0)
    # At this level a tile is 131 pixels of the map wide.
    [(_, tile)] = reader.tiles(write_pairs(tmp_path / "x", pairs), ["u.6.0.0"])
    assert len({row["uid"] for row in tile}) == 10_000
