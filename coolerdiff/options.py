"""Options that are written once, as the fields of a dataclass, for Python and the command line."""

import inspect
import math
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import Field, field, fields
from typing import Any, TypeVar

from coolerdiff.errors import check_range, flag

F = TypeVar("F", bound=Callable[..., Any])


def option(
    text: str,
    default: Any = None,
    *,
    kind: Any = "LIST",
    short: str = "",
    shown: str = "",
    limits: tuple[float, float] | None = None,
    also: str = "",
) -> Any:
    """A field that ``compare`` takes, and ``also`` these other commands.

    ``kind`` is a type, the choices, or the name by which the help calls a text. ``shown`` is the
    default in words, where that depends on the data or the method.
    """
    about = {"text": text, "kind": kind, "short": short, "shown": shown, "limits": limits}
    return field(default=default, metadata=about | {"commands": ["compare", *also.split()]})


def options_of(command: str, *kinds: type) -> Iterator[Field]:
    return (own for kind in kinds for own in fields(kind) if command in own.metadata["commands"])


def check_limits(options: Any) -> None:
    for own in fields(options):
        value, limits = getattr(options, own.name), own.metadata["limits"]
        if value is not None and limits:
            for number in value.values() if isinstance(value, dict) else [value]:
                check_range(flag(own.name), number, *limits)


def at_least(low: float) -> tuple[float, float]:
    return low, math.inf


def takes(command: str, *kinds: type) -> Callable[[F], F]:
    """Show a function's ``**options`` by name, in its signature and in its docstring."""

    def decorate(function: F) -> F:
        own, signature = list(options_of(command, *kinds)), inspect.signature(function)
        named = [
            inspect.Parameter(x.name, inspect.Parameter.KEYWORD_ONLY, default=x.default)
            for x in own
        ]
        parameters = [*list(signature.parameters.values())[:-1], *named]
        function.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        entries = (
            f"{x.name}\n{textwrap.indent(textwrap.fill(_meaning(x), 92), '    ')}" for x in own
        )
        text = inspect.cleandoc(function.__doc__ or "")
        function.__doc__ = text.replace("**options", "\n".join(entries))
        return function

    return decorate


def _meaning(own: Field) -> str:
    kind, shown = own.metadata["kind"], own.metadata["shown"]
    choices = f" One of {', '.join(kind)}." if isinstance(kind, tuple) else ""
    return own.metadata["text"] + choices + (f" Default: {shown}." if shown else "")
