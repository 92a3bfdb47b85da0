import numpy as np
import pytest
from maps import draw, intensity, sparse, write_cool

import coolerdiff


@pytest.fixture(scope="session")
def matrices():
    """A reference, and a shallower test with distance and bin biases, a gain and a loss."""
    means = intensity(depth=3000)
    changed = means * 0.5
    distance = np.abs(np.subtract.outer(np.arange(241), np.arange(241)))
    changed *= (1 + distance) ** -0.15
    bias = np.random.default_rng(0).lognormal(0, 0.2, 241)
    changed *= np.outer(bias, bias)
    changed[40:43, 60:63] *= 4
    changed[170:173, 180:183] /= 4
    reference, test = draw(means, 1), draw(changed, 2)
    for matrix in (reference, test):
        matrix[100, :] = matrix[:, 100] = 0
    reference[20, 50] = reference[50, 20] = 0
    test[20, 50] = test[50, 20] = 50
    return reference, test


@pytest.fixture(scope="session")
def pair(matrices, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return [
        write_cool(folder / f"{n}.cool", sparse(m))
        for n, m in zip(("wt", "ko"), matrices, strict=True)
    ]


@pytest.fixture(scope="session")
def result(pair, tmp_path_factory):
    return coolerdiff.compare(
        *pair, tmp_path_factory.mktemp("result") / "out", resolutions="10kb,20kb"
    )


@pytest.fixture
def compare(tmp_path):
    """Compare into a fresh folder, without the report."""
    numbers = iter(range(1000))

    def run(*sides, **options):
        output = tmp_path / f"out{next(numbers)}"
        return coolerdiff.compare(*sides, output=output, **{"report": False, **options})

    return run
