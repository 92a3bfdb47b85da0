"""Coolers as other programs and other labs write them."""

import shutil

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from maps import (
    CHROMSIZES,
    contents,
    dense,
    draw,
    intensity,
    sparse,
    write_cool,
)
from support import refusal

import coolerdiff
from coolerdiff.errors import InputError


@pytest.fixture(scope="module")
def clean(pair, tmp_path_factory):
    return contents(coolerdiff.compare(*pair, tmp_path_factory.mktemp("clean") / "o", report=False))


def every_cell(matrix, upper):
    i, j = np.triu_indices(len(matrix)) if upper else np.indices(matrix.shape).reshape(2, -1)
    return pd.DataFrame({"bin1_id": i, "bin2_id": j, "count": matrix[i, j]})


def stored_zeros(path, matrix):
    write_cool(path, every_cell(matrix, upper=True))


def square(path, matrix):
    write_cool(path, every_cell(matrix, upper=False), symmetric_upper=False)


def floats(path, matrix):
    write_cool(path, sparse(matrix.astype(np.float32)))


def small_integers(path, matrix):
    write_cool(path, sparse(matrix.astype(np.uint16)), h5opts={"compression": "lzf"})


def reordered_without_prefix(path, matrix):
    order = np.r_[150:241, :150]
    write_cool(path, sparse(matrix[np.ix_(order, order)]), {"2": 903_000, "1": 1_500_000})


def extra_contigs(path, matrix):
    order = np.r_[0:3, :150, 5:9, 150:241, 7]
    sizes = {"a": 30_000, "chr1": 1_500_000, "b": 40_000, "chr2": 903_000, "c": 5}
    write_cool(path, sparse(matrix[np.ix_(order, order)]), sizes)


def schema_2_with_divisive_weights(path, matrix):
    with h5py.File(write_cool(path, sparse(matrix)), "r+") as file:
        for name in ("sum", "storage-mode", "format-version", "nnz"):
            del file.attrs[name]
        file["bins/KR"] = file["bins/weight"] = np.arange(241.0)


def legacy_zoom_levels(path, matrix):
    write_cool(f"{path}::/0", sparse(matrix))


def read_only(path, matrix):
    write_cool(path, sparse(matrix)).chmod(0o444)
    path.parent.chmod(0o555)


@pytest.mark.slow
@pytest.mark.parametrize(
    "write",
    [
        stored_zeros,
        square,
        floats,
        small_integers,
        reordered_without_prefix,
        extra_contigs,
        schema_2_with_divisive_weights,
        legacy_zoom_levels,
        read_only,
    ],
)
def test_the_result_is_that_of_a_clean_file(write, matrices, pair, clean, tmp_path, compare):
    path = tmp_path / "données, à part" / "ko.cool"
    path.parent.mkdir()
    write(path, matrices[1])
    result = compare(pair[0], str(path))
    assert contents(result) == clean
    assert ("Left out, because not every sample has them: a, b, c" in result.summary()) == (
        write is extra_contigs
    )


@pytest.mark.slow
@pytest.mark.parametrize("write", [stored_zeros, square, reordered_without_prefix, extra_contigs])
def test_store_follows_the_order_of_each_file(write, matrices, pair, result, tmp_path):
    write(tmp_path / "ko.cool", matrices[1])
    coolerdiff.normalize([shutil.copy(pair[0], tmp_path), tmp_path / "ko.cool"], store="j")
    stored = cooler.Cooler(str(tmp_path / "ko.cool")).matrix(field="j", balance="j_weight")
    expected = cooler.Cooler(f"{result.maps['ko']}::resolutions/10000").matrix()
    name = "2" if write is reordered_without_prefix else "chr2"
    np.testing.assert_allclose(stored.fetch(name), expected.fetch("chr2"), rtol=1 / 60_000)


