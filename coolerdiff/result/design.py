"""What ``run.json`` and the summary say of the sheet: how it was read, and who was compared."""

from typing import Any

import numpy as np

from coolerdiff.experiment.columns import Column, listed
from coolerdiff.experiment.contrasts import Contrast, Experiment, Group
from coolerdiff.experiment.study import Study
from coolerdiff.io.text.reader import column_key
from coolerdiff.result.record import ColumnRecord, Record, Side, side_name
from coolerdiff.result.wording import label_sides, title


def describe_design(experiment: Experiment, contrast: Contrast) -> Record:
    names, sheet, term = experiment.names, experiment.sheet, contrast.term

    def side(group: Group) -> Side:
        own: Side = {"name": group.name, "samples": [names[k] for k in group.members]}
        if group.column:
            own["column"] = group.column
        if sheet:
            own["stem"] = group.stem
        return own

    compared = {k for group in contrast.groups for k in group.members}
    record: Record = {
        "reference": side(contrast.reference),
        "test": side(contrast.test),
        "design": contrast.formula,
        "replicated": contrast.replicated,
        "columns": {column.name: _column(column) for column in contrast.columns},
        "not_compared": [name for k, name in enumerate(names) if k not in compared],
        "not_read": list(sheet.unused) if sheet else [],
        "commented_out": list(sheet.commented_out) if sheet else [],
    }
    if sheet:
        sources = sheet.pool_of
        record["random_pools"] = [
            own.name
            for own in contrast.groups
            if len({sources[k] for k in own.members}) < len(own.members)
        ]
    if experiment.study:
        record["question"] = describe_question(experiment.study, [contrast])
    if term:
        last = term.columns[-1]
        places = np.array(last.numbers or [last.levels.index(value) for value in last.values])
        record["term"] = {
            "kind": term.kind,
            "columns": [column.name for column in term.columns],
            "levels": list(map(side, term.levels)),
            "parts": term.parts,
            "positions": [float(places[list(level.members)].mean()) for level in term.levels],
            "span": contrast.slope_range,
        }
    label_sides(record)
    return record


def describe_question(study: Study, contrasts: list[Contrast]) -> dict[str, Any]:
    """What was asked of the sheet, as it was given, so that ``retest`` can ask it again."""
    (design, _, term), own = study.question, study.sheet.covariates
    pairs = [[c.reference.column, c.reference.name, c.test.name] for c in contrasts if not c.term]
    read_as = {"numeric": list(own.numeric), "labels": list(own.labels), "mixed": own.mixed}
    return {"design": design, "contrasts": pairs, "term": term} | read_as


def heading(record: Record) -> list[str]:
    """The first lines of the summary."""
    if term := record.get("term"):
        levels = [
            side_name({"name": x["name"], "samples": x["samples"]}, True) for x in term["levels"]
        ]
        lines = [f"Test:      {title(record)}", f"Levels:    {', '.join(levels)}"]
    else:
        lines = [
            f"Reference: {side_name(record['reference'], in_full=True)}",
            f"Test:      {side_name(record['test'], in_full=True)}",
        ]
    return [*lines, f"Design:    {record['design']}"] if record["design"] else lines


def sheet_notes(record: Record) -> list[str]:
    """How each column was read, what was summed, and who took no part."""
    notes = [_reading(record, name) for name in record.get("columns", {})]
    if record["settings"].get("normalize") == "given":
        notes.append("Each sample was divided by its size_factor, and by nothing else.")
    pooled = any("poolof" in map(column_key, own["covariates"]) for own in record["samples"])
    summed = [
        f"{sample['name']} ({len(sample['summed'])} files)"
        for sample in record["samples"]
        if "summed" in sample
    ]
    if summed and pooled:
        notes.append(f"Pools of one group's cells were summed into one sample: {listed(summed)}.")
    elif summed:
        notes.append(
            f"Rows with one sample name were summed as technical replicates: {listed(summed)}."
        )
    if split := record.get("random_pools"):
        notes.append(
            f"The samples of {listed(split)} are random pools of one group's cells. They measure "
            "the sampling of cells, and not how donors or batches differ. A call holds for these "
            "cells, and may not hold for another donor."
        )
    zooms = record.get("resolutions", {}).values()
    if not record["replicated"] and any(own.get("pooled") for own in zooms):
        notes.append(
            "The maps are pools of single cells without replicates, so each table takes its "
            "typical difference for noise, and a change of most rows is missed. "
            "`coolerdiff pool --split` makes pools that can show it."
        )
    if others := record.get("not_compared"):
        column = record["test"].get("column", "")
        levels = {sample["name"]: sample["covariates"][column] for sample in record["samples"]}
        names = listed([f"{name} ({column} {levels[name]})" for name in others])
        use = "to normalize and to measure noise" if record["replicated"] else "to normalize"
        notes.append(f"Left out of this contrast, and used only {use}: {names}.")
    if unused := record.get("not_read"):
        notes.append(f"Left out, because they are in no contrast: {listed(unused)}.")
    if rows := record.get("commented_out"):
        notes.append(f"Left out, because # makes their rows of the sheet comments: {listed(rows)}.")
    term = record.get("term")
    if term and record["replicated"] and all(len(x["samples"]) == 1 for x in term["levels"]):
        notes.append(
            "No level has replicates, so noise was measured from the scatter around the slope. "
            "A change that is far from a straight line counts as noise."
        )
    return notes


def _column(column: Column) -> ColumnRecord:
    read_as = "labels" if column.numbers is None else "numbers"
    return {"read_as": read_as, "levels": column.levels, "guessed": column.doubtful}


def _reading(record: Record, name: str) -> str:
    column = record["columns"][name]
    levels = column["levels"]
    if column["read_as"] == "numbers":
        text = f"The column {name} was read as numbers, from {levels[0]} to {levels[-1]}."
        advice = f" If they only name groups, give --labels {name}."
    else:
        text = f"The column {name} was read as {len(levels)} labels: {listed(levels)}."
        advice = f" If they are amounts, such as ages or days, give --numeric {name} for a slope."
    # Two values make the same model either way.
    return text + (advice if column["guessed"] and len(levels) > 2 else "")
