"""``run.json``: how a result was made, and what it holds."""

import platform
from importlib.metadata import version
from typing import Any

from coolerdiff._version import __version__
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.experiment.contrasts import Experiment
from coolerdiff.experiment.samples import libraries
from coolerdiff.normalization.zoom import Zoom
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.record import FORMAT_VERSION, Record, n_calls
from coolerdiff.settings import COMMAND_LINE

Finding = tuple[type[Analysis], int | None, Any]
"""An analysis, its resolution, and what it found there."""


def provenance(function: str) -> Record:
    return {
        "format_version": FORMAT_VERSION,
        "command": COMMAND_LINE.get() or f"coolerdiff.{function}() from Python",
        "versions": {
            "coolerdiff": __version__,
            "python": platform.python_version(),
            **{name: version(name) for name in ("numpy", "scipy", "numba", "pandas", "h5py")},
        },
    }


def run_record(kind: str, inputs: Inputs, zooms: list[Zoom]) -> Record:
    """What was read and fitted. None of it depends on a contrast."""
    experiment, tally = inputs.experiment, zooms[0].tally
    record: Record = provenance(kind) | {
        "kind": kind,
        "samples": [
            {
                "name": sample.name,
                "path": sample.uri,
                "cis_reads": tally.cis[k],
                "trans_reads": tally.trans[k],
                "covariates": covariates(experiment, k),
                "stored_pixels": [own.finest.n_pixels for own in libraries([sample])],
            }
            for k, sample in enumerate(experiment.samples)
        ],
        "failed_samples": inputs.failed,
        "settings": vars(inputs.settings) | {"resolutions": [zoom.resolution for zoom in zooms]},
        "chromosomes": dict(inputs.genome.chromsizes),
        "chromosomes_left_out": dict(inputs.genome.left_out),
        "viewed_chromosomes": [] if inputs.view is None else list(inputs.view["chrom"].unique()),
        "chromosome_aliases": dict(inputs.chromosomes.aliases),
        "stored_resolution": inputs.chromosomes.bin_size,
        "input_notes": list(inputs.notes),
        "resolutions": fits(zooms),
    }
    for own, sample in zip(record["samples"], experiment.samples, strict=True):
        if sample.others:
            own["summed"] = [library.uri for library in (sample, *sample.others)]
    return record


def covariates(experiment: Experiment, sample: int) -> dict[str, str]:
    cells = experiment.sheet.covariates.cells if experiment.sheet else {}
    return {name: values[sample] for name, values in cells.items()}


def fits(zooms: list[Zoom]) -> dict[str, Any]:
    return {
        str(zoom.resolution): {"fitted": zoom.fitted, "skipped": zoom.skipped} for zoom in zooms
    }


def with_findings(record: Record, findings: list[Finding]) -> Record:
    by_size = {key: own.copy() for key, own in record["resolutions"].items()}
    analyses = {}
    for analysis, size, found in findings:
        if analysis.by_resolution():
            by_size[str(size)].update(found)
        else:
            analyses[analysis.name] = {"resolution": size, **found}
    ranks = {
        int(key): (n_calls(own), own["regions"], own["tested"]) for key, own in by_size.items()
    }
    leading = max(ranks, key=ranks.__getitem__)
    return record | {"resolutions": by_size, "analyses": analyses, "leading_resolution": leading}
