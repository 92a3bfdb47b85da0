"""What users stored with formats 1 and 2 opens whole. The make_released scripts wrote it."""

import io
import json
import tarfile
from contextlib import closing
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import refusal, run

import coolerdiff
from coolerdiff import chicago, plot
from coolerdiff.chicago.calling import Run
from coolerdiff.errors import OutdatedResult
from coolerdiff.higlass.app import create_app
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.result.tables import TABLES

RESULTS = ["replicated", "single", "hicdiff"]
RESULTS_2 = ["2/whole", "2/levels", "2/several/z_vs_x"]
pytestmark = pytest.mark.filterwarnings("ignore::coolerdiff.errors.OutdatedResult")


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    for name, inside in (("released.tar.xz", folder), ("released_2.tar.xz", folder / "2")):
        with tarfile.open(Path(__file__).with_name(name)) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                (inside / member.name).parent.mkdir(parents=True, exist_ok=True)
                (inside / member.name).write_bytes(archive.extractfile(member).read())
    return folder


def assert_holds(own, stored):
    """Every stored column is there with its values. Later versions may add columns."""
    assert len(stored) > 0
    pd.testing.assert_frame_equal(own[list(stored)], stored, check_dtype=False, rtol=1e-5)


@pytest.mark.parametrize("name", RESULTS)
def test_dump_prints_what_it_printed(study, name):
    dumped = pd.read_table(io.StringIO(run("dump", study / name).stdout))
    assert_holds(dumped, pd.read_table(study / f"said/{name}.tsv"))


@pytest.mark.parametrize("name", RESULTS)
def test_the_tables_and_the_summary_are_read(study, name):
    result = coolerdiff.Result(study / name)
    files = {"calls": "calls.{}.bedpe", "regions": "regions.{}.bedpe", "trend": "trend.{}.tsv"}
    files["decay"] = "qc/decay.{}.tsv"
    if name == "replicated":
        files |= {"features": "features.{}.bedpe", "dispersion": "qc/dispersion.{}.tsv"}
    for size in result.resolutions:
        for method, file in files.items():
            stored = pd.read_table(result.path / file.format(size))
            assert_holds(getattr(result, method)(size), stored)
    level = result.info["resolutions"][str(result.resolution)]
    assert f"{level['gained']:,}" in result.summary()
    assert f"{level['lost']:,}" in result.summary()
    assert [path.exists() for path in result.maps.values()] == [True] * 2 * (name == "replicated")


def test_opening_warns_of_the_effect_sizes_and_retest_says_what_to_do(study, tmp_path):
    with pytest.warns(OutdatedResult, match="effect sizes can be wrong"):
        coolerdiff.Result(study / "single")
    assert "run compare again" in refusal("retest", study / "single", "-o", tmp_path / "new")


def test_an_analysis_that_came_later_is_said_to_be_absent(study, tmp_path):
    with pytest.raises(coolerdiff.InputError, match="made without"):
        coolerdiff.Result(study / "replicated").compartments()
    assert "not run" in refusal("plot", "saddle", study / "replicated", "-o", tmp_path / "a.png")


@pytest.mark.parametrize("kind", ["md", "volcano", "decay", "map"])
@pytest.mark.parametrize("name", ["replicated", "hicdiff", "2/whole"])
def test_plots_are_drawn(study, name, kind):
    ax = Figure().subplots()
    getattr(plot, kind)(study / name, ax=ax)
    assert ax.has_data()


@pytest.mark.slow
@pytest.mark.parametrize("name", [*RESULTS, "capture", *RESULTS_2, "2/capture"])
def test_the_viewer_serves_every_track_of_every_layout(study, name):
    with closing(Catalog(study / name)) as catalog:
        client = create_app(catalog).test_client()
        for layout in catalog.layouts:
            assert client.get("/", query_string={"layout": layout}).status_code == 200
        assert len(catalog.tilesets()) >= 3
        for uid in catalog.tilesets():
            info = client.get(f"/api/v1/tileset_info/?d={uid}").json[uid]
            assert "error" not in info
            if "max_pos" in info:
                tile = uid + ".0" * (1 + len(info["max_pos"]))
                served = client.get(f"/api/v1/tiles/?d={tile}").json[tile]
                assert "error" not in served


@pytest.mark.parametrize("name", [*RESULTS, "capture"])
def test_the_viewer_lists_all_that_was_found(study, name):
    with closing(Catalog(study / name)) as catalog:
        size = catalog.stored.resolution
        counts = {own: len(catalog.entries(own, size)) for own in catalog.listings(size).lists}
        if name != "capture":
            assert counts["regions"] == len(catalog.result.regions())
            return
        calls = pd.read_table(study / "capture/calls.bedpe")
        assert counts == {"baits": calls["bait_name"].nunique(), "calls": len(calls)}
        first, second = (catalog.search(size).find(text).place for text in ("g1", "153"))
        assert first.x == second.x
        assert first.x[1] - first.x[0] < 4 * size
        assert "minSquareSize" not in create_app(catalog).test_client().get("/").text


