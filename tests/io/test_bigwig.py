"""The reader of bigWig files, against pybigtools."""

import struct

import numpy as np
import pybigtools
import pytest

from coolerdiff import InputError
from coolerdiff.io.bigwig import BigWig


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


@pytest.mark.parametrize(
    ("kind", "items"), [(2, struct.pack("<IfIf", 10, 0.5, 30, 2)), (3, struct.pack("<ff", 0.5, 2))]
)
def test_uncompressed_sections_of_variable_and_fixed_steps(tmp_path, kind, items):
    """pybigtools writes neither, so the file is made from the format's tables, and read by both."""
    tree = struct.pack("<4I2Q?xHc2I", 0x78CA8C91, 1, 1, 8, 1, 0, True, 1, b"c", 0, 99)
    data = struct.pack("<Q5IBxH", 1, 0, 10, 35, 20, 5, kind, 2) + items
    at, end, extent = 64 + len(tree), 64 + len(tree) + len(data), (0, 10, 0, 35)
    index = struct.pack("<2IQ4IQ2I", 0x2468ACE0, 1, 1, *extent, end, 1, 0)
    index += struct.pack("<?xH4I2Q", True, 1, *extent, at + 8, len(data) - 8)
    head = struct.pack("<I2H3Q32x", 0x888FFC26, 4, 0, 64, at, end)
    (path := tmp_path / "x.bw").write_bytes(head + tree + data + index)
    expected = [(10, 15, 0.5), (30, 35, 2)]
    assert list(pybigtools.open(str(path)).records("c")) == expected
    assert list(map(tuple, BigWig(path).intervals("c"))) == expected
