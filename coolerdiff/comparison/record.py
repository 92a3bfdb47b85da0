"""``run.json``: how a result was made, and what it holds."""

import json
import os
import platform
import shlex
import sys
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from coolerdiff._version import __version__
from coolerdiff.analyses.pixels.calls import Findings
from coolerdiff.comparison.inputs import Inputs
from coolerdiff.experiment.contrasts import Contrast, Group
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.result.folder import FORMAT_VERSION
from coolerdiff.settings import Settings


def run_record(kind: str, inputs: Inputs, levels: list[FittedLevel]) -> dict[str, Any]:
    experiment, tally = inputs.experiment, levels[0].tally
    settings = {field.name: getattr(inputs.settings, field.name) for field in fields(Settings)}
    return {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "command": _command(kind),
        "versions": {
            "coolerdiff": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "scipy", "numba", "pandas", "h5py")},
        },
        "samples": [
            {
                "name": sample.name,
                "path": sample.uri,
                "cis_reads": tally.cis[k],
                "trans_reads": tally.trans[k],
                "covariates": {name: values[k] for name, values in experiment.covariates.items()},
            }
            for k, sample in enumerate(experiment.samples)
        ],
        "settings": settings | {"resolutions": [level.resolution for level in levels]},
        "chromosomes": inputs.genome.chromsizes,
        "chromosomes_left_out": inputs.genome.left_out,
        "resolutions": {
            str(level.resolution): {"fitted": level.fitted, "skipped": level.skipped}
            for level in levels
        },
    }


def contrast_record(
    inputs: Inputs,
    levels: list[FittedLevel],
    contrast: Contrast,
    findings: list[Findings],
) -> dict[str, Any]:
    record = run_record("compare", inputs, levels)

    def side(group: Group) -> dict[str, Any]:
        return {"name": group.name, "samples": [inputs.experiment.names[k] for k in group.members]}

    for level, found in zip(levels, findings, strict=True):
        key = str(level.resolution)
        record["resolutions"][key] = {
            "tested": level.n_tested,
            **vars(found),
            "enough_reads_to": level.decay.reach(inputs.settings.ignore_diags) * level.resolution,
            "excess_background": level.excess_background(contrast)[1],
            "removed": level.removed,
            **record["resolutions"][key],
        }
    ranks = [(f.gained + f.lost, level.n_tested) for f, level in zip(findings, levels, strict=True)]
    details = record.pop("resolutions")
    return record | {
        "reference": side(contrast.reference),
        "test": side(contrast.test),
        "design": contrast.formula,
        "replicated": contrast.design is not None,
        "duplication": inputs.duplication,
        "leading_resolution": levels[ranks.index(max(ranks))].resolution,
        "warnings": [],
        "resolutions": details,
    }


def write_record(record: dict[str, Any], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "run.json").write_text(json.dumps(record, indent=1, default=_plain) + "\n")


def _command(kind: str) -> str:
    click = sys.modules.get("click")
    if click and click.get_current_context(silent=True):
        return shlex.join(["coolerdiff", *sys.argv[1:]])
    return f"coolerdiff.{kind}() from Python"


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return f"a table of {len(value)} rows" if isinstance(value, pd.DataFrame) else os.fspath(value)
