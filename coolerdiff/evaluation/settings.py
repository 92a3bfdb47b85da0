"""The options of ``simulate``, ``evaluate`` and ``demo``, with their defaults and help."""

# ruff: noqa: RUF009  (`option` returns a dataclass field, not a shared default)

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any, Self

from coolerdiff.errors import InputError, check_range, flag
from coolerdiff.units import parse_bp

DEMO_FOLDER = "coolerdiff-demo"
DEFAULT_MODEL = "realistic"


def option(
    default: Any,
    text: str,
    low: float = 0,
    high: float = math.inf,
    parse: Callable[[Any], Any] | None = None,
    many: bool = False,
    choices: tuple[str, ...] = (),
) -> Any:
    """A field that is also a command-line option. ``many`` makes it a comma list."""
    rules = {"low": low, "high": high, "parse": parse, "many": many, "choices": choices}
    return field(default=default, metadata={"help": text, **rules})


def whole(value: Any) -> int:
    """Read ``5000000``, ``5e6`` or ``"5M"``."""
    return parse_bp(int(value) if isinstance(value, float) and value.is_integer() else value)


@dataclass(frozen=True)
class Options:
    """Fields may be given as text, as on the command line; they are parsed and checked."""

    @classmethod
    def given(cls, options: dict[str, Any], user: str) -> Self:
        if unknown := sorted(set(options) - {f.name for f in fields(cls)}):
            raise InputError(f"{user} does not use {flag(unknown[0])}")
        return cls(**options)

    def __post_init__(self) -> None:
        for f in fields(self):
            value = getattr(self, f.name)
            if value is None and f.default is None:
                continue
            if f.metadata["many"]:
                items = value.split(",") if isinstance(value, str) else value
                items = items if hasattr(items, "__iter__") else [items]
                value = tuple(_checked(flag(f.name), item, **f.metadata) for item in items)
                if not value:
                    raise InputError(f"{flag(f.name)} is empty")
            else:
                value = _checked(flag(f.name), value, **f.metadata)
            object.__setattr__(self, f.name, value)


def _checked(
    name: str, value: Any, low: float, high: float, parse: Any, choices: tuple = (), **_: Any
) -> Any:
    if choices:
        if (word := str(value).strip().lower()) not in choices:
            raise InputError(f"{name} must be one of {', '.join(choices)}, not {value}")
        return word
    if parse is None:
        return value
    try:
        number = parse(value)
    except (ValueError, TypeError):
        kind = "a number" if parse is float else "a whole number"
        raise InputError(f"{name} must be {kind}, not {value}") from None
    check_range(name, number, low, high)
    return number


_NUMBER, _LENGTH = (0, 10**7, whole), (0, 10**10, whole)
CHANGES: dict[str, tuple[float, tuple]] = {
    "decay": (0.6, (0.05, 20, float)),
    "switches": (4, _NUMBER),
    "shifts": (4, _NUMBER),
    "boundaries": (8, _NUMBER),
    "domains": (4, _NUMBER),
    "stripes": (4, _NUMBER),
    "loops": (60, _NUMBER),
    "strength": (0.8, (0.05, 1.5, float)),
    "far": (8_000_000, _LENGTH),
    "blocks": (10, (0, 10**5, whole)),
    "translocation": (0.5, (0, 1, float)),
    "deletion": (10_000_000, _LENGTH),
    "gain": (5_000_000, _LENGTH),
    "monosomy": (1, _NUMBER),
    "trisomy": (1, _NUMBER),
    "visibility": (10_000_000, _LENGTH),
    "trans": (0.3, (0.001, 0.95, float)),
    "background": (0.2, (0, 0.95, float)),
}
"""What ``--plant`` takes: each kind's usual amount, and the limits and type of another."""
_BY_DEFAULT = ("decay", "switches", "shifts", "boundaries", "domains", "stripes", "loops")
_PAINTED = ("boundaries", "domains", "stripes", "loops")
EDITS: dict[str, tuple[float, tuple]] = {
    "ctcf_deleted": (8, _NUMBER),
    "ctcf_inverted": (4, _NUMBER),
    "ctcf_added": (4, _NUMBER),
    "boundaries_deleted": (4, _NUMBER),
    "boundaries_added": (4, _NUMBER),
    "boundaries_moved": (4, _NUMBER),
    "loading": (4, _NUMBER),
    "fountains": (4, _NUMBER),
    "ctcf": (0.5, (0.001, 1, float)),
    "cohesin": (0.5, (0.001, 4, float)),
    "wapl": (0.25, (0.05, 4, float)),
}
"""The same for the extrusion model: numbers of sites, and then the share left of a protein."""
_EDITS_BY_DEFAULT = ("ctcf_deleted", "ctcf_inverted", "boundaries_deleted", "loading")


