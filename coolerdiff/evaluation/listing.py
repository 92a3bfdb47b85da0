"""The tables that say what a realistic simulation holds, and an annotation to go with it.

The columns of ``truth/`` after the coordinates, with effects in log2:

loops.bedpe
    ``strength`` over the surroundings, its ``log2fc``, ``log2fc_contact``, ``in_changed_domain``
    and ``change``. Extrusion lists the convergent sites that stand out 1.5-fold on either side.
domains.tsv
    ``log2fc``, ``planted`` and ``change``.
boundaries.tsv
    ``delta`` of the insulation in a diamond of 10 bins at ``start``, ``planted`` and ``change``.
    Extrusion lists the dips of 0.2 on either side, with ``strength_reference``, ``strength_test``.
compartments.tsv
    ``score_reference`` and ``score_test`` (contacts with A over those with B), ``delta`` and
    ``change``.
decay.tsv
    ``log2fc`` of the share of cis reads at each ``dist``, with any bias by distance.
segments.tsv
    ``kind`` and ``copies`` of changes in copy number, visibility and far contacts.
rearrangements.bedpe
    The bins after the two breaks of a translocation, and the share of ``cells``.
sites.tsv
    Each site's ``kind``, ``direction`` and ``edit``. ``reference`` and ``test`` give the share of
    cohesins that it catches, or the bp that it loads for.
stripes.bedpe
    50 to 500 kb of each CTCF site's row: ``anchor``, ``direction``, ``edit``, the reference's
    ``strength`` over both flanks, ``log2fc`` and ``change``.
"""

import numpy as np
import pandas as pd

from coolerdiff.evaluation.changes import COPIES, Changes
from coolerdiff.evaluation.genome import Genome
from coolerdiff.evaluation.means import MeanMap
from coolerdiff.evaluation.realistic import distance_bias
from coolerdiff.evaluation.settings import Realistic
from coolerdiff.evaluation.truth import LEAST_EFFECT, Effects, as_bedpe, by_distance
from coolerdiff.io.bins import Bins

DIAMOND = 10  # Bins; the least that compare takes.
_BP_A_GENE = 150_000  # As in the human genome.


def structures(
    genome: Genome,
    changes: Changes,
    sides: tuple[MeanMap, MeanMap],
    effects: Effects,
    model: Realistic,
) -> dict[str, pd.DataFrame]:
    """Every structure, changed or not, under the name of its file."""
    bins, features = genome.bins, changes.features
    loops, domains, boundaries = (
        features[features["kind"] == kind] for kind in ("loop", "domain", "boundary")
    )
    home = domains.iloc[np.searchsorted(domains["top"], loops["top"], "right") - 1]
    inside = (home["planted"].to_numpy() != 0) & (home["right"].to_numpy() >= loops["right"])
    edge = boundaries["left"].to_numpy()
    chrom = bins.chrom_of(edge)
    diamonds = boundaries.assign(
        top=np.maximum(edge - DIAMOND, bins.offsets[chrom]),
        right=np.minimum(edge + DIAMOND, bins.offsets[chrom + 1]),
    )
    breaks = pd.DataFrame(np.reshape(changes.breakpoints, (-1, 2)), columns=["top", "left"])
    breaks = breaks.astype(int).eval("bottom = top + 1").eval("right = left + 1")
    segments = changes.segments
    return {
        "loops.bedpe": as_bedpe(bins, loops).assign(
            strength=loops["strength"].to_numpy(),
            log2fc=loops["planted"].to_numpy(),
            log2fc_contact=effects.of_boxes(loops),
            in_changed_domain=inside.to_numpy(),
            change=words(loops["planted"], "gained", "lost"),
        ),
        "domains.tsv": as_bed(bins, domains["top"], domains["bottom"]).assign(
            log2fc=(effect := effects.of_boxes(domains)),
            planted=domains["planted"].to_numpy() != 0,
            change=words(effect * (abs(effect) >= LEAST_EFFECT), "gained", "lost"),
        ),
        "boundaries.tsv": as_bed(bins, edge, edge + 1).assign(
            delta=(effect := effects.of_boxes(diamonds)),
            planted=boundaries["planted"].to_numpy() != 0,
            change=words(effect * (abs(effect) >= LEAST_EFFECT), "weaker", "stronger"),
        ),
        "compartments.tsv": _compartments(genome, changes, sides),
        "decay.tsv": _decay(sides, model),
        "segments.tsv": as_bed(bins, segments["top"], segments["bottom"]).assign(
            kind=segments["kind"], copies=[COPIES.get(kind, 2) for kind in segments["kind"]]
        ),
        "rearrangements.bedpe": as_bedpe(bins, breaks).assign(cells=model.amount("translocation")),
    }


