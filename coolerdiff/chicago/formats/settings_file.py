"""CHiCAGO's settings files: a name and a value on each line."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from coolerdiff.chicago.settings import (
    FILE_SETTINGS,
    SETTING_NAMES,
    WEIGHT_SETTINGS,
    by_proper_name,
    parse_setting,
)
from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError
from coolerdiff.io.text.reader import open_text

MAX_CHARACTERS = 100_000
# People separate the two with whatever comes to hand, and not always alike on every line.
_LINE = re.compile(r"""["']?([\w.]+)["']?(?:\s*(?:<-|[=,;:])\s*|\s+|$)["']?(.*)""")
_HEADINGS = {"name", "setting", "settings", "parameter", "key", "option"}


def given_settings(settings: PathLike | Mapping[str, Any] | None) -> dict[str, Any]:
    """The values that the user chose, under R's names."""
    if settings is None or isinstance(settings, Mapping):
        return by_proper_name(settings or {})
    with open_text(settings) as file:
        text = file.read(MAX_CHARACTERS + 1)
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{settings} is too long for a settings file")
    values: dict[str, Any] = {}
    for number, line in enumerate(text.split("\n"), 1):
        line = re.split(r"""(?:^|[\s"])#""", line, maxsplit=1)[0].strip().rstrip("\"',;\t ")
        try:
            if line and (entry := _entry(line, may_be_title=not values)):
                name, value = entry
                if values.setdefault(name, value) != value:
                    raise InputError(f"{name} is set twice")
        except InputError as error:
            raise InputError(f"{settings}, line {number}: {error}") from None
    if not values and re.search(r"^\s*[^#\s]", text, re.MULTILINE):
        raise InputError(f"{settings} holds no CHiCAGO settings, such as `minNPerBait 250`")
    return values


def settings_paths(settings: PathLike | Mapping[str, Any] | None) -> list[PathLike]:
    return [] if settings is None or isinstance(settings, Mapping) else [settings]


def read_weights(path: PathLike) -> dict[str, Any]:
    if not Path(path).exists():
        raise InputError(f"--weights must be default, fit or a settings file, not {str(path)!r}")
    values = given_settings(path)
    if missing := [name for name in WEIGHT_SETTINGS if name not in values]:
        raise InputError(f"{path} does not set {', '.join(missing)}")
    return {name: values[name] for name in WEIGHT_SETTINGS}


def write_settings(path: Path, values: Mapping[str, float]) -> None:
    path.write_text("".join(f"{name}\t{value!r}\n" for name, value in values.items()))


def _entry(line: str, may_be_title: bool) -> tuple[str, Any] | None:
    """A line that is no setting is passed over only above the first, and if it has no value."""
    match = _LINE.fullmatch(line)
    name, value = match.groups() if match else (line[:40], "")
    valued = re.fullmatch(r"[-+]?[\d.,]+(e[-+]?\d+)?L?|true|false|t|f|na", value, re.IGNORECASE)
    titled = name.lower() in _HEADINGS or (may_be_title and not valued)
    if name.lower() not in SETTING_NAMES and titled:
        return None
    (name,) = by_proper_name({name: value})
    if not value:
        raise InputError(f"{name} has no value")
    return name, value if name in FILE_SETTINGS else parse_setting(name, value)
