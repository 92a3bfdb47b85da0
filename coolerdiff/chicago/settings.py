"""CHiCAGO's settings, and the defaults and limits of the commands."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from coolerdiff.errors import InputError
from coolerdiff.settings import METHODS

CUTOFF = 5.0
REPRODUCIBLE_LOG_P = -10.0
SIMULATIONS = 5000
SEED = 0
WEIGHTS = "default"
BAIT_BAIT = "both"
BAIT_BAIT_CHOICES = ("both", "max", "min")
MERGED = "merged"
FDR, MIN_COUNT = METHODS["count"]["fdr"], METHODS["count"]["min_count"]

# Advised for DpnII and MboI, in place of the defaults, which are for HindIII.
FOUR_CUTTER = {"minFragLen": 75, "maxFragLen": 1200}

MAX_FRAGMENT_ID = 100_000_000
MAX_DISTANCE_BINS = 1000
MAX_FRAGMENT_BINS = 2_000_000_000
MAX_REPLICATES = 100
MAX_COHORT = 500
MAX_SIMULATIONS = 1_000_000

# The settings that shape the design files.
DESIGN_SETTINGS = ("minFragLen", "maxFragLen", "maxLBrownEst", "binsize", "removeAdjacent")
WEIGHT_SETTINGS = ("weightAlpha", "weightBeta", "weightGamma", "weightDelta")
FILE_SETTINGS = ("rmapfile", "baitmapfile", "nperbinfile", "nbaitsperbinfile", "proxOEfile")

_TRUTH = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}
_INT32 = 2**31 - 2


def _setting(name: str, default: Any, low: float = -math.inf, high: float = _INT32) -> Any:
    return field(default=default, metadata={"name": name, "range": (low, high)})


@dataclass(frozen=True)
class Settings:
    """The settings of R Chicago, with its defaults. Files and messages use R's names."""

    min_length: int = _setting("minFragLen", 150, 0)
    max_length: int = _setting("maxFragLen", 40_000, 1)
    max_distance: int = _setting("maxLBrownEst", 1_500_000, 1)
    bin_size: int = _setting("binsize", 20_000, 2)
    remove_adjacent: bool = _setting("removeAdjacent", True)
    min_bait_reads: int = _setting("minNPerBait", 250, 0)
    baits_apart: bool = _setting("adjBait2bait", True)
    noisiest_percent: float = _setting("tlb.filterTopPercent", 0.01, 0, 100)
    other_end_pool: int = _setting("tlb.minProxOEPerBin", 50_000, 1)
    baited_end_pool: int = _setting("tlb.minProxB2BPerBin", 2500, 1)
    bait_pool: int = _setting("techNoise.minBaitsPerBin", 1000, 1)
    subset_baits: int = _setting("brownianNoise.subset", 1000, 1)
    subsets: int = _setting("brownianNoise.samples", 5, 1, 1000)
    seed: int = _setting("brownianNoise.seed", SEED, 0)
    alpha: float = _setting("weightAlpha", 34.1157346557331)
    beta: float = _setting("weightBeta", -2.58688050486759)
    gamma: float = _setting("weightGamma", -17.1347845819659)
    delta: float = _setting("weightDelta", -7.07609245521541)
    bait_id_field: int = _setting("baitmapFragIDcol", 4, 4, 1000)
    bait_name_field: int = _setting("baitmapGeneIDcol", 5, 4, 1000)
    bait_column: str = _setting("baitIDcol", "baitID")
    other_column: str = _setting("otherEndIDcol", "otherEndID")
    count_column: str = _setting("Ncol", "N")
    length_column: str = _setting("otherEndLencol", "otherEndLen")
    distance_column: str = _setting("distcol", "distSign")

    @property
    def n_bins(self) -> int:
        return self.max_distance // self.bin_size

    def named(self) -> dict[str, Any]:
        """The values under R's names."""
        return {item.metadata["name"]: getattr(self, item.name) for item in fields(self)}

    def updated(self, values: Mapping[str, Any]) -> "Settings":
        """With ``values`` in place, which go by R's names and may be text."""
        changes = {
            _FIELDS[name].name: parse_setting(name, value)
            for name, value in by_proper_name(values).items()
            if name not in FILE_SETTINGS
        }
        new = replace(self, **changes)
        if not 1 <= new.n_bins <= MAX_DISTANCE_BINS:
            raise InputError(
                f"maxLBrownEst ({new.max_distance:,}) must be 1 to {MAX_DISTANCE_BINS:,} times "
                f"binsize ({new.bin_size:,})"
            )
        if new.min_length > new.max_length:
            raise InputError(f"minFragLen ({new.min_length:,}) is above maxFragLen")
        return replace(new, max_distance=new.n_bins * new.bin_size)


_FIELDS = {item.metadata["name"]: item for item in fields(Settings)}
SETTING_NAMES = {name.lower(): name for name in (*_FIELDS, *FILE_SETTINGS)}


def by_proper_name(values: Mapping[str, Any]) -> dict[str, Any]:
    """``values`` under the names as R spells them."""
    for name in values:
        if name.lower() not in SETTING_NAMES:
            from difflib import get_close_matches

            near = get_close_matches(name.lower(), SETTING_NAMES, 1)
            hint = f"; did you mean {SETTING_NAMES[near[0]]}?" if near else ""
            raise InputError(f"{name!r} is not a CHiCAGO setting{hint}")
    return {SETTING_NAMES[name.lower()]: value for name, value in values.items()}


def parse_setting(name: str, value: Any) -> Any:
    item, text = _FIELDS[name], str(value).strip()
    if item.type is str:
        return text
    if item.type is bool:
        if text.lower() not in _TRUTH:
            raise InputError(f"{name} must be TRUE or FALSE, not {text!r}")
        return _TRUTH[text.lower()]
    # To R, NA means no seed, and no subsets.
    if text.upper() == "NA" and item.name in ("seed", "subset_baits"):
        return SEED if item.name == "seed" else _INT32
    low, high = item.metadata["range"]
    try:
        number = float(_plain_digits(text, whole=item.type is int))
    except ValueError:
        number = math.nan
    if not math.isfinite(number) or (item.type is int and not number.is_integer()):
        raise InputError(f"{name} must be a {'whole ' * (item.type is int)}number, not {text!r}")
    if not low <= number <= high:
        raise InputError(f"{name} must be from {low:,} to {high:,}, not {text}")
    return int(number) if item.type is int else number


def _plain_digits(text: str, whole: bool) -> str:
    """Commas part the thousands of a whole number, and are the point in any other."""
    text = text.removesuffix("L").replace("−", "-")
    if whole and re.fullmatch(r"\d{1,3}\.\d{3}", text):  # One, or a thousand?
        return "nan"
    if re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", text):
        return text.replace(",", "") if whole else text
    return text.replace(",", ".")
