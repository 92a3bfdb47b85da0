"""What a comparison writes for HiGlass, and what clodius makes of it."""

import base64
import json
import shutil
import sqlite3
from contextlib import closing

import cooler
import higlass_schema
import maps
import numpy as np
import pybigtools
import pytest
from clodius.tiles import cooler as stock
from hypothesis import given
from hypothesis import strategies as st

import coolerdiff
from coolerdiff.higlass import tracks
from coolerdiff.higlass.axis import chrom_offsets
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.places import Place
from coolerdiff.higlass.settings import LAYOUTS
from coolerdiff.higlass.viewconf import all_tracks


def decode(tile):
    return np.frombuffer(base64.b64decode(tile["dense"]), tile["dtype"]).astype(float)


def stored_calls(path):
    with closing(sqlite3.connect(path)) as database:
        return {row[0] for row in database.execute("SELECT fields FROM intervals")}


def as_text(calls):
    return {"\t".join(map(str, row)) for row in calls.iloc[:, :6].itertuples(index=False)}


def check_stock_clodius(path):
    """Every tile of every zoom level holds cooler's own balanced matrix."""
    info = stock.tileset_info(str(path))
    for zoom, size in enumerate(sorted(info["resolutions"], reverse=True)):
        clr = cooler.Cooler(f"{path}::resolutions/{size}")
        bins, n = clr.bins()[:], -(-info["max_pos"][0] // (256 * size))
        drawn = np.zeros((256 * n, 256 * n))
        ids = [f"u.{zoom}.{x}.{y}" for x in range(n) for y in range(x, n)]
        for name, tile in stock.tiles(str(path), ids):
            x, y = (256 * int(part) for part in name.split(".")[2:4])
            drawn[x : x + 256, y : y + 256] = decode(tile).reshape(256, 256).T
        offsets = clr.chromsizes.cumsum() - clr.chromsizes
        cells = (offsets[bins["chrom"]].to_numpy() + bins["start"].to_numpy()) // size
        # The last bin of a chromosome can share its cell with the first of the next.
        alone = np.flatnonzero((np.bincount(cells)[cells] == 1) & bins["weight"].notna())
        expected = np.triu(clr.matrix()[:][np.ix_(alone, alone)])
        assert np.count_nonzero(expected) > 100
        served = np.triu(drawn[np.ix_(cells[alone], cells[alone])])
        np.testing.assert_allclose(served[:-1, :-1], expected[:-1, :-1], rtol=1e-3, atol=1e-7)
    stock.mats.pop(str(path))[0].close()


@pytest.mark.slow
def test_stock_clodius_serves_every_mcool_of_a_comparison(result):
    paths = sorted(result.path.rglob("*.mcool"))
    assert len(paths) == 3
    for path in paths:
        check_stock_clodius(path)


@pytest.mark.slow
def test_stock_clodius_serves_the_maps_of_normalize(pair, tmp_path):
    coolerdiff.normalize(pair, tmp_path / "out", resolutions=[10_000, 30_000])
    paths = sorted(tmp_path.rglob("*.mcool"))
    assert len(paths) == 2
    for path in paths:
        check_stock_clodius(path)


@pytest.mark.slow
def test_default_resolutions_let_higlass_show_the_whole_genome(tmp_path):
    chromsizes = {f"chr{k}": 1_990_000 for k in range(12)}
    means = maps.intensity(chromsizes)
    paths = [
        maps.write_cool(tmp_path / f"{k}.cool", maps.sparse(maps.draw(means, k)), chromsizes)
        for k in range(2)
    ]
    result = coolerdiff.compare(*paths, tmp_path / "out", report=False)
    with closing(Catalog(result)) as source:
        for uid in ("diff", "reference", "test"):
            info = source.tilesets(maps.RESOLUTION)[uid].info()
            assert info["bin_size"] == maps.RESOLUTION
            assert info["max_pos"][0] <= 4 * 256 * max(info["resolutions"])


def test_tracks_hold_the_calls_and_the_bin_columns(result):
    calls, folder = result.calls(), result.path / "tracks"
    assert stored_calls(folder / "gained.bed2ddb") == as_text(calls[calls["log2fc"] > 0]) != set()
    assert stored_calls(folder / "lost.bed2ddb") == as_text(calls[calls["log2fc"] < 0]) != set()
    bins = cooler.Cooler(f"{result.diff_path}::resolutions/{result.resolution}").bins()[:]
    for column in ("net_change", "n_calls", "log2_factor_ratio"):
        with pybigtools.open(str(folder / f"{column}.bw")) as file:
            stored = [(name, *row) for name in result.chromsizes for row in file.records(name)]
        expected = bins[["chrom", "start", "end", column]].dropna()
        assert stored == list(expected.itertuples(index=False, name=None))


def test_past_the_limit_the_strongest_calls_are_kept(result, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "MAX_CALLS", 10)
    monkeypatch.setattr("coolerdiff.io.text.tables._BLOCK_BYTES", 2000)
    folder = shutil.copytree(result.path, tmp_path / "copy")
    tracks.write_tracks(folder)
    best = result.calls().query("log2fc < 0").nsmallest(10, "pvalue")
    assert stored_calls(folder / "tracks/lost.bed2ddb") == as_text(best)
    assert "strongest 10 " in json.loads((folder / "tracks/index.json").read_text())["caption"]


def test_writing_again_elsewhere_gives_the_same_bytes(result, tmp_path):
    folder = shutil.copytree(result.path, tmp_path / "copy")
    tracks.write_tracks(folder)
    for path in [folder / "viewconf.json", *(folder / "tracks").iterdir()]:
        assert path.read_bytes() == (result.path / path.relative_to(folder)).read_bytes()


def drawn(tileset, width, first, second):
    """The values that a heatmap's tiles hold at these genome-wide positions."""
    zoom, cells = tileset.info()["resolutions"].index(width), np.c_[first, second] // width
    names = [f"d.{zoom}.{x:.0f}.{y:.0f}" for x, y in cells // 256]
    tiles = {name: decode(tile) for name, tile in tileset.tiles(sorted(set(names)))}
    within = (cells % 256 @ [1, 256]).astype(int)
    return np.array([tiles[name][k] for name, k in zip(names, within, strict=True)])


@pytest.mark.slow
@pytest.mark.parametrize("resolution", [10_000, 20_000])
def test_maps_bars_and_outlines_are_in_true_coordinates(result, resolution):
    offsets = dict(zip(result.chromsizes, chrom_offsets(result.chromsizes), strict=False))

    def ends(table, name):
        return [table[f"chrom{k}"].astype(str).map(offsets) + table[name + k] for k in "12"]

    with closing(Catalog(result)) as source:
        tilesets, pixels = source.tilesets(resolution), result.table(resolution=resolution)
        # Just inside each pixel's two corners, also in a chromosome's short last bin.
        for name, step in (("start", 1400), ("end", -1400)):
            at = [own + step for own in ends(pixels, name)]
            served = drawn(tilesets["diff"], 2500, *at)
            np.testing.assert_allclose(served, pixels["log2fc"], rtol=1e-3, atol=2e-4)
        assert np.isnan(drawn(tilesets["diff"], 2500, [5000], [5000]))
        edges = tilesets["gained"].tiles(["c.0.0.0"])[0][1]
        bars = decode(tilesets["n-calls"].tiles(["b.0.0"])[0][1])
        step = tilesets["n-calls"].info()["max_width"] // len(bars)

    calls = result.calls(resolution)
    gained = set(zip(*ends(calls[calls["log2fc"] > 0], "start"), strict=True))
    border = {(x + k * resolution, y) for x, y in gained for k in (0, 1)}
    border = {(x, y) for x, y in border if ((x, y) in gained) != ((x - resolution, y) in gained)}
    assert {(e["xStart"], e["yStart"]) for e in edges if e["xEnd"] == e["xStart"] + 1} == border
    by_base = np.zeros(len(bars) * step)
    for start, end in zip(*(np.concatenate(ends(calls, x)) for x in ("start", "end")), strict=True):
        by_base[start:end] += 1
    whole = sum(result.chromsizes.values()) // step  # The genome ends within the next bar.
    expected = by_base.reshape(-1, step).mean(axis=1)
    np.testing.assert_allclose(bars[:whole], expected[:whole], atol=0.02)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_a_valid_viewconf_that_opens_at_the_strongest_region(result, layout):
    with closing(Catalog(result)) as source:
        scene = source.scene(layout=layout)
    higlass_schema.Viewconf(**scene.viewconf)
    assert {track["tilesetUid"] for track in all_tracks(scene.viewconf)} <= set(scene.files)
    names = {track["options"].get("name") for track in all_tracks(scene.viewconf)}
    assert (
        layout == "difference"
        or {f"Test: {result.test}", f"Reference: {result.reference}"} <= names
    )
    best = result.strongest_regions(1).iloc[0]
    chroms = list(result.chromsizes)
    offset = sum(result.chromsizes[name] for name in chroms[: chroms.index(best["chrom1"])])
    for view in scene.viewconf["views"]:
        for domain, side in ((view["initialXDomain"], 2), (view["initialYDomain"], 1)):
            assert domain[0] < offset + best[f"summit_start{side}"] < domain[1]


def test_without_calls_or_maps_the_difference_is_shown_alone(quiet_result):
    with closing(Catalog(quiet_result)) as source:
        assert [view["uid"] for view in source.scene().viewconf["views"]] == ["diff"]
        assert not source.scene().places
        assert source.tilesets()["gained"].tiles(["g.0.0.0"]) == [("g.0.0.0", [])]
        band = source.scene(layout="band").viewconf
    assert "valueScaleLocks" not in band
    assert not {"reference", "test"} & {track["tilesetUid"] for track in all_tracks(band)}


@given(
    st.lists(st.integers(0, 5000), min_size=4, max_size=4, unique=True), st.sampled_from(LAYOUTS)
)
def test_a_window_holds_its_place(edges, layout):
    y0, y1, x0, x1 = (7 + 1000 * edge for edge in sorted(edges))
    x, y = Place("", "", 1, [x0, x1], [y0, y1], [7, 5_000_007]).window(1000, layout)
    assert x[0] - 1 <= x0 < x1 <= x[1] + 1
    assert y[0] - 1 <= y0 < y1 <= y[1] + 1
