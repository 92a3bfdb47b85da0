"""Imports point one way, and the command line starts without the heavy ones."""

import ast
import inspect
import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pytest

import coolerdiff
from coolerdiff.settings import Execution, Settings

PACKAGE = Path(coolerdiff.__file__).parent
NAMES_ONLY = ("coolerdiff.result.files", "coolerdiff.result.tables")
DOCS = Path(__file__).parents[1] / "docs"


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text())):
        module = isinstance(node, ast.ImportFrom) and node.module
        if module and module.startswith("coolerdiff") and module not in NAMES_ONLY:
            yield from (f"{module}.{name.name}".split(".")[1] for name in node.names)


@pytest.mark.slow
def test_imports_point_down_the_table_in_the_docs():
    layout = (DOCS / "contributing.md").read_text().partition("## Layout")[2]
    order = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", layout, re.M)
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(order)
    for path in PACKAGE.rglob("*.py"):
        home = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        above = order[: order.index(home)] if home in order else order
        assert home == "__main__" or not set(imported_by(path)) & set(above), path


def test_the_functions_take_every_setting_by_name():
    settings = {field.name for kind in (Settings, Execution) for field in fields(kind)}
    for function in (coolerdiff.compare, coolerdiff.compare_contrasts):
        assert settings <= set(inspect.signature(function).parameters)
    for name in inspect.signature(coolerdiff.compare).parameters:
        assert re.search(rf"^ *(\w+, )*{name}(, \w+)*$", coolerdiff.compare.__doc__, re.M), name


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "coolerdiff", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "numba", "h5py", "matplotlib", "rich"}


def test_every_public_name_resolves():
    assert all(getattr(coolerdiff, name) for name in dir(coolerdiff))


def test_the_package_imports_nothing_that_only_the_tests_install():
    for path in PACKAGE.rglob("*.py"):
        found = re.findall(
            r"^ *(?:from|import) (clodius|pybigtools|pywt)\b", path.read_text(), re.M
        )
        assert not found, path
