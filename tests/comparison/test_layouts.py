"""Coolers whose bins or levels are unusual, and maps whose reads lie in one place."""

import shutil

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from maps import dense, draw, intensity, sparse, write_cool

import coolerdiff
from coolerdiff.experiment.samples import open_samples, shared_genome
from coolerdiff.io.cool.source import find_sources
from coolerdiff.plan.survey import depth_ten_out

QUICK = {"maps": False, "report": False, "analyses": "pixels"}
LOCUS = {"chr1": 1_000_000}


def locus(seed):
    return sparse(draw(intensity(LOCUS), seed))


@pytest.mark.slow
def test_levels_wider_than_every_chromosome_or_unfinished(pair, tmp_path):
    path = tmp_path / "x.mcool"
    cooler.zoomify_cooler(str(pair[0]), str(path), [10_000, 20_000, 2_500_000], 10**6)
    with h5py.File(path, "r+") as file:
        assert file["resolutions/2500000"].attrs["bin-type"] == "variable"
        del file["resolutions/20000/indexes"]
    assert coolerdiff.compare(path, pair[1], **QUICK).resolutions == [10_000, 2_500_000]
    with pytest.raises(coolerdiff.InputError, match="incomplete"):
        find_sources(path, "/resolutions/20000")


@pytest.mark.slow
def test_a_cooler_of_loci_equals_the_whole_map(tmp_path):
    """Of one locus with a gap in it, against a map of the whole chromosome."""
    ids = np.r_[300:350, 360:410]
    bins = pd.DataFrame({"chrom": "chr1", "start": ids * 10_000, "end": (ids + 1) * 10_000})
    cooler.create_cooler(str(tmp_path / "a.cool"), bins, locus(1))
    whole = []
    for seed, name in ((1, "whole.cool"), (2, "b.cool")):
        pixels = locus(seed)
        pixels[["bin1_id", "bin2_id"]] = ids[pixels[["bin1_id", "bin2_id"]]]
        whole.append(write_cool(tmp_path / name, pixels, {"chr1": 5_123_456}))
    options = QUICK | {"names": "a,b", "resolutions": "10kb,20kb"}
    found, expected = (
        coolerdiff.compare(a, whole[1], **options) for a in (tmp_path / "a.cool", whole[0])
    )
    assert expected.table(resolution=10_000)["start1"].min() == 3_000_000
    for size in found.resolutions:
        pd.testing.assert_frame_equal(found.table(resolution=size), expected.table(resolution=size))

    for first in (tmp_path / "a.cool", whole[0]):
        coolerdiff.normalize([first, whole[1]], store="j", force=True)
    stored = [
        dense(path, field="j", balance="j_weight") for path in (tmp_path / "a.cool", whole[0])
    ]
    np.testing.assert_allclose(stored[0], stored[1][np.ix_(ids, ids)], rtol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("step", [1, -1])
def test_a_dropped_last_bin_is_not_tested(matrices, tmp_path, step):
    kept = np.r_[:149, 150:240]
    sizes = {"chr1": 1_490_000, "chr2": 900_000}
    short = write_cool(tmp_path / "b.cool", sparse(matrices[1][np.ix_(kept, kept)]), sizes)
    long = write_cool(
        tmp_path / "a.cool", sparse(matrices[0]), {"chr1": 1_493_712, "chr2": 903_000}
    )
    result = coolerdiff.compare(*[long, short][::step], **QUICK)
    assert "some maps end before it: chr1:1,490,000-1,493,712, chr2:900,000" in result.summary()
    table = result.table()
    assert table.groupby("chrom1", observed=True)["end2"].max().to_dict() == sizes
    i, j = (
        table[end] // 10_000 + 150 * (table["chrom1"] == "chr2") for end in ("start1", "start2")
    )
    assert (table["raw_b"] == matrices[1][i, j]).all()


def test_coarse_bins_do_not_hide_another_assembly(tmp_path):
    paths = [
        write_cool(tmp_path / f"{length}.cool", locus(1), {"chr1": length}, 10**6)
        for length in (249_250_621, 248_956_422)
    ]
    with pytest.raises(coolerdiff.InputError, match="different genomes or assemblies"):
        shared_genome(open_samples(paths))


def test_single_cells_and_missing_filters_are_named(pair, tmp_path):
    bins = cooler.binnify(pd.Series(LOCUS), 10_000)
    cooler.create_scool(str(tmp_path / "x.scool"), bins, {"c1": locus(1), "c2": locus(2)})
    with pytest.raises(coolerdiff.InputError, match=r"2 single cells.*coolerdiff pool"):
        find_sources(tmp_path / "x.scool")
    with h5py.File(shutil.copy(pair[0], tmp_path / "x.cool"), "r+") as file:
        n = len(file.pop("pixels/count"))
        file.create_dataset(
            "pixels/count", (n,), "i4", compression=32015, allow_unknown_filter=True
        )
    with pytest.raises(coolerdiff.InputError, match="filter 32015, which is not installed"):
        find_sources(tmp_path / "x.cool")


def test_the_assembly_of_a_file_by_hictk_is_kept(pair, tmp_path):
    with h5py.File(shutil.copy(pair[0], tmp_path / "x.cool"), "r+") as file:
        del file.attrs["genome-assembly"]
        file.attrs["assembly"] = "toy1"
    assert find_sources(tmp_path / "x.cool")[10_000].assembly == "toy1"


def captured(path, seed):
    """100 deep bins on the smallest of five chromosomes, which all have thin reads."""
    rng = np.random.default_rng(seed)
    start = rng.integers(0, 4490, 20_000) * 2
    thin = pd.DataFrame({"bin1_id": start, "bin2_id": start + rng.integers(0, 20, len(start))})
    deep = locus(seed) + np.array([8500, 8500, 0])
    pixels = pd.concat([thin.assign(count=1), deep]).groupby(["bin1_id", "bin2_id"]).sum()
    sizes = {f"chr{k}": 20_000_000 for k in range(1, 5)} | {"chr5": 10_000_000}
    write_cool(path.with_suffix(".cool"), pixels.reset_index(), sizes)
    cooler.zoomify_cooler(str(path.with_suffix(".cool")), str(path), [10_000, 100_000], 10**6)
    return path


@pytest.mark.slow
def test_depth_is_judged_where_the_reads_are(tmp_path):
    paths = [captured(tmp_path / f"{seed}.mcool", seed) for seed in (1, 2)]
    samples = open_samples(paths)
    views = [pd.DataFrame({"chrom": [name], "start": 0, "end": 10**7}) for name in ("chr5", "chr1")]
    depths = [depth_ten_out(samples, shared_genome(samples), 10_000, v) for v in (None, *views)]
    assert depths[:2] == pytest.approx([400 / 11] * 2, rel=0.15)
    assert depths[2] < 1
    result = coolerdiff.compare(*paths, **QUICK)
    assert result.resolutions[0] == 10_000
    assert "Too sparse to test much at 10 kb" not in result.summary()
