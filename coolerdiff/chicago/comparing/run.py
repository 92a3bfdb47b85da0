"""The steps of ``chicago compare``, in order."""

import logging
import math
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff._version import __version__
from coolerdiff.chicago.comparing.fit import Fit, Profile
from coolerdiff.chicago.comparing.result import PROFILES, Comparison
from coolerdiff.chicago.comparing.samples import read_samples, refuse_repeats, shared_design
from coolerdiff.chicago.comparing.shares import CENTRES, N_CIS
from coolerdiff.chicago.comparing.tables import bait_table, can_test, compare_peaks, peak_table
from coolerdiff.chicago.comparing.viewer import write_viewer
from coolerdiff.chicago.formats.counts import CountFile
from coolerdiff.chicago.formats.settings_file import given_settings, settings_paths
from coolerdiff.chicago.formats.table import parquet_writer
from coolerdiff.chicago.settings import MAX_REPLICATES
from coolerdiff.engine.folder import PathLike, staged_folder
from coolerdiff.errors import InputError
from coolerdiff.experiment.contrasts import Contrast, Experiment
from coolerdiff.experiment.samples import Sample
from coolerdiff.experiment.sheet import Sheet
from coolerdiff.io.text.records import write_json
from coolerdiff.io.text.tables import write_table
from coolerdiff.result.design import describe_design
from coolerdiff.result.files import File
from coolerdiff.result.record import FORMAT_VERSION
from coolerdiff.result.tables import BAITS, DIFFERS, PEAKS
from coolerdiff.settings import COMMAND_LINE, Settings
from coolerdiff.stats.outcome import count_changes

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """Who is compared with whom. A sample's several ``files`` are summed."""

    names: Sequence[str]
    files: Sequence[Sequence[CountFile]]
    contrasts: Sequence[Contrast]
    sheet: Sheet | None = None


@dataclass(frozen=True)
class Options:
    """As ``compare`` documents them."""

    design: PathLike | None
    settings: PathLike | Mapping[str, Any] | None
    fdr: float
    min_lfc: float
    min_count: float
    report: bool
    force: bool

    def check(self, plan: Plan) -> None:
        Settings(fdr=self.fdr, min_lfc=self.min_lfc, min_count=self.min_count).completed()
        if len(plan.names) > MAX_REPLICATES:
            raise InputError(f"the limit is {MAX_REPLICATES} samples, not {len(plan.names):,}")
        if self.min_lfc and any(contrast.n_tested > 1 for contrast in plan.contrasts):
            raise InputError("--min-lfc is a limit on one effect, and this --test has several")


def run_comparison(plan: Plan, options: Options, output: PathLike) -> list[Comparison]:
    options.check(plan)
    files = [file for own in plan.files for file in own]
    refuse_repeats(files)
    design = shared_design(files, options.design, given_settings(options.settings))
    inputs = [*(file.path for file in files), *settings_paths(options.settings)]
    inputs += filter(None, [options.design])
    if plan.sheet and not isinstance(plan.sheet.source, pd.DataFrame):
        inputs.append(plan.sheet.source)
    least_reads = float(max(math.ceil(options.min_count * len(plan.names)), 1))

    with staged_folder(output, force=options.force, inputs=inputs) as stage:
        samples = read_samples(plan.names, plan.files, design, stage.scratch)
        for contrast in plan.contrasts:
            if not can_test(samples.passed, contrast).any():
                raise InputError("no bait passes the filters in enough samples; lower minNPerBait")
        fit = Fit.of(samples, least_reads, stage.scratch)
        observed, ordinary = fit.observe(least_reads)
        for contrast in plan.contrasts:
            logger.debug("Testing %s peaks", len(observed))
            (folder := stage.path / contrast.folder).mkdir(exist_ok=True)
            outcome = compare_peaks(fit, observed, ordinary, contrast, options.min_lfc)
            peaks = peak_table(fit, observed, outcome, contrast, plan.names, options.fdr)
            baits = bait_table(fit, peaks, contrast, plan.names, options.fdr)
            write_table(peaks, folder / PEAKS.file)
            write_table(baits, folder / BAITS.file)
            _write_profiles(folder / PROFILES, fit, contrast)
            record = _describe(plan, options, fit, contrast) | _count(peaks, baits, fit, contrast)
            write_json(record, folder / File.RECORD)
            write_viewer(result := Comparison(folder), fit.design.fragments)
            if options.report:
                from coolerdiff.chicago.comparing.report import write_report

                write_report(result)
    return [Comparison(Path(output, contrast.folder)) for contrast in plan.contrasts]


