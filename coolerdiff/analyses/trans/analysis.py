"""Pairs of bins on different chromosomes, and whole pairs of chromosomes, are tested."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from coolerdiff.analyses.outcome import count_changes
from coolerdiff.analyses.pixels.calls import Scored
from coolerdiff.analyses.pixels.diff import TRANS_PIXELS, diff_dtypes
from coolerdiff.analyses.pixels.select import Selected
from coolerdiff.analyses.protocol import Analysis, marked, save_table
from coolerdiff.analyses.trans.contacts import TransPixels
from coolerdiff.analyses.trans.junctions import Junction
from coolerdiff.analyses.trans.scoring import TransFit, learn_noise, pair_table
from coolerdiff.block import Block
from coolerdiff.engine.jobs import Job
from coolerdiff.engine.scratch import Key
from coolerdiff.errors import Unsupported
from coolerdiff.experiment.contrasts import Contrast
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.tables import append_table
from coolerdiff.normalization.level import FittedLevel
from coolerdiff.normalization.region import MIN_BINS
from coolerdiff.plan import survey
from coolerdiff.plan.context import Context
from coolerdiff.plan.inputs import Inputs
from coolerdiff.plan.resolutions import sizes_on_offer
from coolerdiff.plan.spans import Span
from coolerdiff.report.section import Section
from coolerdiff.result.files import File
from coolerdiff.result.folder import ResultFolder, coordinates
from coolerdiff.result.record import Record, findings
from coolerdiff.result.wording import direction
from coolerdiff.stats.fdr import fdr_steps
from coolerdiff.units import format_bp

# With this many reads per sample, a twofold change stands out among thousands of pixels.
_READS = 100
# With fewer than this in the mean, next to no pixel could be tested.
_LEAST_READS = 1
# At most this share of the genome lies on chromosomes that have too few bins to be fitted.
_LEFT_OUT = 0.05

JUNCTIONS = Key[list[Junction]]("junctions")
_PAIRS = Key[pd.DataFrame | None]("chromosome-pairs")
_SCORES = Key[tuple[TransPixels, np.ndarray]]("trans-scores")


@dataclass(frozen=True)
class Trans(Analysis[TransPixels]):
    name = "trans"

    @classmethod
    def plan(cls, inputs: Inputs) -> Self | None:
        if not inputs.asks_for(cls.name):
            return None
        samples, genome = inputs.experiment.samples, inputs.genome
        if len(genome.chromsizes) < 2:
            raise Unsupported("the maps share only one chromosome")
        densities = [survey.trans_density(sample, genome) for sample in samples]
        if not min(densities):
            who = f"{samples[densities.index(0)].name} has" if max(densities) else "the maps have"
            raise Unsupported(f"{who} no contacts between chromosomes")
        density = np.mean(densities)
        if cls.name in (inputs.settings.at or {}):
            size = inputs.bin_size(cls.name, 0, 0)
            if density * size**2 < _LEAST_READS:
                raise Unsupported(f"the maps have too few trans reads at {format_bp(size)}")
            return cls([size])
        lengths = np.sort(list(genome.chromsizes.values()))
        short = lengths[np.searchsorted(np.cumsum(lengths), _LEFT_OUT * lengths.sum())]
        finest, *coarser = sizes_on_offer(inputs.resolutions, genome)
        sizes = [finest, *(size for size in coarser if MIN_BINS * size <= short)]
        return cls([next((size for size in sizes if density * size**2 >= _READS), sizes[-1])])

    def scan(self, block: Block, bins: Bins) -> Iterator[TransPixels]:
        yield TransPixels.of(block, bins)

    def prepare(self, level: FittedLevel, context: Context) -> list[list[Job]]:
        return [[level.job(_PAIRS.of(c), self._score, context, c) for c in context.contrasts]]

    def test(self, level: FittedLevel, context: Context, contrast: Contrast) -> dict[str, Any]:
        scratch, bins = context.scratch, level.bins
        if (pairs := scratch.load(_PAIRS.of(contrast, bins))) is None:
            raise Unsupported("fewer than two chromosomes could be normalized")
        save_table(pairs, File.CHROMOSOME_PAIRS, context, contrast)
        changes: Counter[str] = Counter()
        by_chromosome = np.zeros(len(bins.names), np.int64)
        with scratch.opened(context.output(contrast) / File.TRANS) as file:
            for span in level.spans:
                table = _table(
                    scratch.load(TRANS_PIXELS.of(contrast, span)), bins, context, contrast
                )
                append_table(marked(table, context, contrast), file, header=span.first == 0)
                by_chromosome += np.bincount(table["chrom1"].cat.codes, minlength=len(bins.names))
                changes.update(count_changes(table, "gained", "lost"))
        called = pairs[pairs["change"].isin(["gained", "lost"])]
        called = called.sort_values("log2fc", key=abs, ascending=False)
        strongest = called[["chrom1", "chrom2", "change"]][:1].to_dict("records")
        return {
            **changes,
            "by_chromosome": by_chromosome,
            "pairs": count_changes(pairs, "gained", "lost"),
            "strongest": strongest,
        }

    @classmethod
    def headers(cls, samples: list[str]) -> dict[File, list[str]]:
        test = ["log2fc", "pvalue", "qvalue", "change"]
        places = [name + end for end in "12" for name in ("chrom", "start", "end")]
        return {File.TRANS: [*places, *test], File.CHROMOSOME_PAIRS: ["chrom1", "chrom2", *test]}

    @classmethod
    def summary(cls, record: Record) -> list[str]:
        if not (found := findings(record, cls.name)):
            return []
        n, pairs = found["gained"] + found["lost"] + found["none"], found["pairs"]
        what = f"pairs of {format_bp(found['resolution'])} bins"
        if not n:
            text = "Trans: no pair of bins could be tested."
        elif n == found["none"]:
            text = f"Trans: none of {n:,} {what} changed."
        else:
            text = (
                f"Trans: of {n:,} {what}, {found['gained']:,} gained and {found['lost']:,} lost "
                f"contact {direction(record)}."
            )
        for best in found["strongest"]:
            changed = pairs["gained"] + pairs["lost"]
            text += (
                f" {changed:,} of {changed + pairs['none']:,} pairs of chromosomes changed, "
                f"most of all {best['chrom1']} with {best['chrom2']} ({best['change']})."
            )
        return [text]

    @classmethod
    def section(cls, result: ResultFolder) -> Section | None:
        from coolerdiff.analyses.trans.figures import section

        return section(result, cls.summary(result.info)) if result.findings(cls.name) else None

    def _load(self, span: Span, context: Context) -> TransPixels | None:
        parts = list(self.pieces(context, span))
        return TransPixels.join(parts) if parts else None

    def _score(
        self, level: FittedLevel, context: Context, contrast: Contrast
    ) -> pd.DataFrame | None:
        """Test everything, and leave the pixels where the writer of ``diff.mcool`` finds them."""
        context, bins = context.testing(level.resolution, contrast), level.bins
        scratch, settings = context.scratch, context.settings
        if len(np.unique(bins.chrom_of(np.array([r["bins"][0] for r in level.fitted], int)))) < 2:
            return None
        fit = TransFit.of(lambda span: self._load(span, context), level, context, contrast)
        scratch.save(JUNCTIONS.of(contrast), fit.junctions)
        none = np.zeros(0, np.int32)
        empty = TransPixels(none, none, np.zeros((0, len(context.names)), np.int32))

        def kept(least: float) -> Iterator[TransPixels]:
            for span in level.spans:
                pixels = fit.kept(self._load(span, context) or empty)
                yield pixels[pixels.counts.mean(axis=1) >= least]

        test = learn_noise(kept(settings.min_count), fit, context, contrast)
        keys = [_SCORES.of(contrast, span) for span in level.spans]
        for key, pixels in zip(keys, kept(settings.min_count), strict=True):
            scores = np.zeros((3 + len(contrast.levels[1:]), len(pixels)), np.float32)
            if test and pixels:
                observed = fit.margins.observe(pixels)
                scores[:] = test.outcome(observed, settings.min_lfc).rows(observed)
            scratch.save(key, (pixels, scores))
        steps = fdr_steps(lambda: (scratch.load(key)[1][2] for key in keys))
        for key, span in zip(keys, level.spans, strict=True):
            pixels, scores = scratch.load(key)
            selected = Selected(pixels.bin1, pixels.bin2, pixels.counts, Counter())
            scored = Scored.of(selected, scores, steps, settings.fdr)
            scratch.save(
                TRANS_PIXELS.of(contrast, span),
                scored.columns(diff_dtypes(level, context, contrast)),
            )
        return pair_table(kept(0), fit, context, contrast)


def _table(
    pixels: dict[str, np.ndarray], bins: Bins, context: Context, contrast: Contrast
) -> pd.DataFrame:
    p, q = (10.0 ** -pixels[name].astype(float) for name in ("neglog10_p", "neglog10_q"))
    called = q <= context.settings.fdr
    change = np.where(called, np.where(pixels["count"] > 0, 0, 1), 2)
    return pd.DataFrame(
        {
            **coordinates(bins, pixels["bin1_id"], pixels["bin2_id"]),
            "log2fc": pixels["count"],
            **{f"log2fc_{own.name}": pixels[f"log2fc_{own.stem}"] for own in contrast.levels[1:]},
            "pvalue": p,
            "qvalue": q,
            "change": pd.Categorical.from_codes(change, ["gained", "lost", "none"]),
        }
    )
