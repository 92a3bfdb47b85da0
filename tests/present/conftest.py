import maps
import pytest
from matplotlib.figure import Figure

import coolerdiff


@pytest.fixture(scope="package")
def pair(tmp_path_factory):
    """The test map is twice as deep and decays more slowly. It has one gain and one loss."""
    folder = tmp_path_factory.mktemp("pair")
    means = maps.intensity(depth=3000.0)
    changed = 2 * means * (3000 / means) ** 0.2 * (means > 3) + means * (means <= 3)
    changed[20:23, 50:53] *= 4
    changed[170:172, 200:202] /= 4
    return [
        maps.write_cool(folder / f"{name}.cool", maps.sparse(maps.draw(own, seed)))
        for seed, (name, own) in enumerate([("wt", means), ("ko", changed)])
    ]


@pytest.fixture(scope="package")
def result(pair, tmp_path_factory):
    output = tmp_path_factory.mktemp("result") / "out"
    return coolerdiff.compare(*pair, output, resolutions="10kb", fdr=0.001)


@pytest.fixture(scope="package")
def untested(pair, tmp_path_factory):
    output = tmp_path_factory.mktemp("untested") / "out"
    return coolerdiff.compare(*pair, output, resolutions="10kb", min_count=1e9, maps=False)


@pytest.fixture
def ax():
    return Figure().subplots()
