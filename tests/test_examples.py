"""Each example, run as a user would, in an empty folder."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
from support import need

import coolerdiff

EXAMPLES = Path(__file__).parents[1] / "examples"
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
PROGRAMS = {
    ".py": [sys.executable],
    ".sh": ["sh"],
    "Snakefile": ["snakemake", "--cores", "1", "--snakefile"],
}


def example(name, folder, *options):
    program = PROGRAMS[Path(name).suffix or name]
    need(shutil.which(program[0], path=PATH), program[0])
    done = subprocess.run(
        [*program, EXAMPLES / name, *options],
        cwd=folder,
        env=os.environ | {"PATH": PATH, "MPLBACKEND": "agg", "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def number_after(words, text):
    return float(re.search(rf"{re.escape(words)}: (\S+)", text)[1].replace(",", ""))


def planted(table, folder):
    """The planted log2 fold change at each row's first pixel, or 0."""
    truth = pd.read_table(folder / "maps" / "truth.bedpe")
    pairs = (
        table.reindex(columns=truth.columns)
        .reset_index()
        .merge(truth, on="chrom1", suffixes=("", "_true"))
    )
    inside = pairs.query("start1_true <= start1 < end1_true and start2_true <= start2 < end2_true")
    return inside.groupby("index")["log2fc_true"].sum().reindex(table.index, fill_value=0)


def test_every_example_is_listed_and_tested():
    for script in [*EXAMPLES.glob("*.py"), *EXAMPLES.glob("*.sh"), EXAMPLES / "Snakefile"]:
        assert f"`{script.name}`" in (EXAMPLES / "README.md").read_text()
        assert f'example("{script.name}"' in Path(__file__).read_text()


@pytest.mark.slow
def test_quick_start(tmp_path):
    example("quick_start.sh", tmp_path)
    calls = coolerdiff.Result(tmp_path / "out").calls("20kb")
    assert (calls["log2fc"] * planted(calls, tmp_path) > 0).mean() > 0.8
    assert len(pd.read_table(tmp_path / "locus.tsv")) > 500
    assert (tmp_path / "md.pdf").read_bytes().startswith(b"%PDF")
    assert (tmp_path / "strongest.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_replicates_with_batch(tmp_path):
    text = example("replicates_with_batch.py", tmp_path)
    assert number_after("~ batch + condition", text) > 1.3 * number_after("~ condition", text)
    calls = coolerdiff.Result(tmp_path / "batch").calls()
    assert (calls["log2fc"] * planted(calls, tmp_path) > 0).mean() > 0.8


@pytest.mark.slow
def test_the_workflow_runs_and_then_redoes_only_what_changed(tmp_path):
    def times():
        names = ("maps/test_1.mcool", "result/genes.tsv", "figures/map.pdf")
        return np.array([(tmp_path / name).stat().st_mtime_ns for name in names])

    example("Snakefile", tmp_path)
    first, calls = times(), coolerdiff.Result(tmp_path / "result").calls("40kb")
    example("Snakefile", tmp_path)
    assert list(times()) == list(first)
    example("Snakefile", tmp_path, "--config", "fdr=0.001")
    assert list(times() > first) == [False, True, True]
    assert 0 < len(coolerdiff.Result(tmp_path / "result").calls("40kb")) < len(calls)


@pytest.mark.slow
def test_loops(tmp_path):
    text = example("loops.py", tmp_path)
    assert number_after("gained loops", text) > 1
    assert number_after("lost loops", text) < -1
    called = coolerdiff.Result(tmp_path / "out").loops().query("change in ['gained', 'lost']")
    assert len(called) > 15
    assert (called["log2fc"] * planted(called, tmp_path) > 0).mean() > 0.8
    assert (tmp_path / "pileups.png").exists()


@pytest.mark.cooltools
def test_insulation_and_compartments(tmp_path):
    need(importlib.util.find_spec("cooltools"), "cooltools")
    text = example("insulation_and_compartments.py", tmp_path)
    assert number_after("Correlation of compartments", text) > 0.9
    start, change = re.search(r"chr1 +(\d+) +\d+ +(\S+)", text).groups()
    boundaries = pd.read_table(tmp_path / "maps/truth/boundaries.tsv").query("planted")
    (delta,) = boundaries["delta"][(boundaries["start"] - int(start)).abs() <= 40_000]
    assert float(change) == pytest.approx(delta, abs=0.25)
    assert (tmp_path / "tracks.png").exists()


@pytest.mark.cooltools
def test_the_notebook_goes_from_real_maps_to_a_figure(data, tmp_path, monkeypatch):
    need(importlib.util.find_spec("cooltools"), "cooltools")
    monkeypatch.setenv("COOLERDIFF_TEST_DATA", str(data))
    notebook = nbformat.read(EXAMPLES / "paper_figure.ipynb", as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    text = "".join(output.get("text", "") for output in outputs)
    assert number_after("Correlation of the changes", text) > 0.9
    assert number_after("Calls with the same sign", text) > 0.98
    shown = [kind for output in outputs for kind in output.get("data", {})]
    assert shown.count("image/png") == 1
    assert shown.count("application/vnd.jupyter.widget-view+json") == 2
    states = notebook.metadata.widgets["application/vnd.jupyter.widget-state+json"]["state"]
    (rows,) = (own["state"] for own in states.values() if own["model_name"] == "SelectModel")
    assert rows["_options_labels"][0].startswith("chr1:")
    assert (tmp_path / "figure.pdf").read_bytes().startswith(b"%PDF")
    assert len(coolerdiff.Result(tmp_path / "cells").loci()) > 50
