import numpy as np
import pytest
from folded import compare, scaled, with_domains, write_maps

pytestmark = pytest.mark.slow

REFERENCE = [0, 60, 120, 180, 240, 300, 360, 420, 480, 560, 620, 680, 740]
TEST = [0, 60, 180, 242, 300, 356, 420, 480, 520, 560, 627, 680, 740]
# Each change, with its boundary on either side and the ends of the domains around it.
EXPECTED = [
    ("merged", 120, np.nan, 60, 180),
    ("shifted", 240, 242, 180, 300),
    ("shifted", 360, 356, 300, 420),
    ("split", np.nan, 520, 480, 560),
    ("shifted", 620, 627, 560, 680),
]
PLACES = ["boundary_reference", "boundary_test", "start", "end"]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The boundary at 420 also loses a third of its depth, and the last domain gains."""
    test = scaled(with_domains(TEST, 600), 1.25, (356, 420, 420, 480), (680, 740, 680, 740))
    means = [with_domains(REFERENCE, 600)] * 2 + [test] * 2
    return write_maps(tmp_path_factory.mktemp("layout"), *means)


def called(result):
    return result.domain_changes().query("change not in ('none', 'untested')")


@pytest.mark.parametrize("replicates", [1, 2])
def test_merges_splits_and_shifts_are_told_apart(files, replicates):
    result = compare(files[:replicates], files[2 : 2 + replicates], "boundaries")
    table = called(result)
    assert table["change"].tolist() == [row[0] for row in EXPECTED]
    # An edge lies between two bins, and its dip at either.
    places = table[PLACES].to_numpy(float) / 10_000
    np.testing.assert_allclose(places, [row[1:] for row in EXPECTED], atol=1)
    assert "1 merged, 1 split and 3 had a boundary shifted" in result.summary()


def test_the_report_gives_a_boundary_as_a_position(files, tmp_path):
    result = compare(*files[::2], "boundaries", output=tmp_path / "out", report=True)
    at = int(called(result)["boundary_reference"].iloc[0])
    assert f">{at:,}</td>" in (result.path / "report.html").read_text()


def test_swapping_the_sides_swaps_merges_and_splits(files):
    ours, theirs = (called(compare(*x, "boundaries")) for x in (files[::2], files[::-1][1::2]))
    assert theirs["change"].tolist() == ["split", "shifted", "shifted", "merged", "shifted"]
    np.testing.assert_array_equal(ours["boundary_test"], theirs["boundary_reference"])
    np.testing.assert_allclose(ours["qvalue"], theirs["qvalue"], rtol=1e-3)


def test_a_new_boundary_that_hides_its_neighbour_is_a_split_and_no_shift(tmp_path):
    before = with_domains([0, 100, 200, 300], 600, 1.4)
    files = write_maps(tmp_path, before, scaled(before, 0.4, (0, 195, 195, 300)))
    table = called(compare(*files, "boundaries"))
    assert table["change"].tolist() == ["split"]
    assert table["boundary_test"].item() == pytest.approx(1_950_000, abs=10_000)


def test_the_dip_that_a_new_boundary_fills_beside_it_is_no_merge(tmp_path):
    before = scaled(with_domains([0, 100, 300], 3000), 0.75, (0, 208, 208, 300))
    test = scaled(scaled(before, 0.4, (0, 195, 195, 300)), 1.33, (195, 208, 208, 300))
    result = compare(*write_maps(tmp_path, before, test), "boundaries", window="200kb")
    assert called(result)["change"].tolist() == ["split"]


def test_both_ends_of_a_new_small_domain_are_splits(data):
    """Sox2 and its enhancer. Within the domain, the B cells' score dips by chance alone."""
    files = (data / f"hic/sox2_stages_5kb/{name}.cool" for name in ("B", "PSC"))
    splits = called(compare(*files, "boundaries", 5000)).query("change == 'split'")
    assert {740_000, 865_000} <= set(splits["boundary_test"])


@pytest.mark.parametrize("depth", [60, 600])
def test_replicates_have_no_change(tmp_path, depth):
    files = write_maps(tmp_path, *[with_domains(REFERENCE, depth, 1.4)] * 2)
    result = compare(*files, "boundaries")
    assert called(result).empty
    assert "Domain changes" not in result.summary()
