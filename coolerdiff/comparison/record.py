"""``run.json``: how a result was made, and what it holds."""

import platform
from importlib.metadata import version
from statistics import fmean
from typing import Any

from coolerdiff._version import __version__
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.comparison.checks import find_warnings, sample_warnings
from coolerdiff.comparison.sheet_record import describe_design
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.record import FORMAT_VERSION, Record
from coolerdiff.settings import COMMAND_LINE

Finding = tuple[type[Analysis], int | None, Any]
"""An analysis, its resolution, and what it found there."""


def run_record(kind: str, inputs: Inputs, levels: list[FittedLevel]) -> Record:
    experiment, tally = inputs.experiment, levels[0].tally
    cells = experiment.sheet.covariates.cells if experiment.sheet else {}
    record: Record = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "command": COMMAND_LINE.get() or f"coolerdiff.{kind}() from Python",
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
                "covariates": {name: values[k] for name, values in cells.items()},
            }
            for k, sample in enumerate(experiment.samples)
        ],
        "settings": vars(inputs.settings) | {"resolutions": [level.resolution for level in levels]},
        "chromosomes": dict(inputs.genome.chromsizes),
        "chromosomes_left_out": dict(inputs.genome.left_out),
        "chromosome_aliases": dict(inputs.chromosomes.aliases),
        "stored_resolution": inputs.chromosomes.bin_size,
        "input_notes": list(inputs.notes),
        "resolutions": {
            str(level.resolution): {"fitted": level.fitted, "skipped": level.skipped}
            for level in levels
        },
    }
    for own, sample in zip(record["samples"], experiment.samples, strict=True):
        if sample.others:
            own["summed"] = [library.uri for library in (sample, *sample.others)]
    return record


def contrast_record(
    inputs: Inputs, levels: list[FittedLevel], contrast: Contrast, findings: list[Finding]
) -> Record:
    record = run_record("compare", inputs, levels) | describe_design(inputs.experiment, contrast)
    by_size = record["resolutions"]
    record["analyses"] = {}
    for analysis, size, found in findings:
        if analysis.by_resolution:
            by_size[str(size)].update(found)
        else:
            record["analyses"][analysis.name] = {"resolution": size, **found}
    ranks = {
        int(key): (own["gained"] + own["lost"], own["regions"], own["tested"])
        for key, own in by_size.items()
    }
    record["duplication"] = fmean(inputs.pairs.get(contrast.key, {}).values() or [1.0])
    record["failed_samples"] = inputs.failed
    record["leading_resolution"] = max(ranks, key=ranks.__getitem__)
    record["sample_warnings"] = sample_warnings(record)
    record["warnings"] = record["sample_warnings"] + find_warnings(record, inputs)
    return record
