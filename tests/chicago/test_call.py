"""``chicago call`` and ``chicago design`` on simulated data."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
import pytest
from chicago.experiment import SETTINGS, Experiment
from support import refusal, run

from coolerdiff import chicago
from coolerdiff.chicago.formats.design_folder import open_design
from coolerdiff.chicago.formats.exports import write_exports
from coolerdiff.higlass.catalog import Catalog

PAIR = ["baitID", "otherEndID"]


def table(folder):
    return pd.read_parquet(Path(folder, "table.parquet"))


def text(path):
    return pd.read_csv(path, sep="\t", engine="pyarrow")


def test_calls_are_the_planted_interactions(study, experiment):
    rows = table(study / "run")
    bait, other = experiment.baits.searchsorted(rows.baitID - 101), rows.otherEndID - 101
    plain = ~rows.isBait2bait
    planted, called = experiment.planted[bait, other][plain], rows.score[plain] >= 5
    assert called.sum() > 200
    assert planted[called].mean() > 0.9
    assert called[planted].mean() > 0.8


@pytest.mark.slow
def test_a_replicate_is_called_as_if_it_were_alone(study, tmp_path):
    alone = chicago.call(study / "rep2.chinput", study / "design", tmp_path, settings=SETTINGS)
    pd.testing.assert_frame_equal(alone.table(), table(study / "run/replicates/rep2"))
    assert len(alone.calls()) == alone.info["calls"] == len(text(alone.path / "peakmatrix.txt"))


@pytest.mark.slow
def test_a_made_design_carries_its_settings(inputs, study):
    maps = ["design/x.rmap", "design/x.baitmap"]
    run("chicago", "design", *maps, "--max-dist", 410_000, "-o", "made")
    others = {name: value for name, value in SETTINGS.items() if name != "maxLBrownEst"}
    result = chicago.call("rep1.chinput", "made", "run", settings=others)
    pd.testing.assert_frame_equal(result.table(), table(study / "run/replicates/rep1"))
    Path("settings").write_text("binsize 10000\n")
    line = refusal(*inputs[:4], "--design", "made", "--settings", "settings", "-o", "other")
    assert "binsize is set to 10000" in line


@pytest.mark.slow
def test_an_npb_of_another_baitmap_is_reported(inputs):
    run(
        "chicago",
        "design",
        "design/x.rmap",
        "design/x.baitmap",
        "--max-dist",
        400_000,
        "-o",
        "made",
    )
    lines = Path("made/x.npb").read_text().splitlines(keepends=True)
    Path("design/x.npb").write_text("".join(lines))
    assert "does not follow" not in run(*inputs).stderr
    Path("design/x.npb").write_text("".join(lines[:-1]))
    assert "x.npb does not follow" in run(*inputs, "--force").stderr


@pytest.mark.slow
@pytest.mark.parametrize("square", [False, True])
def test_a_cooler_of_fragments_gives_what_its_chinput_does(study, experiment, tmp_path, square):
    rows = text(study / "rep1.chinput")
    # In another order, without the prefix, and with a contig that the rmap lacks.
    bins = experiment.rmap.assign(start=lambda t: t.start - 1, chrom=lambda t: t.chrom.str[3:])
    extra = pd.DataFrame({"chrom": ["Un"], "start": 0, "end": 500, "id": 0})
    bins = pd.concat([extra, bins.sort_values(["chrom", "start"])], ignore_index=True)
    ends = [pd.Index(bins["id"]).get_indexer(rows[name]) for name in PAIR]
    pixels = pd.DataFrame({"bin1_id": np.append(*ends), "bin2_id": np.append(*ends[::-1])})
    pixels = pixels.assign(count=np.tile(rows.N, 2)).drop_duplicates()
    pixels.loc[-1] = [0, ends[0][0], 7]
    pixels = pixels if square else pixels.query("bin1_id <= bin2_id")
    path = str(tmp_path / "rep1.cool")
    cooler.create_cooler(
        path, bins.drop(columns="id"), pixels, symmetric_upper=not square, triucheck=False
    )
    result = chicago.call(
        cooler.Cooler(path), study / "design", tmp_path / "run", settings=SETTINGS
    )
    pd.testing.assert_frame_equal(result.table(), table(study / "run/replicates/rep1"))


def test_a_cooler_of_fixed_bins_is_refused(inputs, study):
    inputs[2] = f"{study}/run/reads.mcool::/resolutions/5000"
    assert "not the rmap's fragments" in refusal(*inputs)
    inputs[2] = f"{study}/run/reads.mcool"
    assert "no cooler of one resolution" in refusal(*inputs)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["max", "min"])
def test_bait_bait_scores_are_combined(inputs, study, experiment, how):
    run(*inputs, "--bait-bait", how)
    rows = table("run")
    pd.testing.assert_frame_equal(rows, table(study / "run"))
    reverse = rows[[*PAIR, "score"]].set_axis([*PAIR[::-1], "reverse"], axis=1)
    rows = rows.merge(reverse, "left", PAIR)
    rows["combined"] = rows[["score", "reverse"]].agg(how, axis=1)
    expected, calls = rows.query("combined >= 5"), text("run/calls.ibed")
    assert len(calls) == len(expected) != (rows.score >= 5).sum()
    np.testing.assert_allclose(np.sort(calls.score), np.sort(expected.combined), atol=0.0051)
    pairs = len({frozenset(pair) for pair in expected[PAIR].to_numpy().tolist()})
    assert len(text("run/calls.bedpe")) == pairs
    assert len(Path("run/calls_washU_text.txt").read_text().splitlines()) == pairs


def test_exports_of_awkward_calls(tmp_path):
    (tmp_path / "a.rmap").write_text("1\t1\t100\t1\n1\t101\t900\t2\n1\t901\t1000\t3\n")
    (tmp_path / "a.baitmap").write_text('1\t1\t100\t1\tNA\n1\t901\t1000\t3\ta,5"b\n')
    calls = pd.DataFrame({"bait": [0, 1], "other": [2, 0], "count": 4, "score": 10.0})
    write_exports(tmp_path, calls, open_design(tmp_path, {}).fragments)
    assert (tmp_path / "calls.ibed").read_text().splitlines()[1:] == [
        '1\t1\t100\tNA\t1\t901\t1000\ta,5"b\t4\t10',
        '1\t901\t1000\ta,5"b\t1\t1\t100\t.\t4\t10',
    ]
    # R loses both directions of a tie.
    assert (tmp_path / "calls_washU_text.txt").read_text() == "chr1,1,100\tchr1,901,1000\t10\n"
    assert (
        (tmp_path / "calls.bedpe").read_text().split("\n")[1].startswith("1\t0\t100\t1\t900\t1000")
    )


@pytest.mark.slow
def test_the_text_table_has_every_digit(inputs):
    run(*inputs[:3], *inputs[4:], "--tsv")
    own, stored = text("run/table.tsv.gz"), table("run")
    numbers = stored.select_dtypes(exclude="category").columns
    pd.testing.assert_frame_equal(
        own[numbers], stored[numbers], check_dtype=False, check_exact=True
    )


@pytest.mark.slow
def test_subsets_for_the_dispersion_are_seeded(study, tmp_path):
    settings = SETTINGS | {"brownianNoise.subset": 60}
    arguments = study / "rep1.chinput", study / "design", tmp_path
    first, again, other = (
        chicago.call(*arguments, settings=settings, seed=seed, force=True).info
        for seed in (None, 0, 1)
    )
    assert first["dispersion_samples"] == again["dispersion_samples"] != other["dispersion_samples"]
    assert len(set(first["dispersion_samples"])) == 5
    whole = json.loads((study / "run/replicates/rep1/run.json").read_text())["dispersion"]
    assert first["dispersion"] == pytest.approx(whole, rel=0.1)


@pytest.mark.slow
@pytest.mark.usefixtures("undrawn")
def test_one_chromosome_gets_scores_and_an_audit(tmp_path):
    run("chicago", "call", *Experiment(1, ["2L"], 600, 40).write(tmp_path), "-o", tmp_path / "run")
    rows = table(tmp_path / "run")
    assert np.isfinite(rows[["log.p", "log.w", "score"]]).all(axis=None)
    assert (rows.score >= 5).sum() > 20
    summary = chicago.audit(tmp_path / "run", tmp_path / "audit", simulations=10).summary
    assert summary["translocations"] is None
    assert summary["runs"]["merged"]["quirks"]["trans_as_near"]


@pytest.mark.slow
def test_a_run_without_calls_can_be_viewed_and_audited(inputs):
    run(*inputs, "--cutoff", 1e9)
    assert text("run/calls.ibed").empty
    assert text("run/peakmatrix.txt").empty
    assert chicago.audit("run/peakmatrix.txt", "audit").summary["replicate_fdr"] is None
    source = Catalog("run")
    assert source.scene().places == []
    source.close()


def test_the_map_holds_each_read_once(study, experiment, tmp_path):
    moved = shutil.copytree(study / "run", tmp_path / "moved")
    rows = []
    for name in ("rep1", "rep2"):
        pairs = text(study / f"{name}.chinput")
        ends = np.sort(pairs[PAIR].to_numpy() - 101, axis=1)
        pairs = pd.DataFrame(ends).assign(N=pairs.N).drop_duplicates()
        rows.append(pairs[pairs[1] - pairs[0] > 1])
    rows = pd.concat(rows)
    for uri in cooler.fileops.list_coolers(str(moved / "reads.mcool")):
        matrix = cooler.Cooler(f"{moved}/reads.mcool::{uri}")
        offsets = np.array([matrix.offset(name) for name in matrix.chromnames])
        bins = offsets[experiment.chrom] + (experiment.middle - 1) // matrix.binsize
        expected = rows.groupby([bins[rows[0]], bins[rows[1]]]).N.sum().reset_index()
        np.testing.assert_array_equal(matrix.pixels()[:], expected)
    source = Catalog(moved)
    assert set(source.tilesets()) == {"reads", "calls", "baits", "ends"}
    ((_, outlines),) = source.tilesets()["calls"].tiles(["calls.0.0.0"])
    corners = {(box["xStart"], box["yStart"]) for box in outlines}
    assert len(corners & {corner[::-1] for corner in corners}) > 0.9 * len(corners) > 0
    source.close()


def test_the_viewer_lists_each_baits_best_call_and_outlines_its_pixel(study):
    calls, catalog = text(study / "run/calls.bedpe"), Catalog(study / "run")
    places = catalog.scene().places
    assert any("trans" in place.detail for place in places)
    for place in places:
        name = place.label.rpartition(" (")[0]
        own = calls[(calls["bait_name"] == name) | (calls["other_end_name"] == name)]
        call = own.loc[own["score"].idxmax()]
        assert place.detail.startswith(f"score {call.score:.1f}")
        assert ("trans" in place.detail) == (call.chrom1 != call.chrom2)
        for window, extent in zip(place.window(5000), (place.x, place.y), strict=True):
            assert window[0] < extent[0] < extent[1] < window[1]
    with closing(sqlite3.connect(study / "run/tracks/calls.bed2ddb")) as database:
        outlines = database.execute("SELECT fields FROM intervals LIMIT 40").fetchall()
    reads = cooler.Cooler(f"{study}/run/reads.mcool::resolutions/5000").matrix(balance=False)
    for (fields,) in outlines:
        ranges = "{}:{}-{} {}:{}-{}".format(*fields.split()).split()
        assert reads.fetch(*ranges).item() > 1
    catalog.close()


@pytest.mark.slow
def test_a_four_base_cutter_gets_the_advised_limits_unless_they_are_fixed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = Experiment(5, ["1"], 1500, 12, lengths=(20, 800)).write(Path(), replicates=1)

    def call(*options):
        said = run("chicago", "call", *arguments, *options, "-o", "run", "--force").stderr
        used = json.loads(Path("run/run.json").read_text())["settings"]
        return used["minFragLen"], used["maxFragLen"], "four-base cutter" in said

    assert call() == (75, 1200, True)
    assert table("run").otherEndLen.min() == 75
    maps = ["chicago", "design", "design/x.rmap", "design/x.baitmap", "--max-dist", 400_000]
    assert "minFragLen 75 and maxFragLen 1200" in run(*maps, "-o", "advised").stderr
    assert call("--design", "advised") == (75, 1200, False)
    run(*maps, "--min-frag-len", 150, "--max-frag-len", 40_000, "-o", "hindiii")
    assert call("--design", "hindiii") == (150, 40_000, True)
    assert (
        "minFragLen 75"
        in chicago.audit("run", "audit", simulations=1).summary["verdicts"][-1]["next_step"]
    )
    Path("settings").write_text("maxFragLen 5000\n")
    assert call() == (75, 5000, True)
    Path("settings").write_text("minFragLen 150\nmaxFragLen 40000\n")
    assert call() == (150, 40_000, False)
