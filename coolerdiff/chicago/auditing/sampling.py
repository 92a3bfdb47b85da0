"""The disagreement of replicates that differ by the sampling of reads alone.

Each pair's reads are pooled, and dealt out again in proportion to its bait's depth in each
replicate. That keeps every real interaction and takes away every real difference. Each replicate's
own model then scores its new counts.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from coolerdiff.chicago.auditing.agreement import Agreement, Scored
from coolerdiff.chicago.auditing.survey import Survey
from coolerdiff.chicago.auditing.table import in_step
from coolerdiff.chicago.model.delaporte import log_tail
from coolerdiff.chicago.model.pairs import split_keys, union
from coolerdiff.chicago.settings import CUTOFF


def resampled_agreement(replicates: Sequence[Survey], rng: np.random.Generator) -> Agreement | None:
    """None if the dispersion or the weights of a replicate are unknown."""
    if any(survey.dispersion is None or survey.weights is None for survey in replicates):
        return None
    return Agreement.gather(_dealt(replicates, rng))


def _dealt(replicates: Sequence[Survey], rng: np.random.Generator) -> Iterator[list[Scored]]:
    scorers = [_Scorer(survey) for survey in replicates]
    for parts in in_step([s.source.table for s in replicates], "key", "span", "N", "score"):
        keys = union([rows["key"].to_numpy() for rows in parts])
        reads, span, best = np.zeros(len(keys), np.int64), np.zeros(len(keys)), np.zeros(len(keys))
        for rows in parts:
            at = keys.searchsorted(rows["key"].to_numpy())
            reads[at] += rows["N"].to_numpy()
            span[at], best[at] = rows["span"], np.fmax(best[at], rows["score"].to_numpy())
        # Most pairs have one read in all, which comes nowhere near a call.
        able = (reads > 1) | (best > CUTOFF / 2)
        keys, reads, span = keys[able], reads[able], span[able]
        depths = np.array([scorer.depth[split_keys(keys)[0]] for scorer in scorers]).T
        if len(keys):
            counts = rng.multinomial(reads, depths / depths.sum(axis=1, keepdims=True))
            yield [
                (keys[own > 0], scorer.score(keys[own > 0], span[own > 0], own[own > 0]))
                for scorer, own in zip(scorers, counts.T, strict=True)
            ]


class _Scorer:
    """A replicate's model, rebuilt from its table, for pairs that may not be in it."""

    def __init__(self, survey: Survey) -> None:
        self.survey = survey
        noise = survey.pools.pivot(index="tlb", columns="tblb", values="Tmean")
        self.noise = noise.fillna(noise.median()).to_numpy()
        baits, ends = survey.baits, survey.other_ends
        self.depth = _ById(baits["reads"], 0)
        self.bait_factor = _ById(baits["s_j"], 1)
        self.bait_pool = _ById(baits["tblb"].map(noise.columns.get_loc), 0)
        # An other end without reads has no trans pairs, and so belongs with the quietest.
        quietest = ends.sort_values(["isBait2bait", "trans_rows"]).iloc[0]
        self.other_factor = _ById(ends["s_i"], quietest["s_i"])
        pools = pd.Series(noise.index.get_indexer(ends["tlb"]), ends.index)
        self.other_pool = _ById(pools, noise.index.get_loc(quietest["tlb"]))

    def score(self, keys: np.ndarray, span: np.ndarray, counts: np.ndarray) -> np.ndarray:
        survey, (bait, other) = self.survey, split_keys(keys)
        assert survey.weights and survey.dispersion
        means = np.nan_to_num(
            self.bait_factor[bait] * self.other_factor[other] * survey.decay(span)
        )
        noise = np.nan_to_num(self.noise[self.other_pool[other], self.bait_pool[bait]])
        # A pool without trans reads would make any read there infinitely significant.
        noise[(means == 0) & (noise == 0)] = survey.totals["noise"] / survey.totals["rows"] or 1
        log_p = log_tail(counts.astype(np.int32), means, noise, survey.dispersion)
        return survey.weights.rescore(log_p, span)


class _ById:
    """Values by fragment ID, with a default."""

    def __init__(self, values: pd.Series, default: float) -> None:
        self.first = values.index[0] - 1
        self.values = np.full(values.index[-1] - self.first + 2, default, values.dtype)
        self.values[values.index - self.first] = values

    def __getitem__(self, ids: np.ndarray) -> np.ndarray:
        return self.values.take(ids - self.first, mode="clip")
