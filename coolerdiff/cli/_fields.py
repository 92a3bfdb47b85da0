"""Options made from the fields of the settings of ``simulate`` and ``evaluate``."""

from collections.abc import Callable
from dataclasses import Field, fields
from typing import Any

import click

from coolerdiff.errors import flag
from coolerdiff.evaluation.settings import Options


def options_of(r: str, **modes: type[Options]) -> Callable:
    """One option a field; ``-r`` is short for the field ``r``. The settings parse the values."""
    users: dict[str, dict[str, Field]] = {}
    for mode, settings in modes.items():
        for field in fields(settings):
            if field.metadata["help"]:
                users.setdefault(field.name, {})[mode] = field

    def decorate(command: Callable) -> Callable:
        for name, own in reversed(users.items()):
            rules = next(iter(own.values())).metadata
            names = ["-r", flag(name)] if name == r else [flag(name)]
            text = _help(own, shared=len(own) == len(modes))
            command = click.option(*names, metavar=_metavar(rules), help=text)(command)
        return command

    return decorate


def _help(own: dict[str, Field], shared: bool) -> str:
    modes: dict[str, list[str]] = {}
    for mode, field in own.items():
        values = field.default if isinstance(field.default, tuple) else [field.default]
        default = "" if field.default is None else f"  [default: {','.join(map(str, values))}]"
        modes.setdefault(field.metadata["help"] + default, []).append(mode)
    if shared and len(modes) == 1:
        return next(iter(modes))
    return " ".join(f"({', '.join(names)}) {text}" for text, names in modes.items())


def _metavar(rules: Any) -> str:
    if rules["many"]:
        return "LIST"
    return "|".join(rules["choices"]) or ("N" if rules["parse"] else "TEXT")
