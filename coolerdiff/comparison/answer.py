"""From measurements to a whole result. ``compare`` and ``retest`` both end this way."""

import shutil
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from coolerdiff.analyses.patterns import write_patterns
from coolerdiff.analyses.pixels.diff import assemble_diff
from coolerdiff.analyses.protocol import Analysis, analysis_of
from coolerdiff.analyses.question import Question
from coolerdiff.comparison.checks import find_warnings, sample_warnings
from coolerdiff.comparison.measured import Measured
from coolerdiff.comparison.pipeline import link
from coolerdiff.comparison.record import Finding, with_findings
from coolerdiff.comparison.several import write_overview
from coolerdiff.engine.jobs import Job, Runner
from coolerdiff.engine.scratch import Key
from coolerdiff.errors import IncompleteResult, Unsupported
from coolerdiff.experiment.contrasts import Contrast, Experiment, Group
from coolerdiff.io.text.records import write_json
from coolerdiff.io.text.tables import for_browsers
from coolerdiff.plan.context import Context
from coolerdiff.present.methods import write_methods
from coolerdiff.result.design import describe_design, describe_question
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.record import Record
from coolerdiff.stats.assumed import Assumed
from coolerdiff.stats.noise import Noise


@dataclass(frozen=True)
class Answers:
    measured: Measured
    experiment: Experiment
    runner: Runner
    context: Context

    def test(self, packing: Sequence[Job] = (), writing: Sequence[Job] = ()) -> list[list[Finding]]:
        """Write each contrast's tables and ``diff.mcool``, and return its findings.

        The jobs that are ``packing`` and ``writing`` the maps keep the other workers busy.
        """
        runner, measured = self.runner, self.measured
        asked = [
            [Question(self.context, contrast, zoom) for zoom in measured.zooms]
            for contrast in self.experiment.contrasts
        ]
        work = [
            [(a, q) for a in measured.analyses for q in own if q.bins.resolution in a.resolutions]
            for own in asked
        ]
        for jobs in zip_longest(*(a.prepare(q) for a, q in chain(*work)), fillvalue=[]):
            runner.run("Testing", list({job.key: job for job in chain(*jobs)}.values()))
        tests = [q.job(Key("test").of(a.name), _test_one, a.among(x)) for x in work for a, q in x]
        found = iter(runner.run("Calling and packing", [*tests, *packing]))
        self.context.store.discard_temporary()
        key = Key[None]("assemble-diff")
        diffs = [Job(key.of(own[0].contrast), File.DIFF, assemble_diff, (own,)) for own in asked]
        runner.run("Writing coolers", [*writing, *diffs])
        skipped = {analysis_of(owner): reason for owner, reason in measured.skipped.items()}
        return [
            [(type(a), q.bins.resolution, next(found)) for a, q in own]
            + [(kind, None, _skip(kind, why, questions[0])) for kind, why in skipped.items()]
            for own, questions in zip(work, asked, strict=True)
        ]

    def write(
        self,
        run: Record,
        findings: list[list[Finding]],
        map_warnings: Callable[[Record], list[str]],
        notes: Sequence[str] = (),
    ) -> list[str]:
        """Write the records, the tracks and the reports. Returns what failed of the last two."""
        context, experiment = self.context, self.experiment
        by_pair = {pair: Noise(phi) for pair, phi in context.pairs.items()}
        for contrast, found in zip(experiment.contrasts, findings, strict=True):
            record = with_findings(run | describe_design(experiment, contrast), found)
            record["maps"] = self._maps(contrast.groups)
            record["assumed"] = {} if context.settings.published else Assumed.described()
            record["duplication"] = Noise.of(contrast, by_pair).duplication
            record["sample_warnings"] = sample_warnings(record)
            record["map_warnings"] = map_warnings(record)
            record["warnings"] = [*find_warnings(record), *notes]
            self._conclude(record, context.output(contrast.folder))
        if experiment.study and len(experiment.contrasts) > 1:
            for contrast in experiment.contrasts:
                self._share_files(contrast)
            several: Record = {
                "kind": "contrasts",
                "contrasts": [contrast.folder for contrast in experiment.contrasts],
                "question": describe_question(experiment.study, experiment.contrasts),
                "maps": self._maps(context.maps),
            }
            write_json(run | several, context.output() / File.RECORD)
        return self._illustrate()

    def _maps(self, groups: Sequence[Group]) -> dict[str, list[str]]:
        names = self.context.names
        written = groups if self.context.settings.maps else ()
        return {group.stem: [names[k] for k in group.members] for group in written}

    def _conclude(self, record: Record, folder: Path) -> None:
        write_json(record, folder / File.RECORD)
        result = ResultFolder(folder)
        for analysis in self.measured.analyses:
            if (found := analysis.conclude(result)) is not None:
                record["analyses"].setdefault(analysis.name, {}).update(found)
                write_json(record, folder / File.RECORD)
                result = ResultFolder(folder)
        if len(result.levels) > 2:
            record["patterns"] = write_patterns(result)
            write_json(record, folder / File.RECORD)
        write_methods(result)

    def _share_files(self, contrast: Contrast) -> None:
        """Link what the contrasts share into the folder of one, so that it stands alone."""
        top, own = self.context.output(), self.context.output(contrast.folder)
        trends = map(File.TREND.at, self.context.resolutions)
        for name in (*trends, *map(File.MAP.at, self._maps(contrast.sides))):
            link(top / name, own / name)
        shared = top / File.MEASUREMENTS, own / File.MEASUREMENTS
        shutil.copytree(*shared, copy_function=link, dirs_exist_ok=True)

    def _illustrate(self) -> list[str]:
        """No failure here may cost the finished tables, so it becomes a warning of the result."""
        context, names = self.context, [own.folder for own in self.experiment.contrasts]
        jobs: list[Job] = []
        for k, folder in enumerate(map(context.output, names)):
            jobs.append(Job(Key("tracks").of(k), "the tracks", _write_tracks, (folder,)))
            if context.settings.report:
                jobs.append(Job(Key("report").of(k), "the report", write_report, (folder,), 1))
        if len(names) > 1:
            arguments = context.output(), names, context.settings.report
            jobs.append(
                Job(Key("overview"), "the table of all contrasts", write_overview, arguments)
            )
        # matplotlib's settings and fonts belong to the whole process.
        causes = self.runner.without_threads().attempt("Drawing", jobs)
        failures = list(
            dict.fromkeys(f"The tables are whole, but one step failed: {c}" for c in causes)
        )
        for folder in map(context.output, names if failures else []):
            record = ResultFolder(folder).info
            record["warnings"] += failures
            with context.scratch.writing(folder / File.RECORD) as path:
                write_json(record, path)
        return failures


def warn_of(failures: list[str]) -> None:
    for failure in failures:
        warnings.warn(failure, IncompleteResult, stacklevel=1)


def write_report(folder: Path) -> None:
    from coolerdiff.present.document import write_document

    write_document(ResultFolder(folder))


def _write_tracks(folder: Path) -> None:
    from coolerdiff.higlass.tracks import write_tracks

    write_tracks(folder)


def _test_one(analysis: Analysis, question: Question) -> dict[str, Any]:
    question = replace(question)  # Analyses that run in threads must not share their sizes.
    try:
        return analysis.test(question) | question.sizes
    except Unsupported as reason:
        return _skip(type(analysis), str(reason), question)


def _skip(kind: type[Analysis], reason: str, question: Question) -> dict[str, Any]:
    """Its tables are written with their headers alone, so that a workflow finds them."""
    for table in kind.tables():
        header = question.write(table)
        if table.track.endswith(".bedpe"):
            question.save(for_browsers(header), table.track)
    return {"skipped": reason}
