"""The options of ``compare``, ``retest`` and ``normalize``, with their defaults and checks."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

from coolerdiff.errors import InputError, flag
from coolerdiff.options import at_least, check_limits, option, options_of
from coolerdiff.result.tables import COMPONENTS, FEATURES, PIXELS, TABLES, Table
from coolerdiff.units import parse_bp

Resolutions = int | str | Sequence[int | str]
COMMAND_LINE: ContextVar[str | None] = ContextVar("command line", default=None)
"""For the record of a run. The command line sets it."""

ANALYSES = tuple(dict.fromkeys(t.analysis for t in (PIXELS, *TABLES.values()) if t.analysis))
FILES = ("view", "blacklist", "features", "phasing_track", "domains", "genes", "chrom_alias")
NORMALIZATIONS = ("joint", "distance", "depth", "given", "none")
_OTHERS = "others"

_PAPER = {"normalize": "distance", "ignore_diags": 0, "span": None, "include_zeros": False}
_COUNT: dict[str, Any] = {"normalize": "joint", "ignore_diags": 2, "min_count": 5, "fdr": 0.05}
METHODS: dict[str, dict[str, Any]] = {
    "count": _COUNT
    | {"min_lfc": 0}
    | dict.fromkeys(("dispersion", "features", "flank", "circular")),
    "hicdiff": {**_PAPER, "min_count": None, "alpha": 0.05, "min_lfc": None, "permutations": None},
    "hiccompare": {**_PAPER, "min_count": None, "fdr": _COUNT["fdr"], "min_lfc": 0},
}
"""The options that depend on the method, and their defaults. A method refuses the others."""


def _by_method(name: str) -> str:
    return f"{_COUNT[name]}, or {_PAPER[name]} with a published method"


@dataclass(frozen=True)
class Settings:
    """What decides a result. None stands for the method's default."""

    genes: Any = option(
        "Test and rank the genes of this GTF, GFF3, BED or other table by what changed at them.",
        kind="FILE",
        also="retest",
    )
    analyses: Any = option(
        f"Run only some of {', '.join(ANALYSES)}.", shown="all that the maps can support"
    )
    resolutions: Any = option(
        "The bin sizes of the pixels, such as 10kb,50kb, or 10000N for a ladder from 10 kb. Any "
        "multiple of a stored size works.",
        short="-r",
        shown="the finest with enough reads, and all coarser ones",
        also="normalize",
    )
    at: Any = option(
        "The bin sizes of analyses, as in compartments=100kb,loops=5kb.",
        shown="chosen from the depth of the maps",
    )
    phasing_track: Any = option(
        "Tell the A compartment from B by this table, bedGraph or bigWig of GC content or "
        "activity, by the density of these peaks, or by the genome's FASTA file.",
        kind="FILE",
        shown="gene density, if you give genes",
    )
    component: Any = option(
        f"Take the compartments of these chromosomes from another of their {COMPONENTS} "
        "components, as in chr2=2,chr5=4.",
        shown="the one that follows the phasing track, or else the strongest plaid",
    )
    flip: Any = option("Swap A and B on these chromosomes, as in chr2,chr5.", also="retest")
    window: Any = option(
        "How far the insulation score looks to each side.",
        kind="BP",
        shown="about 200 kb, and at least 10 bins",
        limits=at_least(1),
    )
    domains: Any = option(
        "Test these domains.", kind="BED", shown="those between the boundaries that are found"
    )
    features: Any = option(
        "Also test these loops, stripes or domains, each as one sum.", kind="BEDPE"
    )
    flank: Any = option(
        "Add this margin to each side of a feature's anchors.",
        kind="BP",
        shown="one bin, or none if the anchor is wider than a bin",
        limits=at_least(0),
    )
    method: str = option(
        "count controls the false discovery rate and uses replicates. hicdiff and hiccompare are "
        "the published methods for two maps.",
        "count",
        kind=tuple(METHODS),
        also="normalize",
    )
    normalize: Any = option(
        "What to remove before the test. joint removes differences in depth, decay, the visibility "
        "of bins and copy number. given divides by the sheet's size_factor alone.",
        kind=NORMALIZATIONS,
        shown=_by_method("normalize"),
        also="normalize",
    )
    view: Any = option(
        "Use only these stretches, such as arms, and normalize each alone.",
        kind="BED",
        also="normalize",
    )
    blacklist: Any = option(
        "Leave out every bin that these intervals touch.", kind="BED", also="normalize"
    )
    chrom_alias: Any = option(
        "Match chromosomes between the maps and all other files by this table, which has the names "
        "of one chromosome in each row, as UCSC's chromAlias.txt.",
        kind="FILE",
        also="normalize retest",
    )
    circular: Any = option(
        "Measure distance round the origin of these chromosomes.",
        shown="the small ones whose maps look circular",
        also="normalize",
    )
    max_dist: Any = option(
        "Test only contacts up to this distance. The published methods also fit only those.",
        kind="BP",
        shown="no limit",
        limits=at_least(1),
        also="normalize",
    )
    ignore_diags: Any = option(
        "The number of diagonals, from the main one, that are not tested.",
        kind=int,
        shown=_by_method("ignore_diags"),
        limits=at_least(0),
    )
    min_count: Any = option(
        "Test only what has a mean of at least this many reads per sample. By default, hicdiff "
        "tests all pixels, and hiccompare leaves out the lowest tenth.",
        kind=float,
        shown=str(_COUNT["min_count"]),
        limits=at_least(0),
    )
    fdr: Any = option(
        "The false discovery rate of the calls.",
        kind=float,
        shown=str(_COUNT["fdr"]),
        limits=(0, 1),
        also="retest",
    )
    min_lfc: Any = option(
        "Call only changes that are larger than this, in log2: one number, or one for each "
        "analysis, as in loops=0.5,compartments=1. By default, hicdiff takes twice the standard "
        "deviation of the changes.",
        kind="LIMITS",
        shown="0",
        limits=(0, 30),
        also="retest",
    )
    dispersion: float | None = option(
        "Without replicates, how much the counts of two libraries differ beyond counting noise, "
        "from 0 to 1.",
        kind=float,
        shown="estimated from the maps",
        limits=(0, 1),
        also="retest",
    )
    span: float | None = option(
        "The share of the pixels in each window of a published method's loess fit.",
        kind=float,
        shown="chosen by cross-validation",
        limits=(0.001, 1),
        also="normalize",
    )
    include_zeros: bool | None = option(
        "With a published method, keep the pixels that are empty in one map.",
        kind=bool,
        also="normalize",
    )
    alpha: Any = option(
        "With hicdiff, call p values below this.",
        kind=float,
        shown=str(METHODS["hicdiff"]["alpha"]),
        limits=(0, 1),
        also="retest",
    )
    permutations: int | None = option(
        "With hicdiff, estimate each p value from this many random draws.",
        kind=int,
        shown="compute it exactly",
        limits=(1, 10**7),
        also="retest",
    )
    maps: bool = option("Write the normalized maps.", True, kind=bool, also="retest")
    report: bool = option("Write report.html.", True, kind=bool, also="retest")

    @property
    def published(self) -> bool:
        """Whether the run follows one of the papers, in its normalization and its test."""
        return self.method != "count"

    @property
    def whole_counts(self) -> bool:
        """Whether the maps must hold raw reads."""
        return not self.published

    @property
    def tables(self) -> list[Table]:
        """The tested tables that the run asks for."""
        asked = [table for table in TABLES.values() if table.analysis in self.analyses]
        return asked + [FEATURES] * (self.features is not None)

    def limit(self, table: Table) -> Any:
        """A table's ``min_lfc``: its own, or that of its analysis, or that of all others."""
        if not isinstance(limits := self.min_lfc, dict):
            return limits
        return limits.get(table.name, limits.get(table.analysis, limits.get(_OTHERS, 0)))

    def without_files(self) -> "Settings":
        """For the workers, once the user's files have been read."""
        blank: dict[str, Any] = dict.fromkeys(FILES)
        return replace(self, **blank)

    def completed(self, given: Mapping[str, Any] | None = None) -> "Settings":
        """Check the options, and fill in the defaults of the method.

        Each of those that were ``given``, by default all that are set, must act on the run.
        """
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
        settings = replace(self, **changes, analyses=_analyses(self))
        settings = replace(settings, at=_bin_sizes(settings), min_lfc=_limits(settings))
        flip = _words(settings.flip or ()) or None
        settings = replace(settings, component=_components(settings), flip=flip)
        if settings.normalize not in NORMALIZATIONS:
            raise InputError(f"--normalize must be one of {', '.join(NORMALIZATIONS)}")
        if settings.normalize == "given" and settings.published:
            raise InputError(f"--method {self.method} has no --normalize given; use the default")
        if settings.span is not None and settings.normalize in ("depth", "none"):
            raise InputError(f"--normalize {settings.normalize} fits no curve, so has no --span")
        _refuse_unused(vars(self) if given is None else given, settings)
        check_limits(settings)
        return settings


