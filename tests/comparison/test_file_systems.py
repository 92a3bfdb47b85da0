"""Outputs on the file systems, and under the workflow managers, of real clusters."""

import errno
import fcntl
import os
import shutil
import socket
import sqlite3
import stat
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from maps import contents
from support import need, refusal, run

import coolerdiff
from coolerdiff import CoolerdiffError
from coolerdiff.comparison import answer as steps
from coolerdiff.engine import scratch
from coolerdiff.engine.folder import staged_file, staged_folder
from coolerdiff.errors import IncompleteResult
from coolerdiff.io.cool.source import find_sources

QUICK = ("-r", "20kb", "--no-report", "--no-maps", "--analyses", "pixels")


def fill(target, text, **options):
    with staged_folder(target, **options) as stage:
        (stage.path / "tracks").mkdir()
        (stage.path / "tracks" / text).write_text(text)


def tree(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*"))


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def no_locks(request, monkeypatch):
    """flock fails, for us and for HDF5."""
    code, opener = request.param, h5py.File

    def flock(*_):
        raise OSError(code, os.strerror(code))

    def file(name, *args, **options):
        if isinstance(name, str | Path) and options.get("locking") is not False:
            raise OSError(code, f"Unable to open file (unable to lock file, errno = {code})")
        return opener(name, *args, **options)

    monkeypatch.setattr(fcntl, "flock", flock)
    monkeypatch.setattr(h5py, "File", file)


@pytest.mark.slow
def test_without_locks_a_run_works_and_excludes_another(pair, no_locks, tmp_path):
    assert find_sources(pair[0])[10_000].n_pixels
    with staged_folder(tmp_path / "out"), pytest.raises(CoolerdiffError, match="another"):
        fill(tmp_path / "out", "a")
    run("compare", *pair, "-o", tmp_path / "out", *QUICK)
    assert len(coolerdiff.Result(tmp_path / "out").table())
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize("here", [True, False])
def test_without_locks_a_killed_run_is_taken_over(no_locks, tmp_path, here):
    (owner := tmp_path / ".out.partial/owner").parent.mkdir()
    owner.write_text(f"{socket.gethostname() if here else 'another-node'} {2**22 + 1}")
    if not here:
        with pytest.raises(CoolerdiffError, match="try again in two minutes"):
            fill(tmp_path / "out", "a")
        os.utime(owner, (0, 0))
    fill(tmp_path / "out", "a")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_the_lock_is_closed_before_its_folder_goes(tmp_path, monkeypatch):
    """NFS keeps an unlinked file in its folder for as long as it is open."""
    locks, rmdir = [], Path.rmdir
    monkeypatch.setattr(fcntl, "flock", lambda file, _: locks.append(file))
    monkeypatch.setattr(Path, "rmdir", lambda path: locks[0].closed and rmdir(path))
    fill(tmp_path / "out", "a")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_file_of_another_node_is_waited_for(tmp_path, monkeypatch):
    """NFS shows it only once the folder has been listed."""
    folder, key = scratch.Scratch(tmp_path), scratch.Key("done")
    monkeypatch.setattr(scratch.Scratch, "names", lambda own: own.save(key, 7))
    folder.wait_for([key])
    assert folder.load(key) == 7
    monkeypatch.setattr(scratch, "_PATIENCE_SECONDS", 0)
    with pytest.raises(CoolerdiffError, match="a disk that all nodes share"):
        folder.wait_for([key.of("never")])


def test_private_outputs_stay_private(tmp_path):
    (folder := tmp_path / "out").mkdir(0o700)
    (file := tmp_path / "x.png").touch(0o600)
    with staged_folder(folder) as stage, staged_file(file, force=True) as one:
        one.path.touch()
        for path in (stage.path, stage.scratch, one.path.parent):
            assert not path.stat().st_mode & 0o077
    assert [stat.S_IMODE(path.stat().st_mode) for path in (folder, file)] == [0o700, 0o600]


def test_ones_own_folder_in_a_read_only_one(tmp_path, monkeypatch):
    (folder := tmp_path / "out").mkdir()
    monkeypatch.setattr(os, "access", lambda path, _: path != tmp_path)  # Root may write anywhere.
    before = tmp_path.stat().st_mtime_ns
    fill(folder, "a")
    with pytest.raises(KeyboardInterrupt), staged_folder(folder, force=True):
        raise KeyboardInterrupt
    assert tree(folder) == [".coolerdiff.json", "tracks", "tracks/a"]
    fill(folder, "b", force=True)
    assert tree(folder) == [".coolerdiff.json", "tracks", "tracks/b"]
    assert tmp_path.stat().st_mtime_ns == before


@pytest.mark.slow
def test_a_workflow_reruns_over_its_folders_and_figures(pair, tmp_path):
    (tmp_path / "out/figures").mkdir(parents=True)
    command = "compare", *pair, "-o", tmp_path / "out", "-f", *QUICK
    run(*command)
    (tmp_path / "out/.snakemake_timestamp").touch()
    run("plot", "decay", tmp_path / "out", "-o", tmp_path / "out/figures/decay.svg")
    shutil.copy(tmp_path / "out/figures/decay.svg", tmp_path / "out/mine.svg")
    assert "holds mine.svg" in refusal(*command)
    (tmp_path / "out/mine.svg").unlink()
    run(*command)
    assert not (tmp_path / "out/figures/decay.svg").exists()


@pytest.mark.slow
@pytest.mark.parametrize("renames", [1, 2])
def test_the_same_command_finishes_an_interrupted_store(pair, tmp_path, monkeypatch, renames):
    copies = [Path(shutil.copy(path, tmp_path)) for path in pair]
    command = ["normalize", *copies, "--store", "j", *["-o", tmp_path / "out"] * (renames - 1)]
    done, replace = [], Path.replace

    def interrupted(path, target):
        replace(path, target)
        done.extend([target] * (target in copies))
        if len(done) == renames:
            raise CoolerdiffError("interrupted")

    def stored():
        with h5py.File(copies[0]) as first, h5py.File(copies[1]) as second:
            return sum("j" in file["pixels"] for file in (first, second))

    with monkeypatch.context() as patch, pytest.raises(CoolerdiffError, match="interrupted"):
        patch.setattr(Path, "replace", interrupted)
        coolerdiff.normalize(copies, tmp_path / "out" if renames > 1 else None, store="j")
    assert stored() == renames
    assert "already has" in refusal(*command, "--normalize", "depth")
    run(*command)
    assert stored() == 2
    assert "--force" in refusal(*command)


@pytest.mark.slow
def test_a_failed_report_costs_no_table(pair, result, tmp_path, monkeypatch):
    class Plain(sqlite3.Connection):
        serialize = None

    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: connect(*a, **k, factory=Plain))
    monkeypatch.setattr(steps, "write_report", lambda _: 1 / 0)
    with pytest.warns(IncompleteResult) as caught:
        again = coolerdiff.compare(*pair, tmp_path / "out", resolutions="10kb,20kb")
    (message,) = [str(w.message) for w in caught if w.category is IncompleteResult]
    assert "the report: ZeroDivisionError" in message
    assert message in again.summary()
    assert contents(again) == contents(result)


