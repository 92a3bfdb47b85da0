"""The few checks that calls alone allow: from ibed files, or a peak matrix."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from coolerdiff.chicago.auditing.agreement import Agreement
from coolerdiff.chicago.auditing.findings import Findings
from coolerdiff.chicago.auditing.sources import is_text
from coolerdiff.chicago.auditing.symmetry import check_symmetry
from coolerdiff.chicago.formats.counts import distinct_names
from coolerdiff.chicago.formats.exports import IBED_PLACES, PEAK_COLUMNS, PEAK_PLACES
from coolerdiff.chicago.model.pairs import pair_keys
from coolerdiff.chicago.settings import CUTOFF
from coolerdiff.errors import InputError
from coolerdiff.io.text.bulk import BulkTable
from coolerdiff.io.text.reader import column_key, find_layout

MAX_BYTES = 4_000_000_000
_ENDS = [["chrom1", "start1", "end1"], ["chrom2", "start2", "end2"]]
_SCORE = re.compile(r"[-+\d.,e]*|inf|nan?", re.IGNORECASE)
_DISTANCE_EDGES = np.geomspace(1e3, 1e9, 31).round().astype(int)
# Peak matrices are often passed on with these notes on clustering.
_NOT_SAMPLES = {column_key(name) for name in (*PEAK_COLUMNS, "clusterID", "clusterPostProb", "")}


def is_call_list(path: Path) -> bool:
    return is_text(path) and _kind(_header(path)) is not None


def examine_calls(run: Path, replicates: Sequence[Path]) -> Findings:
    """A peak matrix counts as the union of its columns, and they as its replicates."""
    paths = [run, *(path for path in replicates if path.resolve() != run.resolve())]
    files = dict(zip(distinct_names(paths), map(_read, paths), strict=True))
    ends = [frame[end].set_axis(_ENDS[0], axis=1) for frame in files.values() for end in _ENDS]
    codes = pd.concat(ends).groupby(_ENDS[0]).ngroup().to_numpy()
    codes = np.split(codes, np.cumsum([len(end) for end in ends])[:-1])
    main, lists = next(iter(files)), {}
    for (name, frame), path, bait, other in zip(
        files.items(), paths, codes[::2], codes[1::2], strict=True
    ):
        middles = [(frame[start] + frame[end]) / 2 for _, start, end in _ENDS]
        rows = pd.DataFrame(
            {
                "key": pair_keys(bait, other),
                "span": (middles[1] - middles[0]).abs().where(frame["chrom1"] == frame["chrom2"]),
                "baited": np.isin(other, np.concatenate(codes[::2])) | frame["named"],
            }
        )
        scores = frame.drop(columns=[*_ENDS[0], *_ENDS[1], "named"]).fillna(0)
        lists[name] = path, _calls(rows, scores.max(axis=1))
        if name == main and len(scores.columns) > 1 and not replicates:
            for column in scores:
                own = column if column != main else f"{column} column"
                lists[own] = path, _calls(rows, scores[column])

    findings = Findings(main, calls_only=True)
    for name, (path, calls) in lists.items():
        findings.runs[name] = {"path": str(path), **_describe(calls)}
        counts = np.histogram(calls["span"].dropna().clip(lower=1e3), _DISTANCE_EDGES)[0]
        table = {"start": _DISTANCE_EDGES[:-1], "end": _DISTANCE_EDGES[1:], "calls": counts}
        findings.add("call_distances", pd.DataFrame(table), name)
    names = list(lists)[len(paths) > len(replicates) :]
    if len(names) > 1:
        scored = [tuple(lists[name][1][c].to_numpy() for c in ("key", "score")) for name in names]
        findings.agreement = Agreement.gather([scored])
        findings.replicates = findings.agreement.summary(lowest_known=CUTOFF)
        findings.replicates |= {"names": names, "columns_of_one_file": not replicates}
    findings.suggest_thresholds(lambda threshold: int((lists[main][1]["score"] > threshold).sum()))
    return findings


def _calls(rows: pd.DataFrame, scores: pd.Series) -> pd.DataFrame:
    """A listed score of exactly 5 was rounded down to it, and is a call."""
    calls = rows.assign(score=scores.clip(lower=np.nextafter(CUTOFF, np.inf)))[scores >= CUTOFF]
    return calls.sort_values(["key", "score"]).drop_duplicates("key", keep="last")


def _describe(calls: pd.DataFrame) -> dict[str, Any]:
    baited, cis = calls[calls["baited"]], calls["span"].dropna()
    symmetry, _ = check_symmetry(baited["key"].to_numpy(), baited["score"].to_numpy())
    known = ("called_both", "called_either", "reversible_fraction")
    return {
        "calls": len(calls),
        "trans_calls": len(calls) - len(cis),
        "bait_bait_calls": len(baited),
        "median_distance": cis.median() if len(cis) else None,
        "bait_bait": {key: symmetry["missing_reverse_as_zero"][key] for key in known}
        | {"correlation": None},
    }


def _kind(header: Sequence[str]) -> tuple[str, ...] | None:
    keys = set(map(column_key, header))
    return next((p for p in (IBED_PLACES, PEAK_PLACES) if keys >= set(map(column_key, p))), None)


def _header(path: Path) -> list[str]:
    def is_header(names: list[str]) -> bool:
        return _kind(names) is not None or {"baitid", "otherendid"} <= set(map(column_key, names))

    expected = "an ibed, a peak matrix or a full CHiCAGO table, with its header"
    return find_layout(path, expected, is_header=is_header).header or []


def _read(path: Path) -> pd.DataFrame:
    """The six BEDPE columns, whether the other end is ``named``, and the scores."""
    header = _header(path)
    if _kind(header) == IBED_PLACES:
        places, name, scores = IBED_PLACES, "otherEnd_name", ["score"]
    else:
        places, name = PEAK_PLACES, "oeName"
        scores = _sample_columns(path, header)
    if not scores:
        raise InputError(f"{path} is a peak matrix without a column of scores")
    types = dict(zip(places, [pa.string(), pa.int32(), pa.int32()] * 2, strict=True))
    types |= {name: pa.string()} | dict.fromkeys(scores, pa.float64())
    table = BulkTable.by_name(path, "a list of calls", types, scores if len(scores) > 1 else ())
    frame = replace(table, max_bytes=MAX_BYTES).read()[0].to_pandas(use_threads=False)
    frame[name] = ~frame[name].isin([".", "", "NA"])
    frame = frame.astype(dict.fromkeys([*places[1:3], *places[4:]], np.int64))
    return frame.rename(
        columns=dict(zip([*places, name], [*_ENDS[0], *_ENDS[1], "named"], strict=True))
    )


def _sample_columns(path: Path, header: Sequence[str]) -> list[str]:
    """A peak matrix's columns of scores. One that begins with text is somebody's annotation."""
    names = [name for name in header if column_key(name) not in _NOT_SAMPLES]
    table = BulkTable.by_name(path, "a peak matrix", dict.fromkeys([*names, "oeChr"], pa.string()))
    with closing(table.pieces()) as pieces:
        first: dict[str, str] = next(
            (rows.slice(0, 1).to_pylist()[0] for rows, _ in pieces if len(rows)), {}
        )
    return [name for name in names if _SCORE.fullmatch(first.get(name, ""))]
