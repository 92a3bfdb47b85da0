"""The options of ``compare`` and ``normalize``, with their defaults and checks."""

import math
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from typing import Any

from coolerdiff.errors import InputError, check_range, flag
from coolerdiff.units import parse_bp

Resolutions = int | str | Sequence[int | str]
COMMAND_LINE: ContextVar[str | None] = ContextVar("command line", default=None)
"""For the record of a run. The command line sets it."""

ANALYSES = ("pixels", "decay", "compartments", "boundaries", "loops", "trans")
TABLES = ("view", "blacklist", "features", "phasing_track", "domains", "genes", "chrom_alias")
# Options that only one analysis uses.
_OWNERS = {"phasing_track": "compartments", "window": "boundaries", "domains": "boundaries"}
NORMALIZATIONS = ("joint", "distance", "depth", "given", "none")

_PAPER = {"normalize": "distance", "ignore_diags": 0, "span": None, "include_zeros": False}
METHODS: dict[str, dict[str, Any]] = {
    "count": {
        "normalize": "joint",
        "ignore_diags": 2,
        "min_count": 5,
        "fdr": 0.05,
        "min_lfc": 0,
        "dispersion": None,
        "features": None,
        "flank": None,
        "circular": None,
    },
    "hicdiff": {**_PAPER, "min_count": None, "alpha": 0.05, "min_lfc": None, "permutations": None},
    "hiccompare": {**_PAPER, "min_count": None, "fdr": 0.05, "min_lfc": 0},
}
"""The options that depend on the method, and their defaults. A method refuses the others."""

_RANGES = {
    "ignore_diags": (0, math.inf),
    "max_dist": (1, math.inf),
    "min_count": (0, math.inf),
    "fdr": (0, 1),
    "alpha": (0, 1),
    "min_lfc": (0, 30),
    "dispersion": (0, 1),
    "span": (0.001, 1),
    "permutations": (1, 10**7),
    "flank": (0, math.inf),
    "window": (1, math.inf),
    "nproc": (1, 1024),
    "chunksize": (1, 10**9),
}


@dataclass(frozen=True)
class Settings:
    """What decides a result; ``compare`` documents each. None stands for the method's default."""

    resolutions: Any = None
    method: str = "count"
    normalize: str | None = None
    view: Any = None
    blacklist: Any = None
    chrom_alias: Any = None
    circular: Any = None
    ignore_diags: Any = None
    max_dist: Any = None
    min_count: Any = None
    fdr: Any = None
    alpha: Any = None
    min_lfc: Any = None
    dispersion: float | None = None
    span: float | None = None
    include_zeros: bool | None = None
    permutations: int | None = None
    features: Any = None
    flank: Any = None
    analyses: Any = None
    at: Any = None
    phasing_track: Any = None
    window: Any = None
    domains: Any = None
    genes: Any = None
    maps: bool = True
    report: bool = True

    @property
    def published(self) -> bool:
        """Whether the run follows one of the papers, in its normalization and its test."""
        return self.method != "count"

    @property
    def whole_counts(self) -> bool:
        """Whether the maps must hold raw reads."""
        return not self.published

    def without_tables(self) -> "Settings":
        """For the workers, once the tables have been read."""
        blank: dict[str, Any] = dict.fromkeys(TABLES)
        return replace(self, **blank)

    def completed(self) -> "Settings":
        """Check the options, and fill in the defaults of the method."""
        if self.method not in METHODS:
            raise InputError(f"--method must be one of {', '.join(METHODS)}")
        own = METHODS[self.method]
        for name in sorted(set().union(*METHODS.values()) - set(own)):
            if getattr(self, name) is not None and getattr(self, name) is not False:
                users = " or ".join(method for method in METHODS if name in METHODS[method])
                raise InputError(
                    f"--method {self.method} does not use {flag(name)}; it belongs to {users}"
                )
        changes = {name: default for name, default in own.items() if getattr(self, name) is None}
        for name in ("max_dist", "flank", "window"):
            if getattr(self, name) is not None:
                changes[name] = parse_bp(getattr(self, name))
        changes["analyses"] = _analyses(self)
        changes["at"] = _bin_sizes(self.at, changes["analyses"])
        settings = replace(self, **changes)
        if settings.normalize not in NORMALIZATIONS:
            raise InputError(f"--normalize must be one of {', '.join(NORMALIZATIONS)}")
        if settings.normalize == "given" and settings.published:
            raise InputError(f"--method {self.method} has no --normalize given; use the default")
        if settings.flank is not None and settings.features is None:
            raise InputError("--flank is used only with --features")
        if settings.span is not None and settings.normalize in ("depth", "none"):
            raise InputError(f"--normalize {settings.normalize} fits no curve, so has no --span")
        _check_ranges(settings)
        return settings


@dataclass(frozen=True)
class Execution:
    """How the work is done. None of this changes a result."""

    force: bool = False
    resume: bool = False
    nproc: int = 1
    chunksize: int = 500_000
    scheduler: Any = None

    def __post_init__(self) -> None:
        _check_ranges(self)
        if self.scheduler is not None and self.nproc > 1:
            raise InputError("give --nproc or --scheduler, not both")


def split_options(options: Mapping[str, Any]) -> tuple[Settings, Execution]:
    """Pick both from the arguments of a public function."""
    settings, execution = (
        {field.name: options[field.name] for field in fields(kind) if field.name in options}
        for kind in (Settings, Execution)
    )
    return Settings(**settings).completed(), Execution(**execution)


def _items(listed: Any) -> list[str]:
    words = listed.split(",") if isinstance(listed, str) else listed
    return [word.strip().lower() for word in words if word.strip()]


def _analyses(settings: Settings) -> list[str]:
    offered = ANALYSES[:1] if settings.published else ANALYSES
    wanted = list(offered) if settings.analyses is None else _items(settings.analyses)
    for name in wanted or ["an empty list"]:
        if name in ANALYSES and name not in offered:
            raise InputError(f"--method {settings.method} tests pixels only, and not {name}")
        if name not in ANALYSES:
            raise InputError(f"--analyses takes some of {', '.join(ANALYSES)}, not {name}")
    for option, owner in _OWNERS.items():
        if getattr(settings, option) is not None and owner not in wanted:
            raise InputError(f"{flag(option)} is for the analysis of {owner}, which is not run")
    return [name for name in ANALYSES if name in wanted]


def _bin_sizes(at: Any, analyses: list[str]) -> dict[str, int] | None:
    if at is None:
        return None
    pairs = [f"{name}={size}" for name, size in at.items()] if isinstance(at, Mapping) else at
    sizes = {}
    for item in _items(pairs):
        name, equals, size = (part.strip() for part in item.partition("="))
        if name == "pixels":
            raise InputError("the bin sizes of the pixels are set with -r, not with --at")
        if not equals or name not in analyses:
            raise InputError(
                f"--at takes analyses that are run and their bin sizes, as in "
                f"compartments=100kb,loops=5kb, not {item}"
            )
        sizes[name] = parse_bp(size)
    return sizes


def _check_ranges(options: Settings | Execution) -> None:
    for name, (low, high) in _RANGES.items():
        if (value := getattr(options, name, None)) is not None:
            check_range(flag(name), value, low, high)
