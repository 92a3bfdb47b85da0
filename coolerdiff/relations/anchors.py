"""Classes of loops, by what lies at their anchors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from coolerdiff.chicago.comparing.result import Comparison
from coolerdiff.io.text.intervals import BEDPE
from coolerdiff.relations.features import Peaks
from coolerdiff.relations.spans import Spans
from coolerdiff.relations.study import SITE_BINS, Study, anchor, bin_size
from coolerdiff.result.tables import LOOPS

PROMOTER, NEITHER = "promoter", "neither"


def classed_loops(study: Study, promoters: Spans, sets: Sequence[Peaks]) -> pd.DataFrame:
    """The loops, or the peaks of a capture. An anchor's class is the first mark that it has."""
    result, width = study.result, 0
    if isinstance(result, Comparison):
        loops = result.interactions()
        loops = loops[[*BEDPE, *loops.columns.drop(list(BEDPE))]]
    elif result.path_of(LOOPS).exists():
        loops, width = result.loops(), SITE_BINS * bin_size(result, LOOPS)
    else:
        loops = pd.DataFrame(columns=list(BEDPE))
    marks = {PROMOTER: promoters} | {own.name: own.spans for own in sets}
    ends = [Spans.of(anchor(loops, end), study.chromosomes).at_least(width) for end in "12"]
    has = np.array([[own.total(end) > 0 for end in ends] for own in marks.values()])
    kinds = np.where(has.any(axis=0), has.argmax(axis=0), len(marks))
    names, counts = np.array([*marks, NEITHER], object), np.array([NEITHER, "one", "both"])
    first, second = names[np.sort(kinds, axis=0)]
    return loops.assign(
        **{"class": first + "-" + second, "class1": names[kinds[0]], "class2": names[kinds[1]]},
        **{f"with_{name}": counts[own.sum(axis=0)] for name, own in zip(marks, has, strict=True)},
    )
