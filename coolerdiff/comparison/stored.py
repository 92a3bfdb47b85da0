"""A result that is opened to be asked again: its experiment, its settings, its measurements."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

from coolerdiff.comparison.measured import Measured
from coolerdiff.engine.scratch import Scratch
from coolerdiff.errors import InputError
from coolerdiff.experiment.columns import Covariates, listed
from coolerdiff.experiment.contrasts import Experiment, two_sides
from coolerdiff.experiment.samples import Sample
from coolerdiff.experiment.sheet import Sheet
from coolerdiff.experiment.study import ask
from coolerdiff.io.text.reader import TableLike
from coolerdiff.plan.context import Context
from coolerdiff.result.compared import read_record
from coolerdiff.result.files import File
from coolerdiff.result.record import Record
from coolerdiff.settings import Execution, Settings


@dataclass(frozen=True)
class Stored:
    """The ``folder`` and ``record`` of one contrast, and all that was ``asked`` of the sheet."""

    folder: Path
    record: Record
    asked: dict[str, Any] | None
    measured: Measured

    @classmethod
    def open(cls, path: Path) -> Self:
        """``path`` may also hold several contrasts."""
        record = top = read_record(path, "compare", "contrasts")
        if top["format_version"] < 3:
            raise InputError(
                f"{path} was written by a coolerdiff that kept no measurements; run compare again"
            )
        if top["kind"] == "contrasts":
            record = read_record(path := path / top["contrasts"][0], "compare")
        if not (path / File.MEASUREMENTS).is_dir():
            raise InputError(f"{path / File.MEASUREMENTS} is missing; run compare again")
        measured = Measured.load(path.absolute() / File.MEASUREMENTS, record["chromosomes"])
        return cls(path.absolute(), record, top.get("question"), measured)

    def settings(self, given: Mapping[str, Any]) -> Settings:
        """As they were, except for those that are ``given``."""
        earlier = {
            own.name: self.record["settings"].get(own.name, own.default) for own in fields(Settings)
        }
        return Settings(**earlier | dict(given)).completed(given)

    def experiment(
        self, sheet: TableLike | None = None, changed: dict[str, Any] | None = None
    ) -> Experiment:
        """The measured samples, with any new ``sheet`` and what has ``changed`` in the question."""
        return _experiment(self.record, self.asked, sheet, changed or {})

    def context(
        self, settings: Settings, experiment: Experiment, execution: Execution, scratch: Scratch
    ) -> Context:
        return Context(
            settings.without_files(),
            experiment.names,
            experiment.groups,
            settings.resolutions,
            execution.chunksize,
            scratch,
            self.measured.size_factors,
            self.measured.pairs,
        )


def _experiment(
    record: Record, asked: dict[str, Any] | None, source: TableLike | None, changed: dict[str, Any]
) -> Experiment:
    samples = [Sample(own["name"], own["path"], {}) for own in record["samples"]]
    names = [sample.name for sample in samples]
    if asked is None and source is None:
        if changed:
            raise InputError(
                "this result was made without a sample sheet; to ask another question of its "
                f"samples ({listed(names)}), give one with --samples"
            )
        return Experiment(samples, [two_sides(names, len(record["reference"]["samples"]))])
    asked = dict(
        asked or {"design": None, "contrasts": [], "term": None, "numeric": [], "labels": []}
    )
    if "contrasts" in changed or "term" in changed:
        asked |= {"contrasts": [], "term": None}
    # A column is read as it was, unless the user now says otherwise.
    named = [*changed.get("numeric", ()), *changed.get("labels", ())]
    restated = {
        name.casefold() for name in named + [own[0] for own in changed.get("contrasts", ())]
    }
    numeric, labels = (
        [*(name for name in asked[kind] if name.casefold() not in restated), *changed.get(kind, ())]
        for kind in ("numeric", "labels")
    )
    if source is None:
        rows = [own["covariates"] for own in record["samples"]]
        cells = {column: [row[column] for row in rows] for column in rows[0]}
        read = Covariates(names, cells, numeric, labels, asked["mixed"])
        left_out = tuple(record["commented_out"]), tuple(record["not_read"])
        sheet = Sheet("", names, [[sample.uri] for sample in samples], read, *left_out)
    else:
        sheet = Sheet.read(source, numeric, labels)
        if missing := [name for name in names if name not in sheet.names]:
            raise InputError(
                f"the sheet must list every measured sample, and lacks {listed(missing)}"
            )
        sheet = sheet.only([sheet.names.index(name) for name in names])
    asked |= changed
    study = ask(sheet, (asked["design"], asked["contrasts"], asked["term"]), keep_all=True)
    return Experiment(samples, study.contrasts, sheet, study)
