"""The record of how a simulation or an evaluation was made."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pandas as pd

from coolerdiff._version import __version__
from coolerdiff.evaluation.settings import Options

FORMAT_VERSION = 1


def write_settings(settings: Options, path: Path, **more: Any) -> None:
    record = {"format_version": FORMAT_VERSION, "coolerdiff": __version__, **more}
    text = json.dumps(record | {"settings": vars(settings)}, indent=1, default=_plain)
    path.write_text(text + "\n")


def files_among(values: Iterable[Any]) -> list[str]:
    """The arguments that name a file, which ``--force`` must not replace."""
    named = (getattr(value, "filename", value) for value in values)
    paths = (str(name).partition("::")[0] for name in named if isinstance(name, str | os.PathLike))
    return list(filter(os.path.isfile, paths))


def _plain(value: Any) -> Any:
    return value.to_dict() if isinstance(value, pd.Series) else str(getattr(value, "uri", value))
