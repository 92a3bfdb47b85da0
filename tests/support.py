"""Helpers for the tests."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from coolerdiff.cli import cli

STORED = Path(__file__).with_name("stored")
REMAKING = bool(os.environ.get("COOLERDIFF_REMAKE_ANSWERS"))  # `make answers` sets it.


def need(present, what):
    """Skip a test that lacks data or a tool, except in CI, where that is a failure."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def run(*args):
    """Run a command that must succeed."""
    result = CliRunner().invoke(cli, [str(arg) for arg in args], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def refusal(*args):
    """Run a command that must fail with one line, and return that line."""
    result = CliRunner().invoke(cli, [str(arg) for arg in args], catch_exceptions=False)
    lines = result.stderr.splitlines()
    assert result.exit_code != 0, result.output
    assert len(lines) == 1, lines
    assert lines[0].startswith("Error: ")
    return lines[0]