@pytest.mark.slow
def test_odd_names_and_tiny_or_empty_chromosomes(tmp_path, compare):
    sizes = {"2L": 400_000, "NC_000001.11": 500_000, "tiny": 30_000, "chr": 300_000, "NA": 300_000}
    sizes["chrY"] = 200_000
    means = intensity(sizes)
    means[-20:, :] = means[:, -20:] = 0
    paths = [
        write_cool(tmp_path / f"{seed}.cool", sparse(draw(means, seed)), sizes) for seed in (1, 2)
    ]
    result = compare(*paths)
    assert result.level()["skipped"] == {"tiny": "fewer than 5 bins", "chrY": "no reads"}
    assert result.trend()["region"].unique().tolist() == ["2L", "NC_000001.11", "chr", "NA"]
    assert not result.table("chr").empty


@pytest.mark.slow
@pytest.mark.parametrize("method", ["count", "hicdiff", "hiccompare"])
@pytest.mark.parametrize("depths", [(0.5, 0.5), (2000, 20), (0.02, 0.2), (0.002, 50)])
def test_sparse_and_unequal_maps(tmp_path, compare, depths, method):
    paths = [
        write_cool(tmp_path / f"{k}.cool", sparse(draw(intensity(depth=d), k)))
        for k, d in enumerate(depths)
    ]
    if method == "count" and depths[1] > 1000 * depths[0]:
        with pytest.raises(InputError, match="too few reads to use in 0 "):
            compare(*paths)
        return
    result = compare(*paths, method=method, report=True)
    assert np.isfinite(result.table()["log2fc"]).all()
    assert method != "count" or result.calls().empty
    for path, written in zip(paths, result.maps.values(), strict=True):
        assert (dense(f"{written}::resolutions/10000", field="count_raw") == dense(path)).all()
        assert np.isfinite(dense(f"{written}::resolutions/10000")).all()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["count", "hicdiff", "hiccompare"])
def test_the_same_file_on_both_sides(pair, compare, method):
    result = compare(pair[0], cooler.Cooler(str(pair[0])), method=method)
    assert result.samples == ["wt_1", "wt_2"]
    assert result.calls().empty
    assert (result.table()["log2fc"] == 0).all()


@pytest.mark.slow
def test_counts_beyond_int32(matrices, tmp_path, compare):
    huge = [draw(intensity(), seed).astype(np.int64) * 10_000_019 for seed in (1, 2)]
    result = compare(*(write_cool(tmp_path / f"{k}.cool", sparse(m)) for k, m in enumerate(huge)))
    assert (dense(f"{result.maps['0']}::resolutions/10000", field="count_raw") == huge[0]).all()
    assert result.table()["log2fc"].median() == pytest.approx(0, abs=0.05)


def damaged(source, path, column, values):
    with h5py.File(shutil.copy(source, path), "r+") as file:
        data = file[column][:].astype(np.result_type(file[column].dtype, *values))
        data[70 : 70 + len(values)] = values
        del file[column]
        file[column] = data
    return path


@pytest.mark.parametrize(
    ("column", "values", "cause"),
    [
        ("pixels/bin2_id", [71, 70], "unsorted or duplicated"),
        ("pixels/bin2_id", [70, 70], "unsorted or duplicated"),
        ("pixels/bin1_id", [5], "unsorted or duplicated"),
        ("pixels/bin2_id", [10**9], "unsorted or duplicated"),
        ("pixels/count", [-1], "negative"),
        ("pixels/count", [np.nan], "NaN"),
        ("pixels/count", [np.inf], "infinite"),
        ("pixels/count", [2.5], "--method hicdiff"),
        ("indexes/bin1_offset", [10**9], "row index"),
    ],
)
def test_damaged_tables_are_refused(pair, tmp_path, compare, column, values, cause):
    with pytest.raises(coolerdiff.InputError, match=cause):
        compare(pair[0], damaged(pair[1], tmp_path / "bad.cool", column, values))
    assert [path.name for path in tmp_path.iterdir()] == ["bad.cool"]


