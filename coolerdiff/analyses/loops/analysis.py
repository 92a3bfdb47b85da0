"""Testing each loop's enrichment over its surroundings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.boxes import Boxes, Reads
from coolerdiff.analyses.expected import balanced_band
from coolerdiff.analyses.loops.find import Shape, find_loops
from coolerdiff.analyses.loops.measure import PILEUP_MOVES, Measured, measure_loops
from coolerdiff.analyses.loops.strips import strips
from coolerdiff.analyses.outcome import Outcome, compare_scores, count_changes, side_means
from coolerdiff.analyses.peaks import Peaks
from coolerdiff.analyses.protocol import Analysis, save_table
from coolerdiff.analyses.surroundings import confirm
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.text.intervals import BEDPE
from coolerdiff.io.text.tables import for_browsers
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import FittedRegion
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.report.section import Chart, Hits, Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder, coordinates
from coolerdiff.result.record import Record, findings
from coolerdiff.result.wording import direction
from coolerdiff.units import format_bp

# Loops of animals are about 20 kb wide: finer bins only spread their reads, and coarser ones hide
# them. Those of small genomes are smaller in proportion.
_SMALLEST_BIN, _LARGEST_BIN, _BINS_PER_CHROMOSOME = 5000, 25_000, 2000
# With these reads in a pooled pixel ten diagonals out, a twofold loop shows three times as far.
_POOLED_DEPTH = 10
# The search ends at this distance, but spans no fewer and no more diagonals than these.
_REACH_BP, _REACH_BINS = 3_000_000, (200, 1000)
# In log2 per sample, where there are no replicates.
_ASSUMED_SD = 0.15
_PILEUP_COLUMNS = ["change", "n_loops", "offset1", "offset2", "oe_reference", "oe_test"]


@dataclass(frozen=True)
class Loops(Analysis[Measured]):
    name = "loops"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if not inputs.asks_for(cls.name):
            return None
        longest = max(inputs.genome.chromsizes.values())
        smallest = min(_SMALLEST_BIN, longest // _BINS_PER_CHROMOSOME)
        size = inputs.bin_size(cls.name, smallest, _POOLED_DEPTH / len(inputs.experiment.samples))
        if size > _LARGEST_BIN and cls.name not in (inputs.settings.at or {}):
            limit = format_bp(_LARGEST_BIN)
            if inputs.resolutions[0] > _LARGEST_BIN:
                raise Unsupported(f"it needs bins of {limit} or less")
            raise Unsupported(f"the maps have too few reads for bins of {limit} or less")
        return cls([size])

    def collect(self, region: FittedRegion, context: Context) -> Iterator[Measured]:
        shape, size = Shape.at(region.bins.resolution), region.bins.resolution
        reach = int(np.clip(_REACH_BP // size, *_REACH_BINS))
        band = balanced_band(region, context, min(reach, len(region)))
        if band[1] - band[0] <= 2 * shape.outer:
            return
        found = find_loops(strips(region, band, shape.outer, context.duplication), shape)
        yield measure_loops(*found, region, shape, band, context.groups)

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        pieces = partial(self.pieces, context, *level.spans)
        if not (parts := [replace(part, snippets=np.zeros(0)) for part in pieces()]):
            raise Unsupported("no region has room for a loop and its surroundings")
        table = _loop_table(parts, level, context, contrast)
        save_table(table, File.LOOPS, context, contrast)
        changed = table[table["change"].isin(["gained", "lost"])]
        save_table(for_browsers(changed), File.LOOP_TRACK, context, contrast)
        sides = [context.groups.index(side) for side in contrast.sides]
        snippets = (part.snippets[..., sides] for part in pieces())
        pileups = _pileups(snippets, table["change"].to_numpy(), level.resolution)
        save_table(pileups, File.PILEUPS, context, contrast)
        found = {"resolution": level.resolution, "found": len(table)}
        return found | count_changes(table, "gained", "lost")

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        columns = [*BEDPE, "enrichment_reference", "enrichment_test", "log2fc", "log2fc_contact"]
        columns += ["width", *(f"raw_{name}" for name in samples), "pvalue", "qvalue", "change"]
        track = list(for_browsers(pd.DataFrame(columns=columns)))
        return {File.LOOPS: columns, File.LOOP_TRACK: track, File.PILEUPS: _PILEUP_COLUMNS}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (n := findings(record, cls.name)):
            return []
        size = format_bp(n["resolution"])
        if not n["found"]:
            return [f"No loops were found at {size}."]
        return [
            f"Loops: of {n['found']:,} found at {size}, {n['gained']:,} gained and {n['lost']:,} "
            f"lost strength {direction(record)}."
        ]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        if not (n := result.findings(cls.name)) or not n["found"]:
            return None
        from coolerdiff.analyses.loops import figures

        text = (
            "Loops are found on the pooled maps. A loop's strength is its enrichment over its "
            "surroundings, so one that only follows the domain around it is not called."
        )
        charts = [
            Chart(
                "Enrichment of each loop",
                partial(figures.loops, result),
                "Each dot is a loop. Those above the line are stronger on the test side.",
            ),
            Chart(
                "Pileups of the gained, lost and unchanged loops",
                partial(figures.pileup, result),
                "The mean observed over expected around the loops of each kind, and its change.",
            ),
        ]
        table = result.load(File.LOOPS)
        hits = Hits.changed("The loops that changed most", table, "log2fc", File.LOOPS)
        return Section(cls.name, "Loops", [*cls.summary(result.info), text], charts, [hits])


def _loop_table(
    parts: list[Measured], level: FittedLevel, context: Context, contrast: Contrast
) -> pd.DataFrame:
    loops = {name: np.concatenate([part.loops[name] for part in parts]) for name in parts[0].loops}
    centre, ring = Reads.join([p.centre for p in parts]), Reads.join([p.ring for p in parts])
    enough = centre.observed.mean(axis=1, keepdims=True) >= context.settings.min_count
    contact = np.where(enough, centre.log2_ratio(), np.nan)
    variance = centre.variance() + np.concatenate([part.factor_variance for part in parts])

    def against(around: Reads, shift: np.ndarray | float = 0) -> Outcome:
        scores = contact - shift - around.log2_ratio()
        return compare_scores(scores, variance + around.variance(), _ASSUMED_SD, contrast, context)

    # At the edge of a domain that changed, the ring is part inside and part outside. The loop then
    # follows one of the two quadrants.
    quadrants = (Reads.join([part.quadrants[k] for part in parts]) for k in range(2))
    others = list(map(against, quadrants))
    bin1, bin2, flank = (loops[name] for name in ("bin1", "bin2", "flank"))
    pairs, shift = Peaks.of(level.model(context.scratch)).additive(Boxes.around(bin1, bin2, flank))
    if len(pairs):
        if_added = np.zeros(contact.shape)
        if_added[pairs] = shift / np.log(2)
        others.append(against(ring, if_added))
    outcome = confirm(against(ring), others)

    reference, test = side_means(centre.log2_ratio() - ring.log2_ratio(), contrast)
    return pd.DataFrame(
        {
            **coordinates(level.bins, bin1, bin2),
            "enrichment_reference": loops["enrichment"] * np.exp2(reference),
            "enrichment_test": loops["enrichment"] * np.exp2(test),
            "log2fc": outcome.effect,
            "log2fc_contact": compare_scores(
                contact, variance, _ASSUMED_SD, contrast, context
            ).effect,
            "width": (2 * flank + 1) * level.resolution,
            **{f"raw_{name}": centre.observed[:, k] for k, name in enumerate(context.names)},
            **outcome.columns(context.settings.fdr),
        }
    )


def _pileups(snippets: Iterable[np.ndarray], change: np.ndarray, size: int) -> pd.DataFrame:
    """For each kind of loop and each cell, both sides' mean observed over expected."""
    kinds = np.array(["gained", "lost", "none"])
    member, done = change == kinds[:, None], 0
    sums, valid = np.zeros((2, len(kinds), PILEUP_MOVES.shape[1], 2))
    for part in snippets:
        for k, own in enumerate(member[:, done : done + len(part)]):
            sums[k] += np.nansum(part[own], axis=0, dtype=float)
            valid[k] += np.isfinite(part[own]).sum(axis=0)
        done += len(part)
    means = (sums / np.where(valid, valid, np.nan)).reshape(-1, 2)
    labels = (np.repeat(values, PILEUP_MOVES.shape[1]) for values in (kinds, member.sum(axis=1)))
    columns = *labels, *np.tile(PILEUP_MOVES * size, len(kinds)), *means.T
    return pd.DataFrame(dict(zip(_PILEUP_COLUMNS, columns, strict=True)))