@dataclass(frozen=True)
class Libraries(Options):
    """What the models of whole genomes share: the genome, depth, replicates and biases."""

    chromsizes: Any = option(
        "40Mb,30Mb", "Comma list of chromosome lengths, or a chromosome sizes file."
    )
    resolution: int = option(20_000, "Bin size at which reads are drawn.", 1, 10**8, whole)
    zooms: Any = option(
        None,
        "Coarser bin sizes to write. For none, repeat the resolution.  [default: doublings]",
        1,
        parse=whole,
        many=True,
    )
    reads: int = option(5_000_000, "Read pairs in a reference sample.", 1, 10**11, whole)
    depth_ratio: float = option(
        0.7, "Depth of a test sample, relative to --reads.", 0.001, 1000, float
    )
    trans: float = option(0.15, "Share of reads between chromosomes.", 0, 0.95, float)
    replicates: int = option(2, "Samples per condition.", 1, 500, whole)
    cv: float = option(0.05, "Biological CV of a pixel between samples.", 0, 2, float)
    variation: Any = option(
        None,
        "SD of a compartment score between samples; all structures vary in step.  [default: --cv]",
        0,
        2,
        float,
    )
    cv_spread: float = option(0.0, "SD of log CV from pixel to pixel.", 0, 1, float)
    outliers: float = option(
        0.0, "Share of well-covered pixels that are 4 times off in a sample.", 0, 0.5, float
    )
    batch: float = option(
        0.0, "SD of a log effect that odd, and even, replicates share.", 0, 1, float
    )
    bin_bias: float = option(0.1, "SD of each sample's own log bin biases.", 0, 1, float)
    distance_bias: float = option(
        0.5, "Size in log2 of the samples' biases by distance.", 0, 3, float
    )
    copy_number: int = option(
        0, "Segments with 1 or 3 copies, not 2, in the test samples.", 0, 10**4, whole
    )
    seed: int = option(0, "Seed of the random numbers.", parse=whole)

    @property
    def structure_sd(self) -> float:
        return self.cv if self.variation is None else self.variation

    def _amounts(
        self, items: Iterable[str], kinds: Mapping[str, tuple], named: Mapping[str, float]
    ) -> dict[str, float | None]:
        """Read ``--plant``. The kinds in ``named`` have their amounts from other options."""
        amounts: dict[str, float | None] = {}
        for item in items:
            kind, given, amount = (part.strip() for part in str(item).lower().partition("="))
            if kind in amounts or (given and kind in named):
                raise InputError(f"--plant {kind} is given twice")
            if kind in kinds:
                rules = kinds[kind][1]
                amounts[kind] = _checked(f"--plant {kind}", amount, *rules) if given else None
            elif kind != "none":
                raise InputError(f"--plant takes none, or some of {', '.join(kinds)}; not {kind}")
        if not self.trans and (needy := sorted({"blocks", "translocation"} & set(amounts))):
            raise InputError(f"--plant {needy[0]} needs trans contacts, but --trans is 0")
        return {**amounts, **named}

    @cached_property
    def planted(self) -> dict[str, float | None]:
        """The kinds that change, each with its amount if the user gave one."""
        raise NotImplementedError

    def amount(self, kind: str) -> float:
        """How much of a kind is planted, or 0."""
        given = self.planted.get(kind, 0)
        return (CHANGES | EDITS)[kind][0] if given is None else given


@dataclass(frozen=True)
class Realistic(Libraries):
    """The default model, whose domains, loops and stripes are painted as boxes."""

    plant: Any = option(
        None,
        f"What changes: none, or kinds with optional amounts, as in boundaries=20,deletion=5Mb. "
        f"Kinds: {', '.join(CHANGES)}.  [default: {','.join(_BY_DEFAULT)}; "
        "with --loops or --domains, only those two]",
        many=True,
    )
    loops: Any = option(None, "Loops that change.  [default: 60]", *_NUMBER)
    fold: float = option(3.0, "Fold of changed loops, stripes and trans blocks.", 1, 100, float)
    loop_width: int = option(
        40_000, "Width of a loop in bp, which is at least one bin.", 1, 10**7, whole
    )
    domains: Any = option(None, "Domains that change.  [default: 4]", *_NUMBER)
    domain_fold: float = option(
        2.0, "Fold of changed domains, before coverage is restored.", 1, 100, float
    )
    boundary_fold: float = option(1.5, "Fold of contacts across a changed boundary.", 1, 100, float)

    @cached_property
    def planted(self) -> dict[str, float | None]:
        named = {kind: n for kind in ("loops", "domains") if (n := getattr(self, kind)) is not None}
        items = self.plant or (("loops", "domains") if named else _BY_DEFAULT)
        return self._amounts(items, CHANGES, named)