@pytest.mark.slow
def test_damaged_bytes_are_refused_or_harmless(pair, clean, tmp_path, compare):
    data, path, refused = pair[1].read_bytes(), tmp_path / "ko.cool", 0
    for at in np.linspace(0, len(data) - 64, 25, dtype=int):
        path.write_bytes(data[:at] + b"\xa5" * 64 + data[at + 64 :])
        try:
            assert contents(compare(pair[0], path)) == clean
        except coolerdiff.InputError:
            refused += 1
    assert refused >= 10


def test_unusable_inputs_get_one_line(pair, matrices, tmp_path):
    def cause(test):
        return refusal("compare", pair[0], test, "-o", tmp_path / "out")

    pixels, path = sparse(matrices[1]), tmp_path / "x.cool"
    assert "No such file" in cause(path)
    assert "Is a directory" in cause(tmp_path)
    assert "no group" in cause(f"{pair[1]}::resolutions/5")
    path.write_bytes(pair[1].read_bytes()[:30_000])
    assert "truncated" in cause(path)
    path.write_text("hello")
    assert "not a cooler" in cause(path)
    assert "different genomes" in cause(write_cool(path, pixels, {**CHROMSIZES, "chr2": 903_005}))
    assert "shares no chromosome" in cause(write_cool(path, pixels, {"I": 2_410_000}))
    assert "share no resolution" in cause(write_cool(path, pixels, resolution=4000))
    assert "--method hicdiff" in cause(write_cool(path, pixels.assign(count=pixels["count"] / 3)))
    assert "no reads" in cause(write_cool(path, pixels[:0]))
    assert "limit is 1,000" in cause(",".join([str(pair[1])] * 1000))
    with h5py.File(write_cool(path, pixels), "r+") as file:
        del file["bins/start"]
        file.create_dataset("bins/start", (10**10,), "i4", chunks=True)
    assert "limit is 100,000,000" in cause(path)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "name",
    [
        "Caulobacter.mcool",
        "cooler_test_file.mcool",
        "hic2cool_0.4.2_single_res.cool",
        "hic2cool_0.7.0_multi_res.mcool",
        "liver_18_10M.mcool",
        "matrix.mcool",
        "test_cool_no_norms.multi.cool",
    ],
)
def test_files_of_other_programs(data, compare, name):
    path = data / "hic/formats" / name
    result = compare(path, path)
    levels = [cooler.Cooler(f"{path}::{group}") for group in cooler.fileops.list_coolers(str(path))]
    stored = next(level for level in levels if level.binsize == result.resolutions[0])
    written = cooler.Cooler(f"{next(iter(result.maps.values()))}::resolutions/{stored.binsize}")
    assert np.array_equal(
        written.pixels()["count_raw"][:], stored.pixels()[:].query("count > 0")["count"]
    )
    assert result.calls().empty


def test_odd_public_files(data, tmp_path, compare):
    formats, out = data / "hic/formats", ("-o", tmp_path / "out")
    result = compare(formats / "GM19238_Rep1.cool", formats / "GM19238_Rep2.mcool")
    assert list(result.chromsizes) == ["chr22"]
    assert result.level()["tested"] > 1000
    assert len(result.calls()) <= 20
    variable, asymmetric = formats / "toy.symm.upper.var.cool", formats / "toy.asymm.2.cool"
    assert "cooler cload" in refusal("compare", variable, variable, *out)
    assert "cooler cload" in refusal("normalize", variable, *out)
    assert "coolerdiff convert" in refusal("compare", formats / "liver_18_10M.hic", variable, *out)
    with pytest.raises(coolerdiff.InputError, match="not symmetric"):
        compare(asymmetric, asymmetric)
    balanced = formats / "gm12878_KR.cool"
    assert "raw file" in refusal("compare", balanced, balanced, *out)
    assert (
        compare(balanced, balanced, method="hicdiff", resolutions="2.5Mb").level()["tested"] > 10**4
    )
    contigs = formats / "manycontigs.1.cool"
    assert len(compare(contigs, contigs, resolutions=100).level()["skipped"]) == 10_000