def genes(genome: Genome, rng: np.random.Generator) -> pd.DataFrame:
    """A BED table. Genes are denser in A, and a third of the loops start at a promoter."""
    bins, weight = genome.bins, 1 + genome.compartment
    drawn = rng.choice(len(bins), bins.lengths.sum() // _BP_A_GENE + 1, p=weight / weight.sum())
    chrom, start, end = bins.locate(np.sort(np.concatenate([drawn, genome.loops["top"][::3]])))
    tss, forward = rng.integers(start, end), rng.random(len(chrom)) < 0.5
    length = rng.integers(5_000, 60_000, len(chrom))
    return pd.DataFrame(
        {
            "chrom": np.array(bins.names)[chrom],
            "start": np.where(forward, tss, (tss - length).clip(0)),
            "end": np.where(forward, np.minimum(tss + length, bins.lengths[chrom]), tss + 1),
            "name": [f"gene{k + 1}" for k in range(len(chrom))],
            "score": 0,
            "strand": np.where(forward, "+", "-"),
        }
    )


def gc_content(genome: Genome, rng: np.random.Generator) -> pd.DataFrame:
    """A bedGraph that follows the reference's compartments about as closely as real GC does."""
    every = np.arange(len(genome.bins))
    gc = 0.41 + 0.06 * genome.compartment + 0.025 * rng.standard_normal(len(every))
    return as_bed(genome.bins, every, every + 1).assign(gc=gc.round(3))


def as_bed(bins: Bins, first: np.ndarray, stop: np.ndarray) -> pd.DataFrame:
    chrom, start, _ = bins.locate(np.asarray(first))
    end = bins.locate(np.asarray(stop) - 1)[2]
    return pd.DataFrame({"chrom": np.array(bins.names)[chrom], "start": start, "end": end})


def words(effect: np.ndarray, up: str, down: str) -> np.ndarray:
    return np.select([effect > 0, effect < 0], [up, down], "none")


def _compartments(genome: Genome, changes: Changes, sides: tuple[MeanMap, MeanMap]) -> pd.DataFrame:
    """A score is log2 of a bin's contacts with A over those with B."""
    scores = []
    for value in (side.compartment for side in sides):
        typical = np.abs(value).mean()
        scores.append(np.log2((1 + value * typical) / (1 - value * typical)))
    every, moved = np.arange(len(genome.bins)), changes.compartment - genome.compartment
    switched = changes.compartment * genome.compartment < 0
    return as_bed(genome.bins, every, every + 1).assign(
        score_reference=scores[0],
        score_test=scores[1],
        delta=scores[1] - scores[0],
        change=np.where(
            switched, words(moved, "B_to_A", "A_to_B"), words(moved, "more_A", "more_B")
        ),
    )


def _decay(sides: tuple[MeanMap, MeanMap], model: Realistic) -> pd.DataFrame:
    """The change in each distance's share of the cis reads, with the sides' distance bias."""
    bins, shares = sides[0].bins, []
    every = np.arange(len(sides[0].decay))
    for k, side in enumerate(sides):
        diagonals, means = by_distance(side)
        pixels = (np.diff(bins.offsets)[:, None] - diagonals).clip(0).sum(axis=0)
        reads = np.array([own.mean() for own in means]) * pixels
        reads *= distance_bias(bins, model, k, np.zeros(2))[diagonals]
        shares.append(reads / np.interp(every, diagonals, reads)[2:].sum(initial=1e-300))
    return pd.DataFrame(
        {"dist": diagonals * bins.resolution, "log2fc": np.log2(shares[1] / shares[0])}
    )
