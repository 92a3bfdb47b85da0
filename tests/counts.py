"""Testing counts as a run does, with the noise learnt from those counts themselves."""

from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw


def compare_counts(pixels, contrast, min_lfc=0):
    return CountTest.fit(EvenDraw.of(pixels), contrast, Noise()).outcome(pixels, min_lfc)
