"""``run.json``: the settings and fitted parameters of a sample, and where its other parts are."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from coolerdiff._version import __version__
from coolerdiff.chicago.model.sample import FittedSample
from coolerdiff.chicago.model.weights import Weights
from coolerdiff.errors import InputError
from coolerdiff.io.text.records import write_json
from coolerdiff.result import compared

FORMAT_VERSION = 1
KIND = "chicago call"
RECORD = "run.json"


def describe_sample(sample: FittedSample, weights: Weights) -> dict[str, Any]:
    model, pools = sample.background, sample.background.other_pools
    sizes = np.bincount(pools.index[pools.index >= 0], minlength=len(pools))
    return {
        "name": sample.name,
        "settings": sample.design.settings.named() | weights.named(),
        "filters": sample.filters,
        "replicate_factors": sample.factors,
        "dispersion": model.dispersion,
        "dispersion_samples": model.dispersion_samples,
        "distance_function": asdict(model.decay) | {"refBinMean": model.levels},
        "eta_bar": weights.mean_eta(sample.design.fragments),
        "other_end_pools": [
            {"tlb": label, "other_ends": size, "s_i": factor}
            for label, size, factor in zip(pools.labels, sizes, model.other_factors, strict=True)
        ],
        "bait_pools": model.bait_pools.labels,
        "Tmean": model.noise,
    }


def write_record(path: Path, kind: str, content: Mapping[str, Any]) -> dict[str, Any]:
    """Write a record with its format version, and return what was written."""
    head = {"format_version": FORMAT_VERSION, "kind": kind, "coolerdiff": __version__}
    return write_json(head | dict(content), path)


def read_record(folder: Path) -> dict[str, Any]:
    hint = "; for a run of R Chicago, name its .Rds file"
    return dict(compared.read_record(folder, KIND, hint=hint, newest=FORMAT_VERSION))


def recorded_design(folder: Path) -> tuple[Path, dict[str, Any]]:
    """A run's copy of its design, and the settings under which to open that."""
    record = read_record(folder)
    try:
        design, settings = folder / record["design"], dict(record["settings"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{folder / RECORD} is damaged: {error}") from None
    # The copy of the baitmap has the usual columns.
    return design, {key: value for key, value in settings.items() if not key.startswith("baitmap")}
