"""Write released_2.tar.xz: what users stored with format version 2, from tiny simulated inputs.

    git worktree add ../released 747d810
    PYTHONPATH=../released:tests:tests/stored python tests/stored/make_released_2.py

The archive must never be made again with a later version.
"""

import contextlib
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
from chicago.conditions import Conditions
from make_released import anonymous
from support import run

import coolerdiff

ARCHIVE = Path(__file__).absolute().with_name("released_2.tar.xz")


def write_comparisons():
    options = {"chromsizes": "16Mb,4Mb", "resolution": "25kb", "zooms": "500kb", "reads": "2M"}
    made = coolerdiff.simulate("maps", plant="switches=2,boundaries=3,loops=12", **options)
    made.truth.query("kind == 'loop'").to_csv("loops.bedpe", sep="\t", index=False)
    starts = range(100_000, 11_000_000, 150_000)
    genes = (f"chr1\t{start}\t{start + 9000}\tG{k}\t0\t+\n" for k, start in enumerate(starts))
    Path("genes.bed").write_text("".join(genes))
    paths = [*made.reference, *made.test]
    sheet = pd.DataFrame({"sample": list("abcd"), "path": paths, "stage": list("xxyz")})
    sheet.assign(kind=["wt", "wt", "ko", "ko"]).to_csv("sheet.tsv", sep="\t", index=False)
    annotated = ["--genes", "genes.bed", "--features", "loops.bedpe", "--min-count", "15"]
    coarse = ["-r", "500kb", "--no-maps"]
    for name, args in {
        "whole": ["--contrast", "kind", "wt", "ko", *annotated, "-r", "25kb,500kb"],
        "levels": ["--test", "stage", *coarse],
        "several": ["--contrast", "stage", "x", "y", "--contrast", "stage", "x", "z", *coarse],
    }.items():
        run("compare", "--samples", "sheet.tsv", *args, "--no-report", "-o", name)
    Path("said/whole.tsv").write_text(run("dump", "whole", "-r", "500kb").stdout)


def write_capture_comparison():
    world = Conditions(baits=20, fragments=400, changed=0.4)
    counts = {f"s{k}": world.sample(k // 2) for k in range(4)}
    paths = list(map(str, world.save(Path("inputs"), **counts)))
    sides = ",".join(paths[:2]), ",".join(paths[2:])
    run("chicago", "compare", *sides, "--design", "inputs/design", "--no-report", "-o", "capture")


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("said").mkdir()
        write_comparisons()
        write_capture_comparison()
        for record in Path().rglob("*.json"):  # As if made in the folder /study.
            record.write_text(record.read_text().replace(folder, "/study"))
        assert pd.read_json("whole/run.json", typ="series")["format_version"] == 2
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for name in ("whole", "levels", "several", "capture", "said"):
                archive.add(name, filter=anonymous)


if __name__ == "__main__":
    main()
