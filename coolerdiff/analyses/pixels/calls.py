"""Writing the calls of one contrast at one resolution, and packing its tested pixels."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.patterns import Patterns
from coolerdiff.analyses.question import Question
from coolerdiff.engine.scratch import Key
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.cool.writer import Segment
from coolerdiff.io.text.tables import append_table
from coolerdiff.measure.pixels import RawPixels
from coolerdiff.normalization.copy_number import bin_runs
from coolerdiff.normalization.hot import HotPixels
from coolerdiff.normalization.model import MODEL
from coolerdiff.plan.shards import Shard
from coolerdiff.result.files import File
from coolerdiff.result.folder import STORED_ZERO, coordinates, pixel_table
from coolerdiff.result.tables import PIXELS, UNCHANGED
from coolerdiff.stats.courses import Courses, Moves
from coolerdiff.stats.fdr import Steps
from coolerdiff.stats.observations import Observations
from coolerdiff.stats.outcome import Outcome
from coolerdiff.stats.power import Planted
from coolerdiff.stats.ratios import rounded, split_signal
from coolerdiff.stats.rows import Rows

DISPERSION_COLUMNS = ["dist_bp", "mean_count", "cv", "n_pixels"]
_P_BARS = 20
# A smaller effect is a rounding error. A slope per second or per nanomole is tiny, but not this.
_ROUNDING = 1e-12
# A standard error needs three digits, and further ones would not compress.
_SE_BITS = 7


@dataclass(frozen=True)
class PixelTests(Rows):
    """Tests of pixels or tiles, with their ``mean`` normalized count."""

    outcome: Outcome
    mean: np.ndarray

    @classmethod
    def of(cls, outcome: Outcome, observed: Observations) -> Self:
        return cls(outcome.single(), observed.normalized_mean().astype(np.float32))


@dataclass(frozen=True)
class Scored(RawPixels):
    outcome: Outcome
    mean: np.ndarray
    neglog10_q: np.ndarray
    called: np.ndarray

    @classmethod
    def of(cls, pixels: RawPixels, tests: PixelTests, steps: Steps, fdr: float) -> Self:
        q = steps(tests.outcome.neglog10_p).astype(np.float32)
        called = 10.0 ** -q.astype(float) <= fdr
        return cls(pixels.bin1, pixels.bin2, pixels.counts, tests.outcome, tests.mean, q, called)

    def stored(self, dtypes: dict[str, type]) -> dict[str, np.ndarray]:
        """The columns of ``diff.mcool``."""
        own = self.outcome
        change = np.where(
            abs(own.effect) < _ROUNDING, np.copysign(STORED_ZERO, own.effect), own.effect
        )
        values = [change, self.mean, own.neglog10_p, self.neglog10_q, rounded(own.se, _SE_BITS)]
        values += [*own.by_level.T, *self.counts.T]
        columns: dict[str, np.ndarray] = {
            n: x.astype(dtypes[n], copy=False) for n, x in zip(dtypes, values, strict=True)
        }
        return {"bin1_id": self.bin1, "bin2_id": self.bin2, **columns}


PACKED = Key[bytes]("diff")
# For each of a shard's filled bins: the sums of its pixels' `_signals`, and last its calls.
BY_BIN = Key[np.ndarray]("by-bin")
# A shard's tested trans pixels, at the one resolution that has any.
TRANS_PIXELS = Key[Scored]("trans-pixels")


def diff_dtypes(question: Question) -> dict[str, type]:
    by_level = [f"log2fc_{own.stem}" for own in question.contrast.levels[1:]]
    scores: dict[str, type] = dict.fromkeys(
        ("count", "mean", "neglog10_p", "neglog10_q", "se", *by_level), np.float32
    )
    raw = (f"raw_{name}" for name in question.context.names)
    return scores | dict.fromkeys(raw, question.zoom.tally.raw_dtype)


def trans_pixels(shard: Shard, question: Question) -> Scored | None:
    scratch, key = question.context.scratch, TRANS_PIXELS.of(question.contrast, shard)
    return scratch.load(key) if scratch.path(key).exists() else None


def write_calls(
    scored: Callable[[Shard, Question], Iterable[Scored]],
    question: Question,
    removed: dict[str, int],
    selected: int | None = None,
    planted: Planted | None = None,
) -> dict[str, Any]:
    """Write the tables from each shard's ``scored`` pixels; return what ``run.json`` says.

    Filters ``removed`` some pixels. Of those that they ``selected``, the untested ones were hot.
    """
    context, contrast, zoom = question.context, question.contrast, question.zoom
    scratch, size, dtypes = context.scratch, zoom.resolution, diff_dtypes(question)
    levels = [(own.name, own.stem) for own in contrast.levels]
    each = (own for shard in zoom.shards for own in scored(shard, question))
    patterns = Patterns.of((own.outcome[own.called] for own in each), PIXELS, contrast)
    effects, n_changes = [], Counter[str]()
    histogram, runs = np.zeros(_P_BARS, np.int64), []
    by_diagonal = np.zeros(np.diff(zoom.bins.offsets).max())
    with (
        scratch.opened(PACKED.of(question)) as packed,
        scratch.opened(question.path(PIXELS.at(size))) as calls_file,
    ):
        segment = Segment(packed, 0, dtypes)
        for shard in zoom.shards:
            parts = [{name: np.zeros(0, np.int32) for name in ("bin1_id", "bin2_id", *dtypes)}]
            by_bin = no_sums(contrast, shard.filled[1] - shard.filled[0])
            trans, outcomes = trans_pixels(shard, question), [Outcome.untested(0, contrast)]
            for own in filter(None, scored(shard, question)):
                merged, trans = _with_trans(own, trans)
                segment.add_pixels(merged.stored(dtypes))
                parts.append(own[own.called].stored(dtypes))
                outcomes.append(own.outcome[own.called])
                add_to_bins(by_bin, own, shard.filled[0], contrast)
                bars = (10.0 ** -own.outcome.neglog10_p.astype(float) * _P_BARS).astype(np.int64)
                histogram += np.bincount(np.minimum(bars, _P_BARS - 1), minlength=_P_BARS)
                by_diagonal += np.bincount(own.bin2 - own.bin1, None, len(by_diagonal))
            if trans:
                segment.add_pixels(trans.stored(dtypes))
            calls = {n: np.concatenate([p[n] for p in parts[1:] or parts]) for n in parts[0]}
            model = scratch.load(MODEL.of(shard))
            table = pixel_table(calls, zoom.bins, model, context.names, levels)
            outcome, every = Outcome.join(outcomes), np.ones(len(table), bool)
            change = outcome.changes(contrast, every)
            n_changes.update(change.value_counts().to_dict())
            if patterns:
                table = table.assign(change=change, pattern=patterns.column(outcome, every))
            append_table(question.marked(table), calls_file, header=shard.first == 0)
            scratch.save(BY_BIN.of(contrast, shard), by_bin)
            effects.append(calls["count"])
            runs += bin_runs(model, contrast, zoom.bins)
        segment.close()

    decay, tally, tested = zoom.decay, zoom.tally, int(histogram.sum())
    question.save(decay.table(by_diagonal, context.names, size), File.MEAN_COUNTS.at(size))
    question.save(hot := _hot_table(question), File.HOT_PIXELS.at(size))
    removed = removed | {"hot": len(hot) + (selected or tested) - tested}
    outside = tally.cis_pixels - sum(removed.values()) - tested
    question.note_sizes(PIXELS, np.concatenate(effects), tested, planted, "gain")
    return {
        "tested": tested,
        **{word: n for word, n in n_changes.items() if word not in UNCHANGED},
        "hot_pixels": len(hot),
        "duplication": question.noise.duplication,
        "pixel_cv": (question.noise.ratio_variance / 2) ** 0.5,
        "pooled": question.noise.pooled,
        "p_histogram": histogram,
        "bin_runs": runs,
        "enough_reads_to": decay.reach(by_diagonal, context.settings.ignore_diags) * size,
        "excess_background": zoom.excess_background(contrast),
        "removed": {"trans": tally.trans_pixels, "outside_fitted_regions": outside, **removed},
    }


def _with_trans(cis: Scored, trans: Scored | None) -> tuple[Scored, Scored | None]:
    """In table order with the trans pixels of the rows before their last; and those that remain."""
    if not trans:
        return cis, None
    before = trans.bin1 < cis.bin1[-1]
    both = Scored.join([cis, trans[before]])
    return both[np.argsort(both.bin1, kind="stable")], trans[~before]


def no_sums(contrast: Contrast, n_bins: int) -> np.ndarray:
    return np.zeros((2 * (contrast.n_steps if contrast.can_turn else 1) + 1, n_bins))


def _signals(pixels: Scored, contrast: Contrast) -> Sequence[np.ndarray]:
    """The reference's and the test's. Moves between different levels do not add, so among levels
    it is each one's precision, which goes with its reads, and then that expected without a change.
    """
    if not contrast.can_turn:
        return split_signal(pixels.outcome.effect, pixels.mean)
    courses = pixels.outcome.courses()
    observed = courses.errors.T.astype(float) ** -2
    expected = observed / np.exp2(courses.values.T)
    return [*observed, *(expected * observed.sum(axis=0) / expected.sum(axis=0))]


def net_change(by_bin: np.ndarray) -> np.ndarray:
    """The effect of each bin's pixels together."""
    first, second = np.split(by_bin[:-1].T, 2, axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        if first.shape[1] == 1:
            return np.log2(second / first)[:, 0]
        courses = Courses(np.log2(first / second), first**-0.5)
        return Moves.shown(courses, courses.neglog10_p()).effect


def add_to_bins(by_bin: np.ndarray, pixels: Scored, first: int, contrast: Contrast) -> None:
    """Add each pixel's signals and call to both of its bins."""
    ends = np.column_stack([pixels.bin1, pixels.bin2]).astype(np.intp) - first
    for sums, signal in zip(by_bin, _signals(pixels, contrast), strict=False):
        np.add.at(sums, ends.ravel(), np.repeat(signal, 2))
    one, other = ends[pixels.called].T
    np.add.at(by_bin[-1], np.r_[one, other[one != other]], 1)


def _hot_table(question: Question) -> pd.DataFrame:
    """Six coordinates, the samples that have the pile as ``hot_in``, and each sample's reads."""
    names = np.array(question.context.names)
    hot = question.read(HotPixels) or HotPixels.none(len(names))
    raw = {f"raw_{name}": own for name, own in zip(names, hot.counts.T.astype(int), strict=True)}
    where = pd.Series([",".join(names[own]) for own in hot.hot], dtype=str)
    return pd.DataFrame({**coordinates(question.bins, hot.bin1, hot.bin2), "hot_in": where, **raw})
