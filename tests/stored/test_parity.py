"""Agreement with the stored answers of paper.R and chicago.R. `make answers` runs those again."""

import gzip
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from chicago.experiment import Experiment
from maps import write_cool
from numpy.testing import assert_allclose, assert_array_equal
from support import REMAKING, STORED, need

import coolerdiff
from coolerdiff import chicago
from coolerdiff.evaluation.paper_model import draw_pair
from coolerdiff.evaluation.settings import Paper

BINS, SIZE = 50, 1_000_000
POOLS = {"tlb.minProxOEPerBin": 100, "tlb.minProxB2BPerBin": 10, "techNoise.minBaitsPerBin": 8}


def rscript(name, *args):
    need(shutil.which("Rscript"), "R")
    done = subprocess.run(["Rscript", STORED / name, *args], capture_output=True, text=True)
    need("no package called" not in done.stderr, "R with data.table")
    assert done.returncode == 0, done.stderr


def pack(path):
    path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), mtime=0))
    path.unlink()


@pytest.fixture(scope="module")
def paper(tmp_path_factory):
    """A function that compares the stored pair of maps, and R's answers for it."""
    folder, work = STORED / "paper", tmp_path_factory.mktemp("paper")
    if REMAKING:
        pair = draw_pair(Paper(size=BINS, changes=60, fold=4))
        table = pd.DataFrame(pair.counts, columns=["IF1", "IF2"])
        table.assign(bin1=pair.rows, bin2=pair.cols).to_csv(
            folder / "in.tsv", sep="\t", index=False
        )
        rscript("paper.R", folder / "in.tsv", folder / "out.tsv")
        pack(folder / "in.tsv")
        pack(folder / "out.tsv")
    table = pd.read_table(folder / "in.tsv.gz").rename(
        columns={"bin1": "bin1_id", "bin2": "bin2_id"}
    )
    sides = [
        write_cool(
            work / f"{name}.cool",
            table.eval(f"count = {name}").query("count > 0"),
            {"1": BINS * SIZE},
            SIZE,
        )
        for name in ("IF1", "IF2")
    ]

    def compare(method, span):
        options = {"resolutions": SIZE, "maps": False, "report": False}
        return coolerdiff.compare(*sides, method=method, span=span, **options)

    theirs = pd.read_table(folder / "out.tsv.gz")
    return compare, theirs.assign(start1=theirs["bin1"] * SIZE, start2=theirs["bin2"] * SIZE)


def curve(result, theirs):
    return -2 * result.trend().set_index("dist")["log2_IF1"][theirs["bin2"] - theirs["bin1"]].values


def places(table):
    return table[["start1", "start2"]].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize("span", [0.15, 0.3, 0.7])
def test_loess_at_a_fixed_span(paper, span):
    compare, theirs = paper
    assert_allclose(curve(compare("hicdiff", span), theirs), theirs[f"f_{span}"], 0, 1e-9)


def test_loess_at_the_span_of_least_gcv(paper):
    """R interpolates its surface there, so the curves are close and not equal."""
    compare, theirs = paper
    assert np.sqrt(np.mean((curve(compare("hicdiff", None), theirs) - theirs["f_gcv"]) ** 2)) < 0.02


def test_the_permutation_test_of_hicdiff(paper):
    compare, theirs = paper
    result = compare("hicdiff", 0.3)
    assert_array_equal(places(result.table()), places(theirs))
    assert_allclose(result.table()["log2fc"], theirs["log2fc"], 0, 1e-4)
    assert_allclose(result.table()["pvalue"], theirs["hicdiff_p"], 1e-5)
    assert theirs["hicdiff_call"].sum() > 10
    assert_array_equal(places(result.calls()), places(theirs[theirs["hicdiff_call"]]))


def test_the_z_test_of_hiccompare(paper):
    compare, theirs = paper
    own, theirs = compare("hiccompare", 0.3).table(), theirs.dropna()
    assert_array_equal(places(own), places(theirs))
    assert_allclose(own["pvalue"], theirs["hiccompare_p"], 1e-5)
    assert_allclose(own["qvalue"], theirs["hiccompare_q"], 1e-5)


def assert_same_run(own, theirs, least_log_p):
    for name in ("baitID", "otherEndID", "N", "NNb", "NNboe"):
        assert_array_equal(own[name], theirs[name], name)
    for name in ("tlb", "tblb"):
        assert_array_equal(own[name].factorize()[0], theirs[name].factorize()[0], name)
    for name in ("s_j", "s_i", "Tmean", "Bmean", "log.w"):
        assert_allclose(own[name], theirs[name], 1e-8, err_msg=name)
    rows = own["log.p"].to_numpy() > least_log_p
    for name in ("log.p", "score"):
        assert_allclose(own[name][rows], theirs[name][rows], 1e-7, 1e-5, err_msg=name)
    assert_array_equal(own["score"] >= 5, theirs["score"] >= 5)


def test_chicago_call_equals_the_plain_r_version(tmp_path):
    folder = STORED / "chicago"
    if REMAKING:
        Experiment(fragments=130, baits=24).write(tmp_path / "new")
        with (tmp_path / "new/settings").open("w") as file:
            file.writelines(f"{k}\t{v}\n" for k, v in (POOLS | {"maxLBrownEst": 200_000}).items())
        for path in (path for path in (tmp_path / "new").rglob("*") if path.is_file()):
            shutil.copy(path, folder)
        inputs = [folder / name for name in ("x.rmap", "x.baitmap", "rep1.chinput", "rep2.chinput")]
        rscript("chicago.R", *inputs[:2], folder / "settings", folder / "out.tsv", *inputs[2:])
        for path in (*inputs, folder / "out.tsv"):
            pack(path)
    inputs, theirs = sorted(folder.glob("*.chinput.gz")), pd.read_table(folder / "out.tsv.gz")
    own = chicago.call(inputs, folder, tmp_path / "run", settings=folder / "settings").table()
    assert theirs[["tlb", "tblb"]].nunique().min() > 2
    assert (theirs["score"] >= 5).sum() > 10
    assert_same_run(own, theirs, -np.inf)


@pytest.mark.parametrize("dataset", ["unittest", "simulated"])
def test_the_plain_r_version_equals_r_chicago(data, dataset, tmp_path):
    folder = data / "chicago" / dataset
    design = [next(folder.glob(f"design/*.{ending}*")) for ending in ("rmap", "baitmap")]
    inputs = sorted((folder / "input").iterdir())
    rscript("chicago.R", *design, folder / "chicago.settings", tmp_path / "out.tsv", *inputs)
    theirs = pd.read_table(folder / "merged/table.tsv.gz")
    assert_same_run(
        pd.read_table(tmp_path / "out.tsv"), theirs, -20
    )  # R Chicago loses digits below.
