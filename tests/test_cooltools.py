"""cooltools' own commands, with their default options, on the files of a result."""

import importlib.util

import cooler
import maps
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from support import need

import coolerdiff

pytestmark = [pytest.mark.cooltools, pytest.mark.filterwarnings("ignore::FutureWarning:cooltools")]

BORDER = 70
LOOPS = [(10, 40), (30, 62), (85, 120), (165, 205)]
STATE = np.where(np.arange(241) // 12 % 2, 1, -1)


def cooltools(*args):
    need(importlib.util.find_spec("cooltools"), "cooltools")
    from cooltools.cli import cli

    outcome = CliRunner().invoke(cli, [str(arg) for arg in args], catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


@pytest.fixture(scope="module", params=["unbalanced", "balanced"])
def result(request, tmp_path_factory):
    """Both maps have compartments and a domain border; the deeper test map also has loops."""
    folder = tmp_path_factory.mktemp(request.param)
    left = np.arange(241) < BORDER
    means = maps.intensity(depth=3000.0) * (1 + 0.25 * np.outer(STATE, STATE))
    means[np.ix_(left, ~left)] /= 5
    looped = 2.5 * means
    looped[tuple(np.transpose(LOOPS))] *= 8
    files = []
    for seed, (name, own) in enumerate([("wt", means), ("ko", looped)]):
        bias = np.random.default_rng(seed).lognormal(0, 0.2, 241)
        bias[135] = 0
        pixels = maps.sparse(maps.draw(own * np.outer(bias, bias), seed))
        files.append(maps.write_cool(folder / f"{name}.cool", pixels))
        if request.param == "balanced":
            cooler.balance_cooler(cooler.Cooler(str(files[-1])), store=True, cis_only=True)
    loops = pd.DataFrame(
        [
            (chrom, at, at + 10_000, chrom, to, to + 10_000)
            for i, j in LOOPS
            for chrom, first in [("chr1", 0) if i < 150 else ("chr2", 150)]
            for at, to in [((i - first) * 10_000, (j - first) * 10_000)]
        ],
        columns=["chrom1", "start1", "end1", "chrom2", "start2", "end2"],
    )
    options = {"resolutions": "10kb,20kb", "features": loops, "fdr": 1e-3, "report": False}
    return coolerdiff.compare(*files, folder / "out", **options)


def uri(path, resolution=10_000):
    return f"{path}::resolutions/{resolution}"


def pileup(path, features, folder):
    output = folder / "pileup.npz"
    cooltools("pileup", uri(path), features, "--features-format", "BEDPE", "-o", output)
    return np.load(output)["pileup"]


@pytest.mark.parametrize("resolution", [10_000, 20_000])
def test_expected_cis_agrees_between_the_samples(result, tmp_path, resolution):
    curves = []
    for name, path in result.maps.items():
        cooltools("expected-cis", uri(path, resolution), "-o", tmp_path / name)
        curves.append(pd.read_table(tmp_path / name).query("2 <= dist < 12")["balanced.avg"])
    assert len(curves[0]) == 20 and (curves[0] > 0).all()
    np.testing.assert_allclose(*curves, rtol=0.04)


def test_insulation_finds_the_border(result, tmp_path):
    for name, path in result.maps.items():
        cooltools("insulation", uri(path), 100_000, "-o", tmp_path / name)
        table = pd.read_table(tmp_path / name)
        assert table["log2_insulation_score_100000"].idxmin() in (BORDER - 1, BORDER)


def test_eigs_cis_finds_the_compartments(result, tmp_path):
    for name, path in result.maps.items():
        cooltools("eigs-cis", uri(path), "-o", tmp_path / name)
        first = pd.read_table(tmp_path / f"{name}.cis.vecs.tsv").query("chrom == 'chr2'")["E1"]
        assert abs(np.corrcoef(first, STATE[150:])[0, 1]) > 0.9


def test_pileup_of_the_normalized_maps_shows_the_loops(result, tmp_path):
    calls = result.path / "calls.10000.bedpe"
    reference, test = (pileup(path, calls, tmp_path) for path in result.maps.values())
    assert test[10, 10] / reference[10, 10] == pytest.approx(8, rel=0.25)
    assert np.median(test / reference) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("table", ["calls", "regions", "features"])
def test_pileup_of_the_difference_takes_our_tables(result, tmp_path, table):
    log2fc = pileup(result.diff_path, result.path / f"{table}.10000.bedpe", tmp_path)
    assert log2fc[10, 10] == pytest.approx(3, abs=0.4)
    assert abs(np.median(log2fc)) < 0.05