@dataclass(frozen=True)
class Execution:
    """How the work is done. None of this changes a result."""

    force: bool = option(
        "Replace an earlier output that coolerdiff made.",
        False,
        kind=bool,
        short="-f",
        also="normalize retest",
    )
    nproc: int = option(
        "The number of cores to use.",
        1,
        kind=int,
        short="-p",
        limits=(1, 1024),
        also="normalize retest",
    )
    chunksize: int = option(
        "The number of pixels that are read at a time.",
        500_000,
        kind=int,
        short="-c",
        limits=(1, 10**9),
        also="normalize",
    )
    scheduler: Any = option(
        "Run on the Dask cluster at this address.", kind="ADDRESS", also="normalize retest"
    )
    resume: bool = option(
        "Reuse the finished work of a killed run.", False, kind=bool, also="normalize"
    )

    def __post_init__(self) -> None:
        check_limits(self)
        if self.scheduler is not None and self.nproc > 1:
            raise InputError("give --nproc or --scheduler, not both")


def split_options(command: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], Execution]:
    """From the keywords of a public function: the settings that were given, and the execution."""
    if unknown := options.keys() - {own.name for own in options_of(command, Settings, Execution)}:
        raise TypeError(f"{command}() got an unexpected keyword argument {min(unknown)!r}")
    settings, execution = (
        {own.name: options[own.name] for own in fields(kind) if options.get(own.name) is not None}
        for kind in (Settings, Execution)
    )
    return settings, Execution(**execution)


