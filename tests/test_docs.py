"""The ``sh`` and ``python`` blocks of the manual run as shown, and its links lead somewhere."""

import gzip
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import cooler
import hictkpy
import pytest
from support import need, run

import coolerdiff

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def hic_files(tmp_path_factory):
    """The files that the pages name."""
    folder = tmp_path_factory.mktemp("docs")
    (folder / "genome.sizes").write_text("chr5\t36000000\n")
    options = {"chromsizes": folder / "genome.sizes", "resolution": 10_000, "zooms": "20kb,50kb"}
    simulated = coolerdiff.simulate(tmp_path_factory.mktemp("sim") / "sim", **options)
    rows = ["sample\tpath\tcondition\tbatch"]
    for side, paths in (("wt", simulated.reference), ("ko", simulated.test)):
        for n, path in enumerate(paths, 1):
            shutil.copy(path, folder / f"{side}{n}.mcool")
            rows.append(f"{side}{n}\t{side}{n}.mcool\t{side}\t{n}")
        shutil.copy(paths[0], folder / f"{side}.mcool")
        cooler.fileops.cp(f"{paths[0]}::resolutions/10000", str(folder / f"{side}.cool"))
    (folder / "samples.tsv").write_text("\n".join(rows))
    rows = ["sample\tpath\tday"]
    for n, path in enumerate([*simulated.reference, *simulated.test]):
        rows.append(f"d{n}\t{path}\t{2 * n}")
    (folder / "course.tsv").write_text("\n".join(rows))
    (folder / "loops.bedpe").write_text("chr5\t5000000\t5010000\tchr5\t5400000\t5410000\n")
    pixels = cooler.Cooler(f"{folder}/wt.mcool::resolutions/50000").pixels(join=True)[:]
    pixels[["start1", "start2", "count"]].to_csv(
        folder / "chr5.txt.gz", sep="\t", header=False, index=False
    )
    writer = hictkpy.hic.FileWriter(folder / "sample.hic", {"chr5": 36_000_000}, 50_000)
    writer.add_pixels(pixels)
    writer.finalize()
    coolerdiff.compare(
        folder / "wt.mcool", folder / "ko.mcool", folder / "out", resolutions="20kb,50kb"
    )
    return folder


def add_capture_files(data, folder):
    source = data / "chicago/simulated"
    (folder / "design").mkdir()
    for name in ("rep1.chinput", "rep2.chinput"):
        (folder / name).write_bytes(gzip.decompress((source / f"input/{name}.gz").read_bytes()))
    for name in ("hg38.rmap", "promoters.baitmap"):
        for target in (folder, folder / "design"):
            shutil.copyfile(next(source.glob(f"design/*{Path(name).suffix}")), target / name)
    rows = ["sample\tpath\tcell\tdonor"]
    for name in ("a1", "a2", "b1", "b2"):
        shutil.copyfile(
            source.parent / f"two_conditions/{name}.chinput.gz", folder / f"{name}.chinput.gz"
        )
        rows.append(f"{name}\t{name}.chinput.gz\t{'CD4' if name < 'b' else 'Mono'}\t{name[1]}")
    (folder / "samples.tsv").write_text("\n".join(rows))
    (folder / "sheet.tsv").write_text("sample\trun\nCD4\trun\n")


def run_command(words):
    if "-o" in words:  # Each block stands alone.
        shutil.rmtree(words[words.index("-o") + 1], ignore_errors=True)
    if words[1] != "view":
        run(*words[1:])
        return
    command = [sys.executable, "-m", *words]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            assert any("http://127.0.0.1" in line for line in server.stdout)
        finally:
            server.terminate()


def run_script(code):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    need(shutil.which("cooltools", path=path), "cooltools")
    if "-o out/" in code:
        shutil.rmtree("out")
    subprocess.run(["bash", "-ec", code], check=True, env=os.environ | {"PATH": path})


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.cooltools] * (page.stem == "cooltools"))
        for page in PAGES
        if blocks(page)
    ],
)
def test_the_commands_run(page, tmp_path, monkeypatch, request):
    if page.stem == "capture-hic":
        add_capture_files(request.getfixturevalue("data"), tmp_path)
    else:
        shutil.copytree(request.getfixturevalue("hic_files"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for language, code in blocks(page):
        if language == "python":
            for written in {"capture-hic": ["run", "audit"], "evaluation": ["out"]}.get(
                page.stem, []
            ):
                if f'"{written}"' in code:
                    shutil.rmtree(written)
            exec(code, {})
        elif page.stem == "cooltools":
            run_script(code)
        else:
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                assert words[0] == "coolerdiff"
                run_command(words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
