import numpy as np
import pandas as pd
import pytest
from folded import scaled
from maps import RESOLUTION, draw, intensity, sparse, write_cool

import coolerdiff


def feature(top, bottom, left, right, chrom1="chr1", chrom2="chr1"):
    top, bottom, left, right = (int(at * RESOLUTION) for at in (top, bottom, left, right))
    return chrom1, top, bottom, chrom2, left, right


TESTED = {
    "stripe": feature(20, 22, 30, 50),
    "flipped": feature(30, 50, 20, 22),
    "point": feature(60, 61, 70, 71),
    "domain": feature(80, 100, 80, 100),
    "nested": feature(80, 100, 88, 91),
    "off the grid": feature(60.5, 62.5, 70.2, 70.4),
}
UNTESTED = {
    "unknown_chromosome": feature(1, 2, 8, 9, "chrUn", "chrUn"),
    "beyond_chromosome": feature(140, 141, 155, 156),
    "outside_fitted_regions": feature(1, 2, 8, 9, "chr2", "chr2"),
    "masked_anchor": feature(5, 6, 15, 16),
    "ignored_diagonals": feature(70, 71, 71, 72),
    "beyond_max_dist": feature(10, 11, 90, 91),
    "too_few_reads": feature(110, 111, 130, 131),
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """The test side has a stripe, whose middle alone is unchanged."""
    folder = tmp_path_factory.mktemp("features")
    means = intensity(depth=1000)
    means[109:112, 129:132] = 0.1
    changed = means.copy()
    changed[20:22, np.r_[30:38, 42:50]] *= 2
    matrices = draw(means, 1), draw(changed, 2)
    paths = [write_cool(folder / f"m{k}.cool", sparse(m)) for k, m in enumerate(matrices)]
    result = coolerdiff.compare(
        *paths,
        folder / "out",
        resolutions=RESOLUTION,
        features=pd.DataFrame([*TESTED.values(), *UNTESTED.values()]),
        view=pd.DataFrame([("chr1", 0, 1_500_000)]),
        blacklist=pd.DataFrame([("chr1", 50_000, 60_000)]),
        max_dist="600kb",
        analyses="pixels",
        maps=False,
        report=False,
    )
    return result.features().set_axis([*TESTED, *UNTESTED]), matrices[1]


def test_wide_anchors_sum_their_whole_rectangle(run):
    table, matrix = run
    upper = np.triu(matrix, 2)
    assert table["raw_m1"][list(TESTED)].to_dict() == {
        "stripe": upper[20:22, 30:50].sum(),
        "flipped": upper[20:22, 30:50].sum(),
        "point": upper[59:62, 69:72].sum(),
        "domain": upper[80:100, 80:100].sum(),
        "nested": upper[80:100, 88:91].sum() + upper[88:91, 91:100].sum(),
        "off the grid": upper[60:63, 69:72].sum(),
    }
    assert table["change"][list(TESTED)].tolist() == ["gained"] * 2 + ["none"] * 4


def test_an_untested_feature_says_why(run):
    table, _ = run
    assert table["untested_reason"].tolist() == ["."] * len(TESTED) + list(UNTESTED)
    assert set(table["change"][list(UNTESTED)]) == {"untested"}


@pytest.mark.slow
def test_features_are_called_in_trans_and_not_for_following_their_surroundings(tmp_path):
    rows = {
        "in a gained block": feature(40, 41, 70, 71),
        "gained": feature(100, 101, 125, 126),
        "in trans": feature(30, 31, 40, 41, "chr2", "chr1"),
        "steady in trans": feature(90, 91, 60, 61, "chr1", "chr2"),
    }
    means = scaled(intensity(depth=5000), 3, (39, 42, 69, 72), (39, 42, 179, 182))
    changed = scaled(means, 2.5, (30, 51, 60, 81), (99, 102, 124, 127), (39, 42, 179, 182))
    paths = [
        write_cool(tmp_path / f"m{k}.cool", sparse(draw(own, k)))
        for k, own in enumerate([means, means, changed, changed])
    ]
    quick = {"resolutions": RESOLUTION, "analyses": "pixels", "maps": False, "report": False}
    features = pd.DataFrame(rows.values())
    table = coolerdiff.compare(paths[:2], paths[2:], features=features, **quick).features()
    assert table["change"].tolist() == ["none", "gained", "gained", "none"]
    assert table["qvalue_contact"][0] < 0.05
    assert table["enrichment_reference"].tolist() == pytest.approx([3, 1, 3, 1], rel=0.2)
    assert table["enrichment_test"].tolist() == pytest.approx([3, 2.5, 7.5, 1], rel=0.2)
