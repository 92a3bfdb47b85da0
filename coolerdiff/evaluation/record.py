"""The record of how a simulation or an evaluation was made."""

import os
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import Any

from coolerdiff._version import __version__
from coolerdiff.evaluation.settings import Options
from coolerdiff.io.text.records import write_json

FORMAT_VERSION = 1


def write_settings(settings: Options, path: Path, **more: Any) -> None:
    record = {"format_version": FORMAT_VERSION, "coolerdiff": __version__, **more}
    values = {field.name: getattr(settings, field.name) for field in fields(settings)}
    write_json(record | {"settings": values}, path)


def given(arguments: dict[str, Any], *others: str) -> dict[str, Any]:
    """Of a public function's arguments, the options that the caller set."""
    return {
        key: value for key, value in arguments.items() if key not in others and value is not None
    }


def files_among(values: Iterable[Any]) -> list[str]:
    """The arguments that name a file, which ``--force`` must not replace."""
    named = (getattr(value, "filename", value) for value in values)
    paths = (str(name).partition("::")[0] for name in named if isinstance(name, str | os.PathLike))
    return list(filter(os.path.isfile, paths))
