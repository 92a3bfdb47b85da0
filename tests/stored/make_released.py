"""Write released.tar.xz: what users stored with format version 1, from tiny simulated inputs.

    git worktree add ../released f5d7982
    PYTHONPATH=../released:tests python tests/stored/make_released.py

The archive must never be made again with a later version. ``said/`` holds what that version
itself read from the folders.
"""

import contextlib
import json
import tarfile
import tempfile
from pathlib import Path

import pandas as pd
from chicago.experiment import Experiment
from support import run

import coolerdiff

ARCHIVE = Path(__file__).absolute().with_name("released.tar.xz")


def write_comparisons():
    options = {"chromsizes": "3Mb,2Mb", "resolution": "50kb", "zooms": "100kb", "reads": "200k"}
    made = coolerdiff.simulate("maps", loops=8, domains=1, **options)
    made.truth.query("kind == 'loop'").to_csv("loops.bedpe", sep="\t", index=False)
    sides = [",".join(map(str, side)) for side in (made.reference, made.test)]
    single = [made.reference[0], made.test[0], "-r", "100kb", "--no-maps"]
    for name, args in {
        "replicated": [*sides, "-r", "50kb,100kb", "--features", "loops.bedpe"],
        "single": single,
        "hicdiff": [*single, "--method", "hicdiff"],
    }.items():
        run("compare", *args, "--no-report", "-o", name)
        Path(f"said/{name}.tsv").write_text(run("dump", name).stdout)
    run("normalize", *single[:4], "--store", "joint")
    for path in (made.reference[1], made.test[1]):
        path.unlink()


def write_capture_run():
    inputs = Experiment(chromosomes=("chr2", "chrX"), fragments=120, baits=12).write(Path("inputs"))
    run("chicago", "call", *inputs, "-o", "capture")
    summary = coolerdiff.chicago.audit("capture", "audit", simulations=10).summary
    kept = {name: summary[name] for name in ("calls", "curvature", "reversibility")}
    Path("said/audit.json").write_text(json.dumps(kept))


def anonymous(member):
    member.uid = member.gid = member.mtime = 0
    member.uname = member.gname = ""
    return member


def main():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("said").mkdir()
        write_comparisons()
        write_capture_run()
        for record in Path().rglob("*.json"):  # As if made in the folder /study.
            record.write_text(record.read_text().replace(folder, "/study"))
        assert pd.read_json("replicated/run.json", typ="series")["format_version"] == 1
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for name in ("replicated", "single", "hicdiff", "capture", "said", "maps"):
                archive.add(name, filter=anonymous)


if __name__ == "__main__":
    main()
