"""The part of the report that follows the changed items across the levels of ``--test``."""

from dataclasses import dataclass
from functools import partial

from coolerdiff.analyses.levels.courses import Courses, table_path
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Chart, Section
from coolerdiff.report.settings import LEVEL_TABLES
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.wording import meaning


@dataclass(frozen=True)
class Levels(Analysis[None]):
    """It tests nothing itself: the other analyses write a column for each level."""

    name = "levels"

    @classmethod
    def plan(cls, inputs: Inputs) -> None:
        return None

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if not result.levels:
            return None
        from coolerdiff.analyses.levels.figures import draw_heatmap, draw_lines

        charts = []
        for table in LEVEL_TABLES:
            if table_path(result, table).exists() and (own := Courses.of(result, table)).n_changed:
                charts += [
                    Chart(
                        f"The median course of the changed {table}",
                        partial(draw_lines, courses=own),
                        f"The changed {table}, by the sign of their effect. A line is the median, "
                        "and its band holds the middle half.",
                    ),
                    Chart(
                        f"A heatmap of the changed {table} by level",
                        partial(draw_heatmap, courses=own),
                        "Each row is one item. This also shows courses that a median hides, such "
                        "as a rise that is later undone.",
                    ),
                ]
        names = [level["name"] for level in result.levels]
        text = [
            f"The levels are, in their order: {', '.join(names)}. {meaning(result.info)}",
            f"The tables give each level against {names[0]}, in columns such as "
            f"log2fc_{names[-1]}. Wherever this page shows two sides, they are {names[0]} and "
            f"{names[-1]}, so a change that peaks in between does not show there.",
        ]
        if not charts:
            text.append("Nothing changed significantly, so there is no course to draw.")
        return Section("levels", "Across the levels", text, charts)
