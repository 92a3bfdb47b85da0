"""The analyses' tracks and lists."""

import base64
from contextlib import closing

import numpy as np
import pytest

import coolerdiff
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.places import position
from coolerdiff.higlass.viewconf import all_tracks, for_own_tiles


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    options = {"chromsizes": "12050kb,10330kb,8Mb", "resolution": "100kb", "zooms": "100kb"}
    plant = "switches=2,boundaries=3,blocks=2,monosomy=1"
    return coolerdiff.simulate(tmp_path_factory.mktemp("sim") / "maps", plant=plant, **options)


@pytest.mark.slow
@pytest.mark.parametrize("trans", [200_000, 400_000])
def test_each_analysis_is_shown_and_trans_pixels_at_every_zoom(simulated, tmp_path, trans):
    """The trans pixels share a level with the cis pixels, or have one of their own."""
    options = {"resolutions": "100kb,200kb", "at": {"trans": trans}, "report": False}
    result = coolerdiff.compare(
        simulated.reference, simulated.test, tmp_path / "out", genes=simulated.genes, **options
    )
    with closing(Catalog(result)) as source:
        scene, tilesets = source.scene(100_000), source.tilesets(100_000)
        shown = {own["tilesetUid"] for own in all_tracks(for_own_tiles(scene.viewconf, tilesets))}
        assert shown >= {"genes", "compartments-test", "insulation-delta", "copy-number"}
        lists = source.listings(100_000).lists
        sizes = {name: len(source.entries(name, 100_000)) for name in lists}
        assert all(sizes[name] for name in ("genes", "compartments", "trans pixels", "copy number"))
        assert sizes["boundaries"] == result.boundaries()["change"].str.endswith("er").sum()

        def drawn(zoom, row):
            at = [position(result.chromsizes, row[f"chrom{k}"], row[f"start{k}"]) for k in "12"]
            middle = np.array(at) + (row["end1"] - row["start1"] - 1) // 2
            (x, y), (i, j) = np.divmod((middle // widths[zoom]).astype(int), 256)
            tile = tilesets["diff"].tile(zoom, x, y)
            return np.frombuffer(base64.b64decode(tile["dense"]), tile["dtype"])[256 * j + i]

        widths = tilesets["diff"].info()["resolutions"]
        assert widths[:3] == [200_000, 100_000, 50_000]
        apart = result.trans().sort_values("pvalue").iloc[0]
        for zoom in range(len(widths)):
            assert drawn(zoom, apart) == pytest.approx(apart["log2fc"], rel=1e-3)
        for zoom, size in enumerate(widths[:2]):
            near = result.table("chr2:3M-5M", size).iloc[5]
            assert drawn(zoom, near) == pytest.approx(near["log2fc"], abs=2e-3)
