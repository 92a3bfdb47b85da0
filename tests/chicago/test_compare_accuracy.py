"""What ``chicago compare`` must find, and what it must not."""

import numpy as np
import pandas as pd
import pytest
from chicago.conditions import SHAPES, Conditions, called, compared, score

from coolerdiff import chicago

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("what", ["capture", "slope", "noise", "depth", "copies"])
def test_what_is_technical_makes_no_call(tmp_path, what, n):
    world = Conditions(1, baits=120, fragments=800, changed=0)
    technical = {
        "capture": np.where(np.arange(120) % 4, 1, 0.5),
        "slope": -0.3,
        "noise": 8,
        "depth": 0.3,
        "copies": np.where(np.arange(1600) // 40 % 4, 1, 2),
    }
    noise = {"noise": 12} if what == "copies" else {}  # Trans reads tell the copies.
    reference = [world.sample(0, **noise) for _ in range(n)]
    test = [world.sample(0, **noise, **{what: technical[what]}) for _ in range(n)]
    result = compared(world, tmp_path, reference, test)
    assert result.info["peaks"]["tested"] > 400
    assert len(called(result)) <= 3
    if what == "capture":
        baits = result.baits()
        ratio = baits[f"log2_capture_s{n}"] - baits["log2_capture_s0"]
        assert ratio[::4].mean() - ratio[1::4].mean() == pytest.approx(-1, abs=0.3)


def test_duplicate_reads_make_no_call_without_replicates(tmp_path):
    world = Conditions(baits=80, fragments=1000)
    reference, test = (4 * world.sample(0, depth=0.25) for _ in range(2))
    assert len(called(compared(world, tmp_path, [reference], [test]))) <= 3


def test_a_loss_of_all_peaks_is_called_and_pointed_out(tmp_path):
    world = Conditions(baits=80, fragments=1000)
    sides = ([world.sample(0, peaks=height) for _ in range(2)] for height in (1, 0.3))
    result = compared(world, tmp_path, *sides)
    assert result.info["peaks"]["lost"] > 0.8 * len(world.truth)
    assert "Peaks as a whole changed" in result.summary()


@pytest.mark.parametrize("shape", SHAPES)
def test_peaks_of_any_shape(shape, tmp_path):
    world = Conditions(7, shape)
    sides = ([world.sample(dose) for _ in range(2)] for dose in (0, 1))
    recall, false = score(compared(world, tmp_path, *sides).interactions(), world.truth)
    assert recall > 0.85
    assert false < 0.1


def test_a_few_baits_of_a_four_base_cutter(tmp_path):
    world = Conditions(3, "broad", baits=4, fragments=3000, changed=0.5, lengths=(80, 700))
    sides = ([world.sample(dose) for _ in range(2)] for dose in (0, 1))
    result = compared(world, tmp_path, *sides)
    assert result.info["settings"]["maxFragLen"] == 1200
    recall, false = score(result.interactions(), world.truth)
    assert recall > 0.8
    assert false < 0.3


def test_against_chicdiff_and_on_real_replicates(data):
    folder = data / "chicago"
    truth = pd.read_csv(folder / "two_conditions/truth.tsv", sep="\t")
    paths = [
        folder / f"two_conditions/{name}.chinput.gz"
        for name in ("a1", "a2", "a3", "b1", "b2", "b3")
    ]

    def compare(reference, test, design="simulated"):
        return chicago.compare(reference, test, folder / design / "design", report=False)

    for n, least in ((3, 0.9), (2, 0.75)):
        recall, false = score(compare(paths[:n], paths[3 : 3 + n]).interactions(), truth)
        assert recall >= least
        assert false <= 0.07
    assert len(called(compare(paths[0], paths[1:3]))) <= 3
    assert len(called(compare(*sorted(folder.glob("unittest/input/*")), "unittest"))) <= 3
