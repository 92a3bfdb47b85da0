"""What ``coolerdiff view`` shows of a run: reads in fixed bins, calls, and the baits."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from coolerdiff.chicago.formats.exports import bedpe
from coolerdiff.chicago.model.design import Design
from coolerdiff.chicago.model.pairs import Pairs
from coolerdiff.chicago.model.sample import FittedSample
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

_LAYOUT = Path(__file__).with_name("templates") / "viewconf.json"


def write_viewer(folder: Path, sample: FittedSample, calls: pd.DataFrame, title: str) -> None:
    fragments, tracks = sample.design.fragments, folder / "tracks"
    bins = map_bins(fragments)
    tracks.mkdir()
    files = {
        "reads": folder / "reads.mcool",
        "calls": tracks / "calls.bed2ddb",
        "baits": tracks / "bait_factors.bw",
        "ends": tracks / "calls_per_fragment.bw",
    }
    replicates = sample.replicates or [sample]
    reads = (part for one in replicates for part in _undirected(one.blocks, sample.design))
    write_map(files["reads"], reads, fragments)

    strongest = bedpe(calls, fragments).nlargest(MAX_CALLS, "score")
    places = places_of(listings.best_of_baits(strongest)[:MAX_PLACES], bins)
    middles = [(strongest[f"start{side}"] + strongest[f"end{side}"]) / 2 for side in "12"]
    strongest = on_pixels(strongest.assign(distance=middles[1] - middles[0]), bins)
    write_outlines(files["calls"], strongest, strongest["score"].to_numpy(), bins)
    factors = np.full(len(fragments), np.nan)
    factors[fragments.baits] = sample.background.bait_factors
    ends = np.bincount(calls["other"], minlength=len(fragments))
    write_fragment_track(files["baits"], factors, fragments)
    write_fragment_track(files["ends"], np.where(ends > 0, ends, np.nan), fragments)

    viewconf = json.loads(_LAYOUT.read_text("utf-8"))
    open_at_first(viewconf, places, bins)
    caption = f"{len(calls):,} calls, outlined on the reads of all replicates."
    if len(strongest) == MAX_CALLS:
        caption += f" Only the strongest {MAX_CALLS:,} are shown."
    Scene(title, caption, viewconf, files, bins.chromsizes, bins.resolution, places).write(folder)


def _undirected(blocks: Sequence[Pairs], design: Design) -> Iterator[Contacts]:
    """Each pair once. The reads of two baits are listed under both, unless a filter took one."""
    baits, retained = design.fragments.baits.astype(np.int32), np.zeros(len(design.fragments), bool)
    for pairs in blocks:
        retained[baits[pairs.bait]] = True
    for pairs in blocks:
        bait = baits[pairs.bait]
        first = (bait < pairs.other) | ~retained[pairs.other] | ~design.fits_length[bait]
        yield bait[first], pairs.other[first], pairs.count[first]