def _write_profiles(path: Path, fit: Fit, contrast: Contrast) -> None:
    fragments = fit.design.fragments

    def table(profile: Profile) -> pa.Table:
        pairs, n_samples = profile.pairs, (profile.shares > 0).sum(axis=1)
        values = {"background": profile.background}
        for group in contrast.groups:
            reads, share = (
                x[:, group.members].sum(axis=1) for x in (profile.counts, profile.shares)
            )
            values[f"normalized_{group.name}"] = reads / np.where(share > 0, share, np.nan)
        ids = {"baitID": fragments.baits[pairs.bait], "otherEndID": pairs.other}
        return pa.table(
            {name: fragments.ids[own] for name, own in ids.items()}
            | {"distSign": pa.array(pairs.distance, mask=pairs.trans)}
            | {name: (own / n_samples).astype(np.float32) for name, own in values.items()}
        )

    with ExitStack() as stack:
        for block, rows in enumerate(map(table, fit.profiles())):
            if not block:
                writer = stack.enter_context(parquet_writer(path, rows.schema))
            if len(rows):
                writer.write_table(rows)


def _describe(plan: Plan, options: Options, fit: Fit, contrast: Contrast) -> dict[str, Any]:
    shares, cells = fit.shares, plan.sheet.covariates.cells if plan.sheet else {}
    samples: list[dict[str, Any]] = [
        {
            "name": name,
            "path": str(files[0]),
            **({"summed": list(map(str, files))} if len(files) > 1 else {}),
            "covariates": {column: values[k] for column, values in cells.items()},
            "baits": np.count_nonzero(shares.capture[:, k]),
            "cis_reads": fit.reads[0, k],
            "trans_reads": fit.reads[1, k],
            "log2_decay": np.log2(shares.decay[:N_CIS, k] / shares.depth[k]),
        }
        for k, (name, files) in enumerate(zip(plan.names, plan.files, strict=True))
    ]
    unopened = [Sample(sample["name"], sample["path"], {}) for sample in samples]
    return {
        "format_version": FORMAT_VERSION,
        "kind": Comparison.kind,
        "coolerdiff": __version__,
        "command": COMMAND_LINE.get() or "coolerdiff.chicago.compare() from Python",
        **describe_design(Experiment(unopened, [contrast], plan.sheet), contrast),
        **{name: getattr(options, name) for name in ("fdr", "min_lfc", "min_count")},
        "settings": fit.design.settings.named(),
        "samples": samples,
        "decay_distances": CENTRES.round(),
    }


def _count(
    peaks: pd.DataFrame, baits: pd.DataFrame, fit: Fit, contrast: Contrast
) -> dict[str, Any]:
    tested = peaks[peaks["change"] != "untested"]
    return {
        "peaks": count_changes(peaks, *PEAKS.words)
        | {
            "tested": len(tested),
            "trans": tested["distSign"].isna().sum(),
            "median_log2fc": tested["log2fc"].median(),
        },
        "baits": {
            "in_design": len(baits),
            "with_enough_reads": can_test(fit.shares.capture > 0, contrast).sum(),
            "tested": (baits["n_tested"] > 0).sum(),
            "with_a_change": baits["change"].isin([*BAITS.words, DIFFERS]).sum(),
        },
    }
