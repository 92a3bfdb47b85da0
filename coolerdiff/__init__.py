"""Find what changed between Hi-C maps."""

from importlib import import_module
from typing import Any

from coolerdiff._version import __version__
from coolerdiff.errors import CoolerdiffError, InputError

# Imported on first use, so that the command line starts without NumPy.
_HOMES = {
    "Result": "comparison.result",
    "compare": "comparison.run",
    "compare_contrasts": "comparison.run",
    "convert": "io.convert.run",
    "demo": "evaluation.demo",
    "dump": "comparison.result",
    "evaluate": "evaluation.run",
    "normalize": "comparison.normalize",
    "simulate": "evaluation.simulation",
    "view": "higlass.server",
}

__all__ = ["CoolerdiffError", "InputError", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "chicago":
        return import_module("coolerdiff.chicago")
    if name == "plot":
        return import_module("coolerdiff.report.plot")
    if name in _HOMES:
        return getattr(import_module(f"coolerdiff.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'coolerdiff' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "chicago", "plot"]