@dataclass(frozen=True)
class Extrusion(Libraries):
    """The model whose domains, loops and stripes arise from loop extrusion."""

    plant: Any = option(
        None,
        f"What changes: none, or some of {', '.join(EDITS)}, as in ctcf_deleted=10,cohesin=0.5. "
        f"The other model's kinds work too, except {', '.join(_PAINTED)}.  "
        f"[default: {','.join(_EDITS_BY_DEFAULT)}]",
        many=True,
    )
    ctcf_spacing: int = option(
        200_000, "Mean bp between CTCF sites, or pairs of them.", 40_000, 10**8, whole
    )
    loading_spacing: int = option(
        4_000_000, "Mean bp between loading sites.", 100_000, 10**10, whole
    )
    cohesin_spacing: int = option(
        300_000, "The genome has one extruding cohesin in so many bp.", 50_000, 10**8, whole
    )
    processivity: int = option(
        400_000,
        "Cohesin's lifetime, as the mean bp that it extrudes if nothing stops it.",
        20_000,
        5_000_000,
        whole,
    )
    cells: int = option(2000, "Conformations of which a map is the mean.", 10, 10**5, whole)

    @cached_property
    def planted(self) -> dict[str, float | None]:
        kinds = EDITS | {kind: rule for kind, rule in CHANGES.items() if kind not in _PAINTED}
        return self._amounts(self.plant or _EDITS_BY_DEFAULT, kinds, {})

    @cached_property
    def rest(self) -> Realistic:
        """The settings of all that extrusion does not make: compartments, biases and reads."""
        shared = {f.name: getattr(self, f.name) for f in fields(Libraries)}
        kinds = {kind: n for kind, n in self.planted.items() if kind in CHANGES}
        plant = [kind if n is None else f"{kind}={n}" for kind, n in kinds.items()]
        return Realistic(**shared, plant=plant or "none")


@dataclass(frozen=True)
class Paper(Options):
    """The model of the HiCdiff paper. Its d is 1 on the main diagonal.

    ``bias``, from Python only, replaces the bump: a function from an array of d to factors.
    """

    like: Any = option(None, "A real map, to which level, decays, spread and zeros are fitted.")
    size: int = option(100, "Bins of the map.", 10, 3000, whole)
    resolution: int = option(
        1_000_000, "Bin size. With --like, it is that of the map.", 1, 10**8, whole
    )
    level: float = option(
        50_000, "Mean count on the main diagonal, where the distance d is 1.", 0, 10**9, float
    )
    decay: float = option(1.8, "The mean falls as d to this power.", 0, 10, float)
    spread: float = option(14_000, "SD of the noise at d = 1.", 0, 10**9, float)
    spread_decay: float = option(1.9, "The SD falls as d to this power.", 0, 10, float)
    zero_slope: float = option(0.001, "A cell is emptied with chance d times this.", 0, 1, float)
    changes: int = option(250, "Cells drawn, with replacement, to change.", 0, 10**7, whole)
    fold: float = option(2.0, "Fold by which the changed cells rise or fall.", 1, 100, float)
    direction: str = option(
        "widen",
        "With widen, each cell changes the way in which it already differs.",
        choices=("widen", "random"),
    )
    scale: float = option(4.0, "Factor on the whole reference map.", 0.001, 1000, float)
    bump_height: float = option(
        1.0, "Height of a Gaussian bias on the reference map.", 0, 1000, float
    )
    bump_center: float = option(20.0, "The distance d at which that bias peaks.", parse=float)
    bump_variance: float = option(30.0, "Variance of that bias.", 0.01, parse=float)
    bias: Any = option(None, "")
    seed: int = option(0, "Seed of the random numbers.", parse=whole)


MODELS: dict[str, type[Options]] = {"realistic": Realistic, "extrusion": Extrusion, "paper": Paper}


@dataclass(frozen=True)
class Trials(Options):
    """What both forms of ``evaluate`` take."""

    folds: Any = option((1.5, 2, 3, 4), "Fold changes to plant.", 1.01, 100, float, many=True)
    seed: int = option(0, "Seed of the random numbers.", parse=whole)


@dataclass(frozen=True)
class OnSimulated(Trials, Paper):
    """``evaluate`` on the paper's model."""

    fold: float = option(Paper.fold, "")
    seeds: int = option(10, "Simulations of each fold.", 1, 1000, whole)


@dataclass(frozen=True)
class OnReplicates(Trials):
    """``evaluate`` on real maps."""

    resolutions: Any = option(
        None,
        "Bin sizes.  [default: up to six, from the finest with enough reads]",
        1,
        parse=whole,
        many=True,
    )
    chroms: Any = option(
        None, "Chromosomes to use.  [default: some 4 million pixels' worth]", many=True
    )
    share: float = option(0.02, "Share of the pixels that are changed.", 0.0001, 0.2, float)
    seeds: int = option(
        None, "Plantings of each fold.  [default: 1 to 5, more on small maps]", 1, 1000, whole
    )
