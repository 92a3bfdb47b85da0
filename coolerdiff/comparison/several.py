"""What several contrasts share: a wide table of their calls, and a page that links them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.io.text.tables import write_table
from coolerdiff.present.summary import finding_lines
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.wording import title
from coolerdiff.stats.outcome import changes
from coolerdiff.units import format_bp

_TESTED = ["log2fc", "se", "pvalue", "qvalue"]


def write_overview(folder: Path, names: Sequence[str], page: bool) -> None:
    """``names`` are the subfolders of the finished contrasts."""
    results = {name: ResultFolder(folder / name) for name in names}
    shared = {}
    for size in results[names[0]].resolutions:
        table = wide_table(results, size)
        write_table(table, folder / File.CONTRASTS.at(size))
        called = (
            table[[f"change_{name}" for name in names]].isin(["gained", "lost"]).to_numpy(float)
        )
        shared[size] = len(table), called.T @ called
    if page:
        from coolerdiff.present.page import TEMPLATES, write_page

        size = max(shared, key=lambda size: shared[size][0])
        write_page(
            folder / File.REPORT,
            TEMPLATES / "contrasts.html",
            contrasts=[
                {
                    "link": f"{name}/{File.REPORT}",
                    "title": title(result.info),
                    "run": result.info,
                    "zoom": result.level(size),
                    "findings": finding_lines(result.info),
                }
                for name, result in results.items()
            ],
            resolution=format_bp(size),
            table=File.CONTRASTS.at(size),
            n_called=shared[size][0],
            shared=shared[size][1],
        )


def wide_table(results: dict[str, ResultFolder], size: int) -> pd.DataFrame:
    """The pixels that any contrast calls, with each contrast's test and the samples' counts."""
    calls = {name: result.calls(size) for name, result in results.items()}
    for name, own in calls.items():
        own.index = pd.Index(_keys(results[name], own, size))
    table = pd.concat(calls.values())
    table = table[~table.index.duplicated()].sort_index()
    wanted, columns = table.index.to_numpy(), {}
    for name, result in results.items():
        parts = result.table_chunks(resolution=size, among=wanted)
        tested = pd.concat(own[_TESTED].set_axis(_keys(result, own, size)) for own in parts)
        tested = tested.reindex(wanted)
        called = table.index.isin(calls[name].index)
        tested["change"] = changes(tested["log2fc"].to_numpy(), called, tested["pvalue"].notna())
        columns[name] = tested.add_suffix(f"_{name}")
    counts = table.filter(regex="^(raw|normalized)_")
    return pd.concat([table.iloc[:, :6], *columns.values(), counts], axis=1)


def _keys(result: ResultFolder, pixels: pd.DataFrame, size: int) -> np.ndarray:
    bins = result.bins(size)
    first = bins.offsets[pd.Index(bins.names).get_indexer(pixels["chrom1"])]
    bin1, bin2 = (first + pixels[start].to_numpy() // size for start in ("start1", "start2"))
    return bin1 * len(bins) + bin2
