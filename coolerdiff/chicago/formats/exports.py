"""Calls in the layouts of R Chicago's ``exportResults`` and ``makePeakMatrix.R``, and as BEDPE.

A table of calls has the columns ``bait``, ``other``, ``count`` and ``score``.
"""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import pair_keys
from coolerdiff.io.text.tables import write_table

IBED_PLACES = (
    "bait_chr",
    "bait_start",
    "bait_end",
    "otherEnd_chr",
    "otherEnd_start",
    "otherEnd_end",
)
PEAK_PLACES = ("baitChr", "baitStart", "baitEnd", "oeChr", "oeStart", "oeEnd")
PEAK_COLUMNS = (
    *PEAK_PLACES[:3], "baitID", "baitName", *PEAK_PLACES[3:], "oeID", "oeName", "dist"
)  # fmt: skip


def write_exports(folder: Path, calls: pd.DataFrame, fragments: Fragments) -> None:
    """Write ``calls`` in their order, which is that of :func:`exported`."""
    table = ibed(calls, fragments)
    table["score"] = [f"{score:.2f}".rstrip("0").rstrip(".") for score in table["score"]]
    write_table(table, folder / "calls.ibed", verbatim=True)

    text = table.astype(str)
    tail = "\t" + text["N_reads"] + "\t" + text["score"]
    names = {"bait": text["bait_name"].str.replace(",", "|"), "otherEnd": text["otherEnd_name"]}
    lines = [_place(text, side, "\t") + "\t" + name + tail for side, name in names.items()]
    _write_lines(folder / "calls_seqmonk.txt", lines[0] + "\t\n" + lines[1])

    once = text[_best_direction(calls, fragments)]
    named = len(once) and once["bait_chr"].iloc[0].lower().startswith("chr")
    bait, other = (("" if named else "chr") + _place(once, side, ",") for side in names)
    _write_lines(folder / "calls_washU_text.txt", bait + "\t" + other + "\t" + once["score"])
    write_table(bedpe(calls, fragments), folder / "calls.bedpe")


def exported(calls: pd.DataFrame, fragments: Fragments) -> pd.DataFrame:
    """Without mitochondrial baits, and sorted by chromosome name and position."""
    calls = calls[fragments.nuclear[fragments.chrom[fragments.baits[calls["bait"]]]]]
    ends = calls["other"].to_numpy(), fragments.baits[calls["bait"]]
    keys = [key for end in ends for key in (end, fragments.name_rank[fragments.chrom[end]])]
    return calls.iloc[np.lexsort(keys)].reset_index(drop=True)


def ibed(calls: pd.DataFrame, fragments: Fragments) -> pd.DataFrame:
    bait, other = _ends(calls, fragments)
    fields = ("chr", "start", "end", "name")
    return pd.DataFrame(
        {f"bait_{field}": bait[field] for field in fields}
        | {f"otherEnd_{field}": other[field] for field in fields}
        | {"N_reads": calls["count"].to_numpy(), "score": calls["score"].to_numpy()}
    )


def bedpe(calls: pd.DataFrame, fragments: Fragments) -> pd.DataFrame:
    """Each pair once, bait first, in zero-based half-open coordinates."""
    calls = calls[_best_direction(calls, fragments)]
    bait, other = _ends(calls, fragments)
    columns = {}
    for side, end in (("1", bait), ("2", other)):
        columns[f"chrom{side}"] = end["chr"]
        columns[f"start{side}"], columns[f"end{side}"] = np.maximum(end["start"] - 1, 0), end["end"]
    names = {"bait_name": bait["name"], "score": calls["score"].to_numpy()}
    more = {"other_end_name": other["name"], "count": calls["count"].to_numpy()}
    return pd.DataFrame(columns | names | more)


def write_peak_matrix(
    path: Path, pairs: pd.DataFrame, scores: Mapping[str, np.ndarray], fragments: Fragments
) -> None:
    """``scores`` has one value a row of ``pairs`` for each sample."""
    pairs = exported(pairs.assign(row=np.arange(len(pairs))), fragments)
    bait, other = _ends(pairs, fragments)
    twice = other["start"] + other["end"] - bait["start"] - bait["end"]
    distance = np.where(bait["chr"] == other["chr"], (-(-twice // 2)).astype(str), "NA")
    fields = [end[f] for end in (bait, other) for f in ("chr", "start", "end", "id", "name")]
    table = pd.DataFrame(dict(zip(PEAK_COLUMNS, [*fields, distance], strict=True)))
    for name, values in scores.items():
        table[name] = [f"{score:.15g}" for score in np.nan_to_num(values[pairs["row"]])]
    write_table(table, path, verbatim=True)


def _ends(calls: pd.DataFrame, fragments: Fragments) -> list[dict[str, np.ndarray]]:
    """The description of each call's bait and of its other end."""
    bait, other = calls["bait"].to_numpy(), calls["other"].to_numpy()
    names = fragments.bait_names
    as_other_end = np.append(np.where(names == "NA", ".", names), ".")
    return [
        {
            "chr": np.array(fragments.chromosomes, object)[fragments.chrom[fragment]],
            "start": fragments.start[fragment],
            "end": fragments.end[fragment],
            "id": fragments.ids[fragment],
            "name": name,
        }
        for fragment, name in (
            (fragments.baits[bait], names[bait]),
            (other, as_other_end[fragments.bait_of[other]]),
        )
    ]


def _best_direction(calls: pd.DataFrame, fragments: Fragments) -> np.ndarray:
    """Which rows to keep so that a pair of baits appears once: the higher score, else the first."""
    ends = fragments.baits[calls["bait"]], calls["other"].to_numpy()
    order = np.argsort(-calls["score"].to_numpy(), kind="stable")
    first = np.unique(pair_keys(np.minimum(*ends), np.maximum(*ends))[order], return_index=True)[1]
    return np.isin(np.arange(len(calls)), order[first])


def _place(text: pd.DataFrame, side: str, separator: str) -> pd.Series:
    return text[f"{side}_chr"] + separator + text[f"{side}_start"] + separator + text[f"{side}_end"]


def _write_lines(path: Path, lines: pd.Series) -> None:
    path.write_text("".join(line + "\n" for line in lines), "utf-8")
