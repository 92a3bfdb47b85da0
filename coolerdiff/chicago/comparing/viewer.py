"""What ``coolerdiff view`` shows of a comparison: both sides' reads, and the changed peaks."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from coolerdiff.chicago.comparing.result import PROFILES, Comparison, changed_peaks
from coolerdiff.chicago.model.design import Fragments
from coolerdiff.chicago.model.pairs import pair_keys
from coolerdiff.chicago.pixels import (
    Contacts,
    map_bins,
    on_pixels,
    open_at_first,
    write_fragment_track,
    write_map,
    write_outlines,
)
from coolerdiff.higlass import listings
from coolerdiff.higlass.places import MAX_PLACES, places_of
from coolerdiff.higlass.scene import Scene
from coolerdiff.higlass.tracks import MAX_CALLS
from coolerdiff.higlass.viewconf import set_options
from coolerdiff.result.calls import SIGNS
from coolerdiff.result.files import File
from coolerdiff.result.record import ROLES, side_name
from coolerdiff.result.tables import PEAKS
from coolerdiff.result.wording import direction, title_in_order

_LAYOUT = Path(__file__).parents[1] / "templates" / "compare.json"


def write_viewer(result: Comparison, fragments: Fragments) -> None:
    bins, tracks, record = map_bins(fragments), result.path / File.TRACKS, result.info
    tracks.mkdir()
    files: dict[str, Path] = {role: tracks / f"{role}.mcool" for role in ROLES}
    files |= {change: tracks / f"{change}.bed2ddb" for change in PEAKS.words}
    files["baits"] = tracks / "changes_per_bait.bw"
    viewconf = json.loads(_LAYOUT.read_text("utf-8"))
    for role in ROLES:
        reads = _contacts(result.path / PROFILES, f"normalized_{record[role]['name']}", fragments)
        write_map(files[role], reads, fragments)
        set_options(viewconf, role, name=side_name(record[role]))

    baits = result.baits()
    peaks = result.changed(PEAKS).sort_values("pvalue", kind="stable")
    called = _on_pixels(peaks.assign(distance=peaks["distSign"]), fragments)
    for change in PEAKS.words:
        own = called[np.sign(called["log2fc"]) == SIGNS[change]].head(MAX_CALLS)
        write_outlines(files[change], own, -np.arange(len(own), dtype=float), bins)
    changes = np.full(len(fragments), np.nan)
    changes[fragments.baits] = changed_peaks(baits).where(baits["n_tested"] > 0)
    write_fragment_track(files["baits"], changes, fragments)

    places = places_of(listings.capture_peaks(peaks, record)[:MAX_PLACES], bins)
    open_at_first(viewconf, places, bins)
    n = result.info["peaks"]
    caption = (
        f"{n['gained']:,} peaks gained (red) and {n['lost']:,} lost (blue) {direction(record)}. "
        "The maps show normalized reads around the baits."
    )
    scene = Scene(
        title_in_order(record), caption, viewconf, files, bins.chromsizes, bins.resolution, places
    )
    scene.write(result.path)


def _on_pixels(peaks: pd.DataFrame, fragments: Fragments) -> pd.DataFrame:
    """From the pixel of each peak's first fragment to that of its last."""
    first, last = (
        fragments.find(peaks[f"{end}_otherEndID"].to_numpy()) for end in ("first", "last")
    )
    bins = map_bins(fragments)
    right = on_pixels(peaks.assign(start2=fragments.start[last] - 1), bins)["end2"]
    return on_pixels(peaks.assign(end2=fragments.end[first]), bins).assign(end2=right)


def _contacts(profiles: Path, column: str, fragments: Fragments) -> Iterator[Contacts]:
    """Each pair once, although the reads of two baits are listed under both."""
    baited = [np.zeros((3, 0))]
    with pq.ParquetFile(profiles) as file:
        for batch in file.iter_batches(1_000_000, columns=["baitID", "otherEndID", column]):
            bait, other = (fragments.find(batch[k].to_numpy()) for k in (0, 1))
            reads, twice = batch[2].to_numpy(), fragments.is_bait[other]
            once, twice = (reads > 0) & ~twice, (reads > 0) & twice
            yield bait[once], other[once], reads[once]
            baited.append(np.array([bait[twice], other[twice], reads[twice]]))
    rows = np.hstack(baited)
    low, high = np.sort(rows[:2].astype(np.int32), axis=0)
    first = np.unique(pair_keys(low, high), return_index=True)[1]
    yield low[first], high[first], rows[2, first]