@pytest.mark.slow
def test_stored_columns_are_read_and_their_files_compared(study, tmp_path):
    paths = [study / f"maps/{side}_1.mcool" for side in ("reference", "test")]
    first, second = (
        cooler.Cooler(f"{path}::resolutions/100000").matrix("joint", "joint_weight").fetch("chr1")
        for path in paths
    )
    assert np.nanmedian(np.diag(second, 3) / np.diag(first, 3)) == pytest.approx(1, abs=0.15)
    assert "already has" in refusal("normalize", *paths, "-r", "100kb", "--store", "joint")
    again = coolerdiff.compare(*paths, resolutions="100kb", maps=False, report=False).table()
    stored = pd.read_table(study / "said/single.tsv")
    both = again.astype({"chrom1": str}).merge(stored, on=["chrom1", "start1", "start2"])
    assert len(both) > 0.9 * len(stored)
    assert both["raw_test_1_x"].tolist() == both["raw_test_1_y"].tolist()


@pytest.mark.slow
def test_a_capture_run_is_read_and_audited(study, tmp_path):
    stored = Run(study / "capture", json.loads((study / "capture/run.json").read_text()))
    for replicate, folder in ((None, stored.path), ("rep2", stored.path / "replicates/rep2")):
        assert_holds(stored.calls(replicate), pd.read_table(folder / "calls.ibed"))
        assert (stored.table(replicate)["score"] >= 5).sum() == len(stored.calls(replicate))
    summary = chicago.audit(stored, tmp_path, simulations=10).summary
    said = json.loads((study / "said/audit.json").read_text())
    assert {name: summary[name] for name in said} == pytest.approx(said)


@pytest.mark.slow
@pytest.mark.parametrize("name", RESULTS_2)
def test_every_table_of_format_2_is_read_listed_and_summed_up(study, name):
    result = coolerdiff.Result(study / name)
    files = {
        result.path_of(t, size): (t, size) for t in TABLES.values() for size in result.resolutions
    }
    stored = [*result.path.glob("*.tsv"), *result.path.glob("*.bedpe")]
    for path in (path for path in stored if not path.name.startswith("trend")):
        rows, own = pd.read_table(path), result.read(*files[path])
        assert len(own) == len(rows)
        if len(rows):
            assert_holds(own.mask(own.isin(["", "nan"])), rows)
    assert "Decay" in result.summary()
    with closing(Catalog(result.path)) as catalog:
        size = catalog.stored.resolution
        counts = {own: len(catalog.entries(own, size)) for own in catalog.listings(size).lists}
    assert counts["regions"] == len(result.regions())
    if name == "2/whole":
        assert counts["loops"] == len(result.changed(TABLES["loops"])) > 0
        assert counts["genes"] > 0


def test_format_2_is_dumped_as_it_was_and_retest_says_what_to_do(study, tmp_path):
    dumped = pd.read_table(io.StringIO(run("dump", study / "2/whole", "-r", "500kb").stdout))
    assert_holds(dumped, pd.read_table(study / "2/said/whole.tsv"))
    for name in ("2/whole", "2/several"):
        assert "run compare again" in refusal("retest", study / name, "-o", tmp_path / "new")


PLOTS_2 = "scaling compartments saddle compartment-scores boundaries insulation domains loops"


@pytest.mark.slow
@pytest.mark.parametrize("kind", [*PLOTS_2.split(), "pileup", "trans"])
def test_the_plots_of_format_2_are_drawn(study, kind, tmp_path):
    run("plot", kind, study / "2/whole", "-o", tmp_path / "a.svg")
    assert (tmp_path / "a.svg").stat().st_size > 5000


def test_a_domain_of_format_2_is_drawn_as_the_sum_that_it_was(study):
    ax = coolerdiff.plot.domains(study / "2/whole", Figure().subplots())
    assert "Domains: contact" in (ax.get_title(), ax.get_title("left"))


def test_a_capture_comparison_of_format_2_is_read_and_drawn(study):
    result = chicago.Comparison(study / "2/capture")
    assert_holds(result.interactions(), pd.read_table(result.path / "interactions.tsv"))
    assert_holds(result.baits(), pd.read_table(result.path / "baits.tsv"))
    changed = result.interactions()["change"].isin(["gained", "lost"]).sum()
    assert f"{result.info['peaks']['gained']} gained" in result.summary()
    assert plot.bait(result, Figure().subplots()).has_data()
    with closing(Catalog(result.path)) as catalog:
        assert len(catalog.entries("peaks", catalog.stored.resolution)) == changed > 0