@pytest.mark.slow
def test_bedtools_reads_the_tracks(result, tmp_path):
    need(shutil.which("bedtools"), "bedtools")
    (tmp_path / "all.bed").write_text("chr1\t0\t1500000\nchr2\t0\t903000\n")
    loops = result.loops().query("change in ('gained', 'lost')")
    assert len(result.regions())
    for name, table in (("regions", result.regions()), ("loops", loops)):
        track = result.path / f"tracks/{name}.bedpe"
        command = ["bedtools", "pairtobed", "-a", track, "-b", tmp_path / "all.bed"]
        lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        found = {tuple(line.split("\t")[:7]) for line in lines.splitlines()}
        assert found == set(
            map(tuple, table[[*table.columns[:6], "change"]].astype(str).to_numpy())
        )
        assert track.read_text().startswith("#chrom1\t")


PRESS = "os.kill(os.getpid(), signal.SIGINT); time.sleep(0.05)"
PLACES = {
    "an import that catches all": f"try:\n    {PRESS}\nexcept BaseException:\n    pass",
    "a finalizer": f"class A:\n    def __del__(self):\n        {PRESS}\nwork = A",
    "code that converts it": f"def work():\n    try:\n        {PRESS}\n    finally:\n        1 / 0",
}


@pytest.mark.parametrize("place", PLACES)
def test_one_ctrl_c_ends_the_command(tmp_path, place):
    (tmp_path / "library.py").write_text(f"import os, signal, time\nwork = int\n{PLACES[place]}\n")
    script = """
import signal, sys, time
from coolerdiff import __main__, cli

def command(prog_name):
    import library
    library.work()
    time.sleep(30)

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.path.append(sys.argv[1])
cli.cli = command
__main__.main()
"""
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.returncode, done.stderr.strip()) == (1, "Aborted!")
