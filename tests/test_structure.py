"""Imports point one way, and the command line starts without the heavy ones."""

import ast
import subprocess
import sys
from pathlib import Path

import coolerdiff

PACKAGE = Path(coolerdiff.__file__).parent
BASE = {"io", "stats"}
MAY_USE = {
    "stats": set(),
    "io": set(),
    "higlass": BASE,
    "report": BASE,
    "comparison": BASE | {"higlass", "report"},
    "chicago": BASE | {"higlass", "report"},
    "evaluation": BASE | {"comparison", "report"},
}


def test_imports_point_one_way():
    for package, allowed in MAY_USE.items():
        for path in (PACKAGE / package).rglob("*.py"):
            used = set()
            for node in ast.walk(ast.parse(path.read_text())):
                if isinstance(node, ast.ImportFrom) and node.module.startswith("coolerdiff"):
                    used |= {f"{node.module}.{name.name}".split(".")[1] for name in node.names}
            assert used & {*MAY_USE, "cli"} <= allowed | {package}, path


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "coolerdiff", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "pandas", "numba", "h5py", "matplotlib", "rich"}


def test_every_public_name_resolves():
    assert all(getattr(coolerdiff, name) for name in dir(coolerdiff))
