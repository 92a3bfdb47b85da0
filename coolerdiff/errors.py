"""The errors that the command line shows as one line."""

import math
import os
from importlib import import_module
from typing import Any


class CoolerdiffError(Exception):
    """A run cannot go on. The message names the cause and, if there is one, the way out."""


class InputError(CoolerdiffError, ValueError):
    """A file or a setting cannot be used."""


class Unsupported(Exception):
    """The maps cannot support an analysis. The message is the reason, and the run goes on."""


class IncompleteResult(UserWarning):
    """The tables of a result are whole, but its tracks or its report could not be made."""


class OutdatedResult(UserWarning):
    """A result opens, but the version that wrote it had a fault that can make it wrong."""


def flag(name: str) -> str:
    """A setting as messages and the command line spell it."""
    return "--" + name.replace("_", "-")


def require(module: str, purpose: str, extra: str) -> Any:
    """Import a module of an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise CoolerdiffError(
            f'{purpose} needs {error.name}: run pip install ".[{extra}]" in a clone of coolerdiff'
        ) from None


def check_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    if not (low <= value <= high and math.isfinite(value)):
        limits = f"{low:,} or more" if high == math.inf else f"between {low:,} and {high:,}"
        raise InputError(f"{name} must be {limits}, not {value}")


def describe(error: Exception) -> str:
    """Any error as one line."""
    text = str(error)
    if isinstance(error, MemoryError):
        text = f"out of memory. {text}"
    elif isinstance(error, OSError) and error.errno:
        cause = os.strerror(error.errno)
        text = f"{error.filename}: {cause}" if error.filename else cause
    elif not isinstance(error, CoolerdiffError | OSError):
        text = f"{type(error).__name__}: {text}"
    return " ".join(text.splitlines())
