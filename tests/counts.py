"""Testing counts as a run does, with the noise learnt from those counts themselves."""

import numpy as np
import pandas as pd

from coolerdiff.experiment.study import read_study
from coolerdiff.stats.counts import CountTest
from coolerdiff.stats.noise import Noise
from coolerdiff.stats.observations import EvenDraw


def compare_counts(pixels, contrast, min_lfc=0):
    return CountTest.fit(EvenDraw.of(pixels), contrast, Noise()).outcome(pixels, min_lfc)


def contrast_of(columns, formula=None, term=None, contrasts=()):
    sheet = pd.DataFrame(columns).rename(index="s{}".format)
    sheet = sheet.assign(sample=sheet.index, path=sheet.index + ".cool")
    numeric = [name for name in columns if name == "day"]
    return read_study(sheet, formula, contrasts, term, numeric).contrasts[0]


def adjusted_rand_index(one, other):
    def pairs(counts):
        return np.sum(counts * (counts - 1) / 2)

    table = pd.crosstab(np.asarray(one), np.asarray(other)).to_numpy()
    rows, columns = pairs(table.sum(axis=1)), pairs(table.sum(axis=0))
    chance = rows * columns / pairs(len(one))
    return (pairs(table) - chance) / ((rows + columns) / 2 - chance)
