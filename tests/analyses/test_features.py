import numpy as np
import pandas as pd
import pytest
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
    "trans": feature(1, 2, 8, 9, "chr1", "chr2"),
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
