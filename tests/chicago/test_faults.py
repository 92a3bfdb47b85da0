"""A call that is killed, interrupted or out of space loses nothing."""

import errno
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from support import refusal, run

from coolerdiff.chicago import calling
from coolerdiff.cli import cli

STEPS = ["filter_replicate", "write_full_table", "write_viewer"]
KILLED_AFTER = """
import os, signal, sys
from coolerdiff.chicago import calling
from coolerdiff.cli import main

step = getattr(calling, name := sys.argv.pop(1))
setattr(calling, name, lambda *args: (step(*args), os.kill(os.getpid(), signal.SIGKILL)))
main()
"""
# From one step on, every write past a small size fails, as on a full disk.
FULL_FROM = """
import resource, sys
from coolerdiff.chicago import calling
from coolerdiff.cli import main

step, limit = getattr(calling, name := sys.argv.pop(1)), (resource.RLIMIT_FSIZE, (30_000,) * 2)
setattr(calling, name, lambda *args: (resource.setrlimit(*limit), step(*args)))
main()
"""


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def before(inputs, study):
    shutil.copytree(study / "run", "run")
    return contents()


def child(script, *args):
    return subprocess.run([sys.executable, "-c", script, *args], capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS[1:])
def test_killed(inputs, before, step):
    killed = child(KILLED_AFTER, step, *inputs, "--force", "--cutoff", "9")
    assert killed.returncode == -signal.SIGKILL
    left = contents()
    assert {path: left[path] for path in before} == before
    assert {path.parts[0] for path in left.keys() - before.keys()} == {".run.partial"}
    run(*inputs, "--force")
    assert contents().keys() == before.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("step", "fault"),
    [*((step, KeyboardInterrupt()) for step in STEPS), (STEPS[1], OSError(errno.ENOSPC, "full"))],
)
def test_interrupted(inputs, before, monkeypatch, step, fault):
    work = getattr(calling, step)

    def fail(*args):
        work(*args)
        raise fault

    monkeypatch.setattr(calling, step, fail)
    result = CliRunner().invoke(cli, [*inputs, "--force", "--cutoff", "9"], catch_exceptions=False)
    assert result.exit_code == 1
    assert result.stderr.strip() in ("Aborted!", "Error: No space left on device")
    assert contents() == before


@pytest.mark.slow
@pytest.mark.parametrize("step", STEPS[1:])
def test_a_write_that_fails(inputs, before, step):
    failed = child(FULL_FROM, step, *inputs, "--force")
    assert (failed.returncode, failed.stderr) == (1, "Error: File too large\n")
    assert contents() == before


def test_too_little_space_is_seen_before_writing(inputs, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10**6)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert "only 1 MB are free" in refusal(*inputs)


def test_force_spares_inputs(inputs, before):
    assert "--force" in refusal(*inputs)
    assert "holds the input" in refusal(*inputs, "--force", "--design", "run/design")
    assert "not a coolerdiff output" in refusal(*inputs, "--force", "-o", "design")
    assert contents() == before
