"""The ``sh`` and ``python`` blocks of the manual run as shown, and its links lead somewhere."""

import gzip
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import click
import cooler
import hictkpy
import pandas as pd
import pytest
from PIL import Image
from support import REMAKING, need, run

import coolerdiff
from coolerdiff.cli import cli
from coolerdiff.result import record
from coolerdiff.result.files import File
from coolerdiff.result.tables import TABLES

ROOT = Path(__file__).parents[1]
TUTORIAL = ROOT / "docs/tutorial.md"
STUDY = ("overall", "where", "genes", "expression", "show", "trust")
QUESTIONS = [ROOT / f"docs/questions/{name}.md" for name in STUDY]
PICTURE_WIDTH = 900
NUMBER = r"\d(?:[,.]?\d)*"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def blocks(page, languages="sh|python"):
    return re.findall(rf"^```({languages})\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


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
    shutil.copy(simulated.phasing_track, folder / "gc.bedGraph")
    genes = pd.read_table(simulated.genes, header=None)
    genes.loc[len(genes) // 2, 3] = "SOX2"
    changes = {"gene": genes[3], "log2FoldChange": genes.index % 7 / 3 - 1, "padj": 0.5}
    pd.DataFrame(changes).to_csv(folder / "deseq2.tsv", sep="\t", index=False)
    rows = [
        f'{chrom}\t.\tgene\t{start + 1}\t{end}\t.\t{strand}\t.\tgene_name "{name}";\n'
        for chrom, start, end, name, _, strand in genes.itertuples(index=False)
    ]
    (folder / "genes.gtf.gz").write_bytes(gzip.compress("".join(rows).encode()))
    (folder / "loops.bedpe").write_text("chr5\t5000000\t5010000\tchr5\t5400000\t5410000\n")
    sites = (f"chr5\t{k}00000\t{k}00020\t.\t0\t{'+-'[k % 2]}\n" for k in range(50, 90, 3))
    (folder / "ctcf.bed").write_text("".join(sites))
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
        print(run(*words[1:]).stdout)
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


def run_block(page, language, code):
    if language == "python":
        if page.stem == "evaluation":
            shutil.rmtree("out")
        exec(code, {})
    elif page.stem == "cooltools":
        run_script(code)
    else:
        for line in code.replace("\\\n", " ").splitlines():
            words = shlex.split(line, comments=True)
            assert words[0] == "coolerdiff"
            run_command(words)


def lines_not_printed(page, shown, printed):
    """The parts of a ``console`` block, between its ellipses, that the commands did not print."""
    missing = []
    for part in filter(None, map(str.strip, re.split(r"[\n…]", shown))):
        exact = r"\s+".join(map(re.escape, part.split()))
        if re.search(rf"(?<![\d,.]){exact}(?![,.]?\d)", printed):
            continue
        loose = re.sub(r"\d(?:\d|(?:,|\\\.)\d)*", lambda _: NUMBER, exact)
        now = re.search(loose, printed)
        if REMAKING and now:
            page.write_text(page.read_text().replace(part, now[0]))
        else:
            missing.append((page.name, part, now and now[0]))
    return missing


def keep_picture(drawn, target):
    if drawn.suffix == ".svg":
        shutil.copyfile(drawn, target)
        return
    picture = Image.open(drawn).convert("RGB")
    picture.thumbnail((PICTURE_WIDTH, picture.height // 2), Image.Resampling.LANCZOS)
    picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=2).save(target, optimize=True)


def follow(pages, capsys):
    """Run the pages in turn, check what they show, and return what each command block printed."""
    printed, missing = [], []
    for page in pages:
        for language, code in blocks(page, "sh|python|tsv|console"):
            if language == "tsv":
                Path(re.findall(r"`(\w+\.tsv)`", prose(page))[0]).write_text(code)
            elif language == "console":
                missing += lines_not_printed(page, code, printed[-1])
            else:
                run_block(page, language, code)
                printed.append(capsys.readouterr().out)
        for target in (target for target, _ in links(page) if target.parent.name == "images"):
            (drawn,) = Path().rglob(target.name)
            if REMAKING:
                keep_picture(drawn, target)
    assert missing == []
    return printed


def test_a_wrong_number_in_a_console_block_is_found(monkeypatch):
    monkeypatch.setitem(globals(), "REMAKING", False)
    printed = "* Loops: of 1,325 found,   9 gained 1.35-fold."
    assert not lines_not_printed(TUTORIAL, "of 1,325 found, 9 … 1.35-fold", printed)
    for shown in ("of 1,326 found", "325 found", "of 1", "gained 1.3", "9 lost"):
        assert lines_not_printed(TUTORIAL, shown, printed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[pytest.mark.cooltools] * (page.stem == "cooltools"))
        for page in PAGES
        if blocks(page) and page not in (TUTORIAL, *QUESTIONS)
    ],
)
def test_the_commands_run(page, tmp_path, monkeypatch, request):
    if page.stem == "capture-hic":
        add_capture_files(request.getfixturevalue("data"), tmp_path)
    else:
        shutil.copytree(request.getfixturevalue("hic_files"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    for language, code in blocks(page):
        run_block(page, language, code)


@pytest.mark.slow
def test_the_tutorial_runs_in_an_empty_folder_and_shows_what_it_says(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    demo, *_ = follow([TUTORIAL], capsys)
    ((_, shown),) = blocks(ROOT / "README.md", "console")
    assert lines_not_printed(ROOT / "README.md", shown, demo) == []
    result, locus = coolerdiff.Result("out"), "chrom == 'chr2' and 4e6 < start < 8e6"
    assert "A_to_B" in set(result.compartments().query(locus)["change"])
    (site,) = result.sites().query("chrom == 'chr2' and 7.1e6 < start < 7.2e6")["what"]
    assert re.fullmatch(r"lost stripe up, weaker boundary, \d lost loops?", site)


@pytest.mark.slow
def test_the_study_runs_on_real_maps_and_shows_what_it_says(data, tmp_path, monkeypatch, capsys):
    for pattern in ("hic/ch12_*/*.cool", "hic/gm12878_imr90_*/*.cool", "function/*H3K27ac*"):
        for path in data.glob(pattern):
            shutil.copyfile(path, tmp_path / path.name)
    shutil.copyfile(data / "annotation/hg19_gene_symbols.bed.gz", tmp_path / "genes.bed.gz")
    monkeypatch.chdir(tmp_path)
    follow(QUESTIONS, capsys)
    overall = coolerdiff.Result("ctcf").overall().query("subset == 'all' and change == 'weaker'")
    assert {"stripes", "boundaries", "domains"} <= set(overall["structure"])


def test_the_table_of_the_readme_has_the_figures_of_the_validation():
    table = prose(ROOT / "README.md").partition("## How well it works")[2].partition("\n## ")[0]
    figures = re.findall(NUMBER, "".join(re.findall(r"^\|.*\n", table, re.MULTILINE)))
    assert len(figures) > 5
    assert set(figures) <= set(re.findall(NUMBER, prose(ROOT / "docs/validation.md")))


def api_reference():
    return runpy.run_path(ROOT / "docs/make_api.py")["reference"]()


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """Those of its headings, as GitHub makes them."""
    text = prose(page) + (api_reference() if page.name == "api.md" else "")
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize(
    "page",
    [*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("[a-z]*/README.md")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_links_lead_to_files_and_headings(page):
    broken = [
        (target.name, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_api_page_has_every_public_name():
    page = api_reference()
    for name in set(coolerdiff.__all__) - {"__version__", "chicago", "plot"}:
        assert f"### `coolerdiff.{name}`" in page
        assert getattr(coolerdiff, name).__doc__


def test_every_picture_is_shown():
    shown = {target for page in PAGES for target, _ in links(page)}
    assert set(ROOT.glob("docs/images/*")) <= shown


def test_the_conda_recipe_has_the_version_and_dependencies_of_the_package():
    recipe = (ROOT / "conda/meta.yaml").read_text()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = recipe.partition("  run:\n")[2].partition("\n\n")[0]
    found = re.findall(r"- (?:python-)?(\S+?)(?:-base)? (\S+)", needed)  # Conda's names differ.
    wanted = {*project["dependencies"], f"python{project['requires-python']}"}
    assert set(map("".join, found)) == wanted
    assert f'version = "{coolerdiff.__version__}"' in recipe


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(ROOT / "README.md")}


@pytest.mark.parametrize("name", ["compare", "retest", "normalize", "dump"])
def test_every_option_is_described(name):
    described = re.findall(r"`(--[\w-]+)", prose(ROOT / "docs/commands.md"))
    options = cli.get_command(click.Context(cli), name).params
    assert {flag for own in options for flag in own.opts if flag[:2] == "--"} <= set(described)


def test_every_file_and_key_of_a_result_is_described():
    words = re.findall(r"`([^`]+)`", prose(ROOT / "docs/outputs.md"))
    described = {re.sub(r"<\w+>", "{}", word).rstrip("/") for word in words}
    kinds = (record.Record, record.ZoomRecord, record.SampleRecord)
    files = {name for table in TABLES.values() for name in (table.file, table.track) if name}
    assert {*File, *files, *(key for kind in kinds for key in kind.__annotations__)} <= described
