from dataclasses import replace

import cooler
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff.present import marks, reading
from coolerdiff.present.heatmap import Window
from coolerdiff.present.reading import Budget, Scope, spread


@given(st.integers(0, 500), st.integers(0, 5000), st.integers(1, 64), st.integers(1, 20))
def test_spread_takes_all_pieces_or_some_from_all_over(start, length, size, most):
    pieces = spread(start, start + length, size, most)
    taken = [row for low, high in pieces for row in range(low, high)]
    assert len(pieces) <= most
    assert taken == sorted(set(taken) & set(range(start, start + length)))
    assert all(low // size == (high - 1) // size for low, high in pieces if high > low)
    if len(pieces) < most:
        assert len(taken) == length
    assert np.diff([start, *taken, start + length]).max() <= 2 * (length / most + 2 * size)


@pytest.mark.slow
def test_a_sample_of_pixels_is_repeatable_and_covers_the_genome(result, monkeypatch):
    monkeypatch.setattr(reading, "CHUNK", 100)
    scope = Scope(result, 10_000, budget=Budget(40, 2000, 0))
    sample = pd.DataFrame(scope.pixels(["count"]))
    everything = cooler.Cooler(f"{result.diff_path}::resolutions/10000").pixels()[:]
    assert len(sample.merge(everything)) == len(sample) == pytest.approx(2000, rel=0.1)
    assert sample.equals(pd.DataFrame(scope.pixels(["count"])))
    on_chr2 = [np.mean(table["bin1_id"] >= 150) for table in (sample, everything)]
    assert on_chr2[0] == pytest.approx(on_chr2[1], abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize("region", ["chr2", "chr1:205000-505000", "chr1:210000-510000"])
def test_a_range_holds_the_pixels_that_dump_gives(result, region):
    scope, table = Scope.of(result, region, None), result.table(region)
    assert np.array_equal(
        scope.pixels([])["distance"], (table["start2"] - table["start1"]) // 10**4
    )
    assert len(scope.calls()) == np.sum(table["qvalue"] <= 0.001) > 0


@pytest.mark.parametrize("n_bytes", [128, 3000, 10**6])
def test_sampled_lines_are_whole_and_unrepeated(tmp_path, n_bytes):
    lines = [f"{k}\t{'x' * (k % 13)}\n".encode() for k in range(3000)]
    (tmp_path / "table").write_bytes(b"".join(lines))
    header, *sample = reading._some_lines(tmp_path / "table", n_bytes).readlines()
    numbers = [int(line.split(b"\t")[0]) for line in sample]
    assert header == lines[0]
    assert sample == [lines[k] for k in sorted(set(numbers))]
    assert np.mean(numbers) == pytest.approx(1500, rel=0.4)
    assert (len(sample) == 2999) == (n_bytes == 10**6)


@pytest.mark.slow
def test_calls_past_the_budget_are_sampled(result):
    scope = Scope(result, 10_000)
    some = replace(scope, budget=Budget(1, 1, 640)).calls()
    assert 0 < len(some) < len(scope.calls())
    assert set(some["pvalue"]) < set(scope.calls()["pvalue"])


@pytest.mark.slow
@given(*[st.integers(0, 149)] * 2, *[st.integers(1, 80)] * 2)
def test_windows_equal_the_matrices_of_cooler(result, row, column, height, width):
    rows, columns = (row, min(row + height, 150)), (column, min(column + width, 150))
    clr = cooler.Cooler(f"{result.maps['ko']}::resolutions/10000")
    with clr.open("r") as group:
        window = Window(result.bins(), "chr1", rows, columns)
        values = window.read(group, "count", 0) * window.product(group["bins/weight"][:])
    np.testing.assert_allclose(values, clr.matrix()[slice(*rows), slice(*columns)], rtol=1e-5)


@given(st.lists(st.integers(0, 5000), min_size=1), st.booleans())
def test_grid_counts_equal_a_histogram(distances, log):
    x = np.array(distances)
    y = np.random.default_rng(len(x)).normal(size=len(x))
    xs, ys = marks.diagonal_edges(x, 20, log), np.linspace(-1, 1, 8)
    assert (np.diff(xs) > 0).all()
    expected = np.histogram2d(y, np.maximum(x, 0.4), [ys, xs])[0]
    assert np.array_equal(marks.grid_counts(x, y, xs, ys), expected)
    assert expected.sum() == np.sum(np.abs(y) < 1)
