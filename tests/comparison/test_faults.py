"""Whatever happens to a run, the inputs and any earlier result stay whole."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest
from maps import contents
from support import refusal, run

from coolerdiff import CoolerdiffError
from coolerdiff.engine.folder import staged_folder

# Runs the command line, with a fault on entering the function that argv[1] names.
FAULTY = """
import os, pkgutil, resource, signal, sys
from coolerdiff.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs inherit it as ignored.
(owner, name), fault = sys.argv.pop(1).rsplit(".", 1), sys.argv.pop(1)
owner = pkgutil.resolve_name(owner)
original = getattr(owner, name)

def faulty(*args, **kwargs):
    if fault == "full":  # From here on, no file can grow.
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(os.environ.get("ROOM", 100)), -1))
    elif fault == "bug":
        raise ZeroDivisionError("planted")
    else:
        os.kill(os.getpid(), getattr(signal, fault))
    return original(*args, **kwargs)

setattr(owner, name, faulty)
main()
"""
OPTIONS = ("-r", "10kb,20kb", "--no-report")
# With one resolution, the pair is a single span, which only threads can share.
IN_PROCESSES, IN_THREADS = ("-r", "10kb,20kb", "-p", "2"), ("-r", "10kb", "-p", "2")
FIT = "coolerdiff.comparison.pipeline.fit_shard"
ASSEMBLE = "coolerdiff.normalization.maps.assemble_map"
PUBLISH = "coolerdiff.engine.folder._flush"


def faulty(where, fault, *args, **environment):
    command = [sys.executable, "-c", FAULTY, where, fault, *map(str, args)]
    done = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=os.environ | environment
    )
    assert done.returncode != 0
    if fault != "SIGKILL":
        assert done.returncode == 1
        assert "Traceback" not in done.stderr, done.stderr
    return done.stderr.splitlines()[-1]


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "fault"),
    [
        *((where, fault) for where in (FIT, ASSEMBLE) for fault in ("SIGKILL", "SIGINT", "full")),
        (PUBLISH, "SIGKILL"),
        (PUBLISH, "SIGINT"),
    ],
)
def test_a_failed_compare_leaves_the_earlier_result(pair, result, tmp_path, where, fault):
    output, inputs = shutil.copytree(result.path, tmp_path / "out"), contents_of(pair)
    faulty(where, fault, "compare", *pair[::-1], "-o", output, "-f", *OPTIONS)
    assert contents(output) == contents(result)
    assert contents_of(pair) == inputs
    assert names(tmp_path) == ([".out.partial", "out"] if fault == "SIGKILL" else ["out"])
    run("compare", *pair[::-1], "-o", output, "-f", *OPTIONS)
    assert contents(output) != contents(result)
    assert names(tmp_path) == ["out"]


@pytest.mark.slow
@pytest.mark.parametrize("room", [3000, 30_000, 120_000])
def test_a_disk_that_fills_inside_hdf5_gives_one_line(pair, tmp_path, room):
    line = faulty(
        ASSEMBLE, "full", "compare", *pair, "-o", tmp_path / "o", *OPTIONS, ROOM=str(room)
    )
    assert line.startswith("Error: normalized/wt.mcool: ")
    assert names(tmp_path) == []


def contents_of(paths):
    return [path.read_bytes() for path in paths]


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["SIGKILL", "SIGINT", "full"])
@pytest.mark.parametrize("where", [FIT, "coolerdiff.normalization.store.ColumnStore._add"])
def test_a_failed_store_leaves_the_inputs(pair, tmp_path, where, fault):
    copies = [tmp_path / path.name for path in pair]
    for source, copy in zip(pair, copies, strict=True):
        shutil.copy(source, copy)
    faulty(where, fault, "normalize", *copies, "--store", "joint")
    assert contents_of(copies) == contents_of(pair)
    run("normalize", *copies, "--store", "joint")
    assert names(tmp_path) == ["ko.cool", "wt.cool"]


@pytest.mark.slow
@pytest.mark.parametrize(("fault", "cause"), [("SIGKILL", "a worker died"), ("bug", "planted")])
def test_a_workers_failure_names_its_region(pair, tmp_path, fault, cause):
    processes = (
        "from coolerdiff.comparison import pipeline\npipeline.share_cores = lambda *_: (2, 1)"
    )
    arguments = ("compare", *pair, "-o", tmp_path / "o", "-p", "2")
    command = [sys.executable, "-c", processes + FAULTY, FIT, fault, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 1
    assert "Traceback" not in done.stderr
    assert cause in done.stderr.splitlines()[-1]
    assert "chr1 to chr2 at 10 kb" in done.stderr.splitlines()[-1]
    assert names(tmp_path) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "fault", "cause"),
    [
        ("coolerdiff.normalization.balance.pieces", "bug", "chr1 to chr2 at 10 kb"),
        ("coolerdiff.normalization.balance.pieces", "SIGINT", "Aborted"),
        ("coolerdiff.normalization.maps.pack_run", "bug", "planted"),
    ],
)
def test_a_fault_in_a_thread_ends_the_run(pair, tmp_path, where, fault, cause):
    arguments = ("compare", *pair, "-o", tmp_path / "o", *IN_THREADS, "-c", "999")
    assert cause in faulty(where, fault, *arguments)
    assert names(tmp_path) == []


@pytest.mark.slow
def test_workers_end_with_a_killed_parent(pair, tmp_path):
    arguments = ("compare", *pair, "-o", tmp_path / "o", *IN_PROCESSES)
    command = [sys.executable, "-m", "coolerdiff", *arguments]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as parent:
        while not list(tmp_path.rglob("*-busy")) and parent.poll() is None:
            time.sleep(0.005)
        workers = psutil.Process(parent.pid).children()
        parent.send_signal(signal.SIGKILL)
    alive = psutil.wait_procs(workers, timeout=10)[1]
    assert len(workers) >= 2
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)


@pytest.mark.slow
def test_resume_redoes_only_unfinished_work(pair, result, tmp_path):
    copies = [shutil.copy(path, tmp_path / path.name) for path in pair]
    command = ("compare", *copies, "-o", tmp_path / "out", *OPTIONS)
    faulty(ASSEMBLE, "SIGKILL", *command)
    assert not (tmp_path / "out").exists()
    assert "fdr changed" in refusal(*command, "--resume", "--fdr", "0.1")
    times = copies[0].stat()
    os.utime(copies[0])
    assert "an input file changed" in refusal(*command, "--resume")
    os.utime(copies[0], ns=(times.st_atime_ns, times.st_mtime_ns))

    log = run("-v", *command, "--resume", "-c", "999").stderr
    assert set(re.findall(r"(?:Normalizing|Testing): (\d+) of", log)) == {"0"}
    assert "Writing coolers: 3 of 3 jobs" in log
    assert contents(tmp_path / "out") == contents(result)
    assert not (tmp_path / ".out.partial").exists()


@pytest.mark.slow
def test_resume_packs_again_what_a_half_written_map_had_used_up(pair, result, tmp_path):
    command = ("compare", *pair, "-o", tmp_path / "out", *OPTIONS)
    faulty("coolerdiff.normalization.maps.weight_attrs", "SIGKILL", *command)
    packed = {path.name for path in tmp_path.rglob("map-*")}
    assert packed == {"map-0-20000-0", "map-1-10000-0", "map-1-20000-0"}
    run(*command, "--resume")
    assert contents(tmp_path / "out") == contents(result)


@pytest.mark.slow
def test_force_replaces_only_what_coolerdiff_wrote(pair, result, tmp_path):
    output = shutil.copytree(result.path, tmp_path / "out")
    assert "--force" in refusal("compare", *pair, "-o", output)
    own_maps = sorted(output.glob("normalized/*"))
    assert "holds the input" in refusal(
        "compare", *own_maps, "-o", output, "-f", "--method", "hicdiff"
    )
    (output / "tracks/notes.txt").write_text("mine")
    assert "tracks/notes.txt" in refusal("compare", *pair, "-o", output, "-f")
    assert "not a coolerdiff output" in refusal("compare", *pair, "-o", tmp_path, "-f")
    assert contents(output) == contents(result)


def test_two_runs_do_not_share_a_folder(pair, tmp_path):
    with staged_folder(tmp_path / "out") as stage:
        (stage.path / "first").touch()
        assert "another coolerdiff run" in refusal("compare", *pair, "-o", tmp_path / "out", "-f")
    assert names(tmp_path / "out") == [".coolerdiff.json", "first"]


def test_a_result_caught_between_two_renames_is_put_back(result, tmp_path):
    shutil.copytree(result.path, tmp_path / ".out.partial/earlier")
    (tmp_path / ".out.partial/new").mkdir()
    with pytest.raises(CoolerdiffError, match="--force"), staged_folder(tmp_path / "out"):
        pass
    assert contents(tmp_path / "out") == contents(result)
