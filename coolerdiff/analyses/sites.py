"""The changes that share an anchor, told once. They are read from the finished tables."""

from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from coolerdiff.analyses.protocol import Analysis
from coolerdiff.io.text.tables import write_table
from coolerdiff.plan.inputs import Inputs
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.tables import BOUNDARIES, DIFFERS, LOOPS, SITES, STRIPES
from coolerdiff.result.wording import described

# The dip of a boundary, and the anchors of its two stripes, lie within so many bins of each other.
_RADIUS_BINS = 3
_NAMED = 2
_SINGLE = {"stripe_up": "stripe up", "stripe_down": "stripe down", "boundary": "boundary"}


@dataclass(frozen=True)
class Sites(Analysis):
    name = "sites"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self:
        return cls([])

    def conclude(self, result: ResultFolder) -> dict[str, Any]:
        found = result.findings(STRIPES.owner)
        rows = gather(_changes(result), _RADIUS_BINS * found["resolution"]) if found else []
        table = pd.DataFrame(rows, columns=list(SITES.types([])))
        write_table(result.marked(table), result.path / SITES.file)
        return {"found": len(table), "first": rows[:_NAMED]}


def _changes(result: ResultFolder) -> pd.DataFrame:
    """A row for each changed stripe and boundary, and for each end of a changed loop."""
    stripes = result.changed(STRIPES)
    side = {"chrom": stripes["chrom1"], "kind": "stripe_" + stripes["direction"].astype(str)}
    for name in ("start", "end"):
        side[name] = stripes[f"{name}1"].where(stripes["direction"] == "down", stripes[f"{name}2"])
    parts = [stripes.assign(**side)]
    if result.findings(BOUNDARIES.owner):
        parts.append(result.changed(BOUNDARIES).assign(kind="boundary"))
    if result.findings(LOOPS.owner):
        loops = result.changed(LOOPS).assign(kind="loop")
        for end in "12":
            parts.append(loops.rename(columns={x + end: x for x in ("chrom", "start", "end")}))
    columns = ["chrom", "start", "end", "kind", "change", "qvalue"]
    return pd.concat([part[columns] for part in parts if len(part)] or [parts[0][columns]])


def gather(changes: pd.DataFrame, radius: int) -> list[dict[str, Any]]:
    """Each change joins the nearest site within ``radius``. Else a stripe or boundary founds one.

    Stripes come first, the most certain leading, since they name their anchor most exactly.
    """
    late = changes["kind"].map({"boundary": 1, "loop": 2}).fillna(0)
    ordered = changes.assign(late=late, middle=(changes["start"] + changes["end"]) // 2)
    cells: dict[tuple[str, int], list[list[Any]]] = {}
    for row in ordered.sort_values(["late", "qvalue"], kind="stable").itertuples():
        cell = row.middle // radius
        around = (site for k in (-1, 0, 1) for site in cells.get((row.chrom, cell + k), []))
        near = [(abs(site[0].middle - row.middle), site) for site in around]
        apart, site = min(near, key=lambda pair: pair[0], default=(radius + 1, []))
        if apart <= radius:
            site.append(row)
        elif row.kind != "loop":
            cells.setdefault((row.chrom, cell), []).append([row])
    # A boundary that changed alone is told in its own table.
    sites = [x for own in cells.values() for x in own if x[0].kind != "boundary" or x[-1].late == 2]
    return sorted(map(_described, sites), key=lambda x: (-x["n_changes"], x["least_qvalue"]))


def _described(site: list[Any]) -> dict[str, Any]:
    single = {kind: next((x.change for x in site if x.kind == kind), "none") for kind in _SINGLE}
    words = (*LOOPS.words, DIFFERS)
    loops = {w: sum(x.kind == "loop" and x.change == w for x in site) for w in words}
    what = [described(word, _SINGLE[kind]) for kind, word in single.items() if word != "none"]
    what += [f"{n} {described(word, LOOPS.nouns[n > 1])}" for word, n in loops.items() if n]
    return {
        "chrom": site[0].chrom,
        "start": site[0].start,
        "end": site[0].end,
        "what": ", ".join(what),
        **single,
        **{f"loops_{word}": loops[word] for word in LOOPS.words},
        "n_changes": len({x.kind for x in site}),
        "least_qvalue": min(x.qvalue for x in site),
    }
