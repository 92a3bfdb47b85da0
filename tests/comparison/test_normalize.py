import shutil
import stat
from collections import namedtuple

import cooler
import h5py
import numpy as np
import pytest
from maps import contents, dense
from support import refusal, run

import coolerdiff

pytestmark = pytest.mark.slow


@pytest.fixture
def inputs(pair, tmp_path):
    folder = tmp_path / "in"
    folder.mkdir()
    paths = [folder / f"{path.stem}.mcool" for path in pair]
    for source, path in zip(pair, paths, strict=True):
        cooler.zoomify_cooler(str(source), str(path), [10_000, 20_000], 10**6)
    return paths


def test_maps_equal_those_of_compare(pair, result, tmp_path):
    run("normalize", *pair, "-o", tmp_path / "out", "-r", "10kb,20kb")
    assert contents(tmp_path / "out/normalized") == contents(result.path / "normalized")
    assert "not of `compare`" in refusal("dump", tmp_path / "out")


def test_stored_columns_give_the_normalized_map(inputs, result, tmp_path):
    before = contents(inputs[0].parent)
    inputs[0].chmod(0o640)
    (tmp_path / "link.mcool").symlink_to(inputs[1])
    text = run("normalize", inputs[0], tmp_path / "link.mcool", "--store", "joint").stdout
    assert "HiGlass and cooltools read only `count`" in text
    for path, written in zip(inputs, result.maps.values(), strict=True):
        for level in ("::resolutions/10000", "::resolutions/20000"):
            stored = dense(f"{path}{level}", field="joint", balance="joint_weight")
            np.testing.assert_allclose(
                stored, dense(f"{written}{level}", balance=True), rtol=1 / 60_000
            )
    assert before.items() < contents(inputs[0].parent).items()
    assert stat.S_IMODE(inputs[0].stat().st_mode) == 0o640
    assert (tmp_path / "link.mcool").is_symlink()
    assert sorted(inputs[0].parent.iterdir()) == sorted(inputs)


def test_a_taken_name_needs_force_and_counts_are_never_replaced(inputs):
    coolerdiff.normalize(inputs, store="joint", normalize="none")
    before = contents(inputs[0].parent)
    assert "--force" in refusal("normalize", *inputs, "--store", "joint")
    for name in ("count", "bin1_id", "../chroms/name"):
        assert "cannot name" in refusal("normalize", *inputs, "--store", name, "--force")
    assert contents(inputs[0].parent) == before
    run("normalize", *inputs, "--store", "joint", "--force")
    with h5py.File(inputs[0]) as file:
        pixels = file["resolutions/10000/pixels"]
        assert (pixels["joint"][:] != pixels["count"][:]).all()


def test_too_little_space_is_refused(inputs, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    assert "disk space" in refusal("normalize", *inputs, "--store", "joint")
    assert "disk space" in refusal("compare", *inputs, "-o", tmp_path / "out")
    assert sorted(tmp_path.rglob("*")) == sorted([inputs[0].parent, *inputs])


def test_force_leaves_no_column_of_the_earlier_run(inputs):
    coolerdiff.normalize(inputs, store="joint")
    again = coolerdiff.normalize(inputs, store="joint", force=True, resolutions=10_000)
    assert "wt has no stored columns at 20 kb." in again.notes
    with h5py.File(inputs[0]) as file:
        assert ["joint" in level["pixels"] for level in file["resolutions"].values()] == [
            True,
            False,
        ]
