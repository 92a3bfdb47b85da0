import numpy as np
import pandas as pd
import pytest
from maps import draw, intensity, sparse, thin, write_cool

import coolerdiff
from coolerdiff.measure.tiles import SIDES
from coolerdiff.stats import patches
from coolerdiff.stats.fdr import q_of_expected

QUICK = {"analyses": "pixels", "maps": False, "report": False}


def tiles_of(*rows):
    """From rows of top, left, side, strength, and the effect times the side."""
    top, left, side, strength, sign = np.array(rows).T
    ends = np.zeros(len(top), int), np.full(len(top), 1000)
    return patches.Tiles(top, left, side, *ends, strength.astype(float), sign / side)


def chosen_of(tiles):
    index, strength = patches.choose(tiles, 0, tiles.strength)
    return dict(zip(index.tolist(), strength.tolist(), strict=True))


def test_a_large_tile_is_chosen_only_where_small_ones_say_less():
    assert chosen_of(tiles_of((0, 8, 4, 9, 1), (1, 9, 1, 2, 1), (1, 20, 1, -1, 1))) == {0: 9}
    assert chosen_of(tiles_of((0, 8, 4, 9, 1), (1, 9, 1, 2, -1))) == {1: 2}
    assert chosen_of(tiles_of((0, 8, 4, 3, 4), (1, 9, 1, 6, 1))) == {0: 6}
    # The small tiles win together, and the stronger inherits what the large one found.
    assert chosen_of(tiles_of((0, 8, 4, 9, 1), (1, 9, 1, 6, 1), (2, 10, 2, 5, 1))) == {1: 9, 2: 5}
    assert chosen_of(tiles_of((0, 8, 4, 9, -1), (1, 9, 1, 6, 1), (3, 9, 1, 5, 1))) == {1: 6, 2: 5}


def test_a_sprawl_is_split_into_patches_that_fill_their_boxes():
    upright = [(top, 100, 4, 5, 1) for top in range(0, 40, 4)]
    lying = [(40, left, 4, 6, 1) for left in range(100, 140, 4)]
    labels = patches.join(tiles_of(*upright, *lying, (40, 140, 4, 5, -1)), 2)
    assert len(set(labels)) == 3
    assert len(set(labels[:9])) == len(set(labels[10:20])) == 1


def test_pieces_within_the_box_of_a_patch_belong_to_it():
    corner = [(0, 32, 16, 5, 1), (0, 48, 16, 5, 1), (16, 32, 16, 5, 1)]
    labels = patches.join(tiles_of(*corner, (28, 60, 1, 3, 1), (30, 60, 1, 3, -1)), 2)
    assert labels.tolist() == [0, 0, 0, 0, 1]


def test_q_counts_patches_and_not_tiles():
    assert q_of_expected(-np.log10([0.03, 0.001, 0.9])) == pytest.approx([0.015, 0.001, 0.3])


def maps_with(change, depth, folder):
    means = intensity({"chr1": 4_000_000}, 300)
    return [
        write_cool(folder / f"{k}.cool", sparse(draw(own, k)), {"chr1": 4_000_000})
        for k, own in enumerate((means, depth * means * change))
    ]


@pytest.mark.slow
def test_the_stored_tiles_hold_the_sums_of_the_dense_map(tmp_path):
    result = coolerdiff.compare(*maps_with(1, 1, tmp_path), resolutions="10kb", **QUICK)
    tiles = pd.read_parquet(result.path / "measurements/tiles")
    dense = np.triu(draw(intensity({"chr1": 4_000_000}, 300), 0), 2)
    assert list(tiles["side"].unique()) == list(SIDES)
    plain = [dense[i : i + n, j : j + n].sum() for i, j, n in tiles[["top", "left", "side"]].values]
    assert [counts[0] for counts in tiles["counts"]] == plain


@pytest.mark.slow
def test_a_change_too_thin_for_any_pixel_is_one_region(tmp_path):
    change = np.ones((400, 400))
    change[50:90, 200:260] = 0.5
    result = coolerdiff.compare(*maps_with(change, 0.5, tmp_path), resolutions="10kb", **QUICK)
    assert result.calls().empty
    (region,) = result.regions().itertuples()
    box = np.array([region.start1, region.end1, region.start2, region.end2]) / 10_000
    assert 48 <= box[0] <= box[1] - 16 <= 96 - 16
    assert 192 <= box[2] <= box[3] - 32 <= 264 - 32
    assert region.log2fc == pytest.approx(-0.85, abs=0.25)
    assert (region.change, region.n_pixels) == ("lost", 0)
    assert region.qvalue < 0.05


@pytest.mark.slow
def test_blocks_that_vary_between_people_are_not_called(tmp_path):
    genome, rng = {"chr1": 4_400_000}, np.random.default_rng(0)
    corners = [(0, 352), (64, 192), (96, 320), (160, 384), (256, 352), (320, 384)]

    def library(name):
        means = intensity(genome, 60)
        for top, left in corners:
            means[top : top + 32, left : left + 32] *= 2 ** rng.normal(0, 0.35)
        return write_cool(tmp_path / f"{name}.cool", sparse(draw(means, rng)), genome)

    people = [library(k) for k in range(16)]
    splits = (rng.choice(people, (2, 2), replace=False).tolist() for _ in range(12))
    found = [len(coolerdiff.compare(*own, resolutions="10kb", **QUICK).regions()) for own in splits]
    assert np.count_nonzero(found) <= 2


@pytest.mark.parametrize("start", [31_000_000, 43_000_000])
def test_a_lost_domain_in_a_map_ten_times_as_shallow_is_found(data, tmp_path, start):
    """Balancing gives back most of what thinning takes, so a tenth of its reads are kept."""

    def kept(pixels):
        return np.where((pixels["start1"] >= start) & (pixels["start2"] < start + 2e6), 0.01, 0.1)

    folder = data / "hic" / "gm12878_chr22_50kb"
    test = thin(folder / "replicate.cool", tmp_path / "thin.cool", kept)
    result = coolerdiff.compare(folder / "primary.cool", test, resolutions="50kb", **QUICK)
    best = result.strongest_regions(1).iloc[0]
    assert best["change"] == "lost"
    assert [best["start1"], best["end2"]] == pytest.approx([start, start + 2e6], abs=400_000)
    assert result.regions()["change"].eq("lost").sum() <= 3  # Balancing raises its surroundings.
