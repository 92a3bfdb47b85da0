"""Reading bigWig files, and their zoom levels, against pybigtools and UCSC's code."""

import struct

import bbi
import numpy as np
import pybigtools
import pytest

from coolerdiff import InputError
from coolerdiff.higlass.bigwig import write_bin_track
from coolerdiff.io.bigwig import BigWig
from coolerdiff.io.bins import Bins


def test_a_file_of_many_sections_and_chromosomes(tmp_path):
    rng = np.random.default_rng(0)
    lengths = {f"c{k:03}": 10**4 for k in range(300)} | {"long": 10**7}
    rows = [
        (name, start, start + 7, float(np.float32(rng.normal())))
        for name, length in lengths.items()
        for start in range(0, length, 1000)
    ]
    pybigtools.open(str(tmp_path / "x.bw"), "w").write(lengths, iter(rows))
    file = BigWig(tmp_path / "x.bw")
    assert file.chromsizes == lengths
    assert [(name, *row) for name in lengths for row in file.intervals(name).tolist()] == rows
    assert file.intervals("absent").shape == (0, 3)
    (tmp_path / "x.bw").write_bytes((tmp_path / "x.bw").read_bytes()[:20_000])
    with pytest.raises(InputError, match="truncated"):
        BigWig(tmp_path / "x.bw")


@pytest.mark.parametrize(("kind", "items"), [(2, ("IfIf", 10, 0.5, 30, 2)), (3, ("ff", 0.5, 2))])
@pytest.mark.parametrize("order", "<>")
def test_uncompressed_sections_of_variable_and_fixed_steps(tmp_path, order, kind, items):
    """pybigtools writes neither, so the file is made from the format's tables, and read by both."""

    def pack(layout, *values):
        return struct.pack(order + layout, *values)

    tree = pack("4I2Q?xHc2I", 0x78CA8C91, 1, 1, 8, 1, 0, True, 1, b"c", 0, 99)
    data = pack("Q5IBxH", 1, 0, 10, 35, 20, 5, kind, 2) + pack(*items)
    at, end, extent = 64 + len(tree), 64 + len(tree) + len(data), (0, 10, 0, 35)
    index = pack("2IQ4IQ2I", 0x2468ACE0, 1, 1, *extent, end, 1, 0)
    index += pack("?xH4I2Q", True, 1, *extent, at + 8, len(data) - 8)
    head = pack("I2H3Q32x", 0x888FFC26, 4, 0, 64, at, end)
    (path := tmp_path / "x.bw").write_bytes(head + tree + data + index)
    expected = [(10, 15, 0.5), (30, 35, 2)]
    assert list(pybigtools.open(str(path)).records("c")) == expected
    assert list(map(tuple, BigWig(path).intervals("c"))) == expected


def test_zoom_levels_sum_up_the_bins(tmp_path):
    bins, rng = Bins({"b": 20_480_000, "a": 5_500, "none": 900}, 1000), np.random.default_rng(0)
    values = np.where(rng.random(len(bins)) < 0.2, np.nan, rng.normal(size=len(bins)))
    values[-1] = np.nan
    write_bin_track(path := tmp_path / "x.bw", bins, values)
    with pybigtools.open(str(path)) as file:
        assert file.zooms() == [8_000, 64_000, 512_000, 4_096_000]
        for width in file.zooms():
            found = [summary for _, _, summary in file.zoom_records(width, "b")]
            cells = [own[np.isfinite(own)] for own in values[:20_480].reshape(-1, width // 1000)]
            expected = [[1000 * len(x), x.min(), x.max(), 1000 * x.sum()] for x in cells if len(x)]
            keys = ("bases_covered", "min_val", "max_val", "sum")
            np.testing.assert_allclose(
                [[own[k] for k in keys] for own in found], expected, atol=0.05
            )
    highest = bbi.fetch(str(path), "b", 0, 20_480_000, bins=1, summary="max")
    assert highest == pytest.approx(np.nanmax(values[:20_480]))


def test_even_an_empty_track_has_a_zoom_level(tmp_path):
    write_bin_track(tmp_path / "x.bw", Bins({"a": 5000}, 1000), np.full(5, np.nan))
    with pybigtools.open(str(tmp_path / "x.bw")) as file:
        assert [list(file.zoom_records(width, "a")) for width in file.zooms()] == [[]]
