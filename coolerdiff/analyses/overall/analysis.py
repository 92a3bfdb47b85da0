"""``overall.tsv``: the test of each structure as a whole, from what the other analyses measured."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.overall import compartments, structures
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.question import Question
from coolerdiff.analyses.sets import SetTests, Whole
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.tables import ALL, OVERALL, UNCHANGED
from coolerdiff.stats.fdr import benjamini_hochberg
from coolerdiff.stats.outcome import count_changes

_RECORDED = ["structure", "subset", "n", "value_reference", "value_test"]
_RECORDED += ["log2fc", "low", "high", "qvalue", "change"]


@dataclass(frozen=True)
class Overall(Analysis):
    name = "overall"
    others: Sequence[tuple[Analysis, Question]] = ()

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        return cls(inputs.resolutions[:1])

    def among(self, others: Sequence[tuple[Analysis, Question]]) -> Self:
        return replace(self, others=others)

    def test(self, question: Question) -> dict[str, Any]:
        sets = list(self._sets())
        table = question.write(OVERALL, _columns(sets, question) if sets else None)
        # A genome may have thousands of contigs, so the record has those rows only if they changed.
        told = table[np.array([own.told for own in sets], bool) | ~table["change"].isin(UNCHANGED)]
        rows = told[_RECORDED].to_dict("records")
        return {"found": len(table), "rows": rows} | count_changes(table, *OVERALL.words)

    def _sets(self) -> Iterator[Whole]:
        asked = {analysis.name: (analysis, question) for analysis, question in self.others}
        makers: dict[str, Any] = {
            "loops": structures.loops,
            "stripes": structures.stripes,
            "boundaries": structures.boundaries,
            "domains": structures.domains,
            "compartments": compartments.Strengths(asked.get("trans", (None, None))[1]),
            "decay": structures.loop_size,
        }
        for name, make in makers.items():
            if name in asked:
                yield from make(*asked[name])


def _columns(sets: list[Whole], question: Question) -> dict[str, Any]:
    """The FDR is over the whole structures, and apart from those over all their subsets."""
    tests = SetTests.join(own.tests for own in sets)
    labels = pd.DataFrame([own[:3] for own in sets], columns=["structure", "subset", "n"])
    p, q = 10.0**-tests.outcome.neglog10_p, np.zeros(len(sets))
    for family in ((labels["subset"] == ALL).to_numpy(), (labels["subset"] != ALL).to_numpy()):
        q[family] = benjamini_hochberg(p[family])
    called = tests.called(OVERALL, question, q)
    change = pd.Series(called["change"], dtype=str)
    lengths = change.replace(dict(zip(OVERALL.words[:2], OVERALL.words[2:], strict=True)))
    called["change"] = change.where(labels["structure"] != "decay", lengths)
    values = np.array([own.values for own in sets])
    sizes = {"value_*": values, **question.sides("value", values, tests.outcome)}
    return dict(labels.items()) | {name: np.exp2(own) for name, own in sizes.items()} | called