def _words(listed: Any) -> list[str]:
    if isinstance(listed, Mapping):
        listed = [f"{name}={value}" for name, value in listed.items()]
    words = listed.split(",") if isinstance(listed, str) else listed
    return [word for own in words if (word := str(own).strip())]


def _items(listed: Any) -> list[str]:
    return [word.lower() for word in _words(listed)]


def _analyses(settings: Settings) -> list[str]:
    offered = ANALYSES[:1] if settings.published else ANALYSES
    wanted = list(offered) if settings.analyses is None else _items(settings.analyses)
    for name in wanted or ["an empty list"]:
        if name in ANALYSES and name not in offered:
            raise InputError(f"--method {settings.method} tests pixels only, and not {name}")
        if name not in ANALYSES:
            raise InputError(f"--analyses takes some of {', '.join(ANALYSES)}, not {name}")
    return [name for name in ANALYSES if name in wanted]


def _refuse_unused(given: Mapping[str, Any], settings: Settings) -> None:
    for name in (name for name, value in given.items() if value is not None):
        users = [table for table in TABLES.values() if name in table.options]
        if users and not any(table in settings.tables for table in users):
            *names, last = dict.fromkeys(table.analysis or flag(table.name) for table in users)
            if last.startswith("--") and not names:
                raise InputError(f"{flag(name)} is used only with {last}")
            raise InputError(
                f"{flag(name)} is for the analysis of {', '.join(names)}{' or ' * bool(names)}"
                f"{last}, which is not run"
            )


def _bin_sizes(settings: Settings) -> dict[str, int] | None:
    sizes = {}
    for item in _items(settings.at or ()):
        name, equals, size = (part.strip() for part in item.partition("="))
        if name == "pixels":
            raise InputError("the bin sizes of the pixels are set with -r, not with --at")
        if not equals or name not in settings.analyses:
            raise InputError(
                f"--at takes analyses that are run and their bin sizes, as in "
                f"compartments=100kb,loops=5kb, not {item}"
            )
        sizes[name] = parse_bp(size)
    return sizes or None


def _components(settings: Settings) -> dict[str, int] | None:
    chosen = {}
    for item in _words(settings.component or ()):
        name, _, number = (part.strip() for part in item.rpartition("="))
        if not name or name in chosen or number not in map(str, range(1, COMPONENTS + 1)):
            raise InputError(
                f"--component takes chromosomes, each with one number from 1 to {COMPONENTS}, as "
                f"in chr2=2,chr5=4, not {item}"
            )
        chosen[name] = int(number)
    return chosen or None


def _limits(settings: Settings) -> Any:
    """One number, or one for each table that is named and one for the others."""
    if settings.min_lfc is None or isinstance(settings.min_lfc, Real):
        return settings.min_lfc
    known = ["pixels"] if settings.published else [table.name for table in settings.tables]
    limits: dict[str, float] = {}
    for item in _items(settings.min_lfc) or [""]:
        name, _, number = (part.strip() for part in item.rpartition("="))
        if (name := name or _OTHERS) in limits:
            raise InputError(f"--min-lfc has two limits for {name}; write decimals with a point")
        try:
            limits[name] = float(number)
        except ValueError:
            name = ""
        if name not in (*known, _OTHERS):
            raise InputError(
                f"--min-lfc takes a number, or limits such as {known[0]}=0.5 for some of "
                f"{', '.join(known)}, not {item!r}"
            )
    return limits[_OTHERS] if list(limits) == [_OTHERS] else limits
