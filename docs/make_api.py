"""The reference that `make docs` adds to api.md, from the package's docstrings."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import coolerdiff
from coolerdiff import chicago, plot
from coolerdiff.cells.run import Pools
from coolerdiff.chicago.calling import Run
from coolerdiff.evaluation.simulation import Simulation

PARTS = {
    "Comparing": (
        "coolerdiff",
        [coolerdiff.compare, coolerdiff.compare_contrasts, coolerdiff.retest, coolerdiff.normalize],
    ),
    "Reading a result": (
        "coolerdiff",
        [coolerdiff.Result, coolerdiff.dump, coolerdiff.view, coolerdiff.share],
    ),
    "Plotting": ("plot", [getattr(plot, name) for name in plot.__all__]),
    "Converting and simulating": (
        "coolerdiff",
        [coolerdiff.convert, coolerdiff.demo, coolerdiff.evaluate, coolerdiff.simulate],
    ),
    "Expression, peaks and tracks": ("coolerdiff", [coolerdiff.relate, coolerdiff.Relations]),
    "Piling up": ("coolerdiff", [coolerdiff.pileup, coolerdiff.Pileup]),
    "Single cells": ("coolerdiff", [coolerdiff.pool]),
    "Capture Hi-C": ("chicago", [getattr(chicago, name) for name in sorted(chicago.__all__)]),
    "What `simulate`, `pool` and `chicago.call` return": ("", [Simulation, Pools, Run]),
    "Errors": ("coolerdiff", [coolerdiff.CoolerdiffError, coolerdiff.InputError]),
}
# Methods that serve the package's own plots and report, and that users should not rely on.
INTERNAL = {
    *("bin_column", "bins", "gene_names", "gene_track", "marked", "model", "open_diff"),
    "by_distance",
    *(
        "side_name",
        "slope_range",
        "read",
        "changed",
        "path_of",
        "changed_stripes",
        "strongest_regions",
        "counted",
    ),
}
_WIDTH = 100


def markdown(text: str) -> str:
    """reStructuredText's literals and roles become code spans."""
    return re.sub(r":\w+:`", "`", text).replace("``", "`")


def one_line(text: str) -> str:
    return " ".join(markdown(text).split()).replace("|", r"\|")


def call(name: str, function: Any) -> str:
    """The signature without its types, which editors show better."""
    signature = inspect.signature(function)
    parameters = [
        own.replace(annotation=own.empty)
        for own in signature.parameters.values()
        if own.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def docstring(thing: Any) -> Iterator[str]:
    """The paragraphs of a NumPy docstring."""
    text, *sections = re.split(r"^(\w+)\n-{3,}\n", inspect.getdoc(thing) or "", flags=re.M)
    yield markdown(text.strip())
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        entries = re.findall(r"^(\S.*)\n?((?: .*\n?)*)", body, flags=re.M)
        if title == "Examples":
            yield f"```pycon\n{body.strip()}\n```"
        elif title in ("Parameters", "Attributes"):
            rows = [f"| `{names}` | {one_line(meaning)} |" for names, meaning in entries]
            yield "\n".join([f"| {title} | Meaning |", "|---|---|", *rows])
        else:
            yield from (f"{title} `{kind}`. {one_line(text)}".strip() for kind, text in entries)


def members(kind: type) -> Iterator[str]:
    """A table row for each documented method and property."""
    for name, member in inspect.getmembers(kind):
        is_property = isinstance(member, property | cached_property)
        if name.startswith("_") or name in INTERNAL:
            continue
        if (is_property or inspect.isfunction(member)) and member.__doc__:
            summary = one_line(inspect.cleandoc(member.__doc__).split("\n\n")[0])
            yield f"| `{name if is_property else call(name, member)}` | {summary} |"


def entry(module: str, thing: Any) -> Iterator[str]:
    name = f"{module}.{thing.__name__}".lstrip(".")
    yield f"### `{name}`"
    if inspect.isfunction(thing):
        lines = textwrap.fill(call(name, thing), _WIDTH, subsequent_indent="    ")
        yield f"```text\n{lines}\n```"
    yield from docstring(thing)
    if inspect.isclass(thing) and (rows := list(members(thing))):
        yield "\n".join(["| Member | Gives |", "|---|---|", *rows])


def reference() -> str:
    paragraphs = [""]
    for title, (module, things) in PARTS.items():
        paragraphs.append(f"## {title}")
        paragraphs += [paragraph for thing in things for paragraph in entry(module, thing)]
    return "\n\n".join(paragraphs) + "\n"
