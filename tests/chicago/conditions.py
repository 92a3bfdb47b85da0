"""Simulated capture Hi-C of several conditions, with planted peaks of which some change."""

import numpy as np
import pandas as pd
from chicago.experiment import Experiment

from coolerdiff import chicago

# The heights of a peak's fragments, relative to its summit.
SHAPES = {
    "single": lambda rng: np.ones(1),
    "plateau": lambda rng: np.ones(rng.integers(1, 6)),
    "bell": lambda rng: np.exp(-0.5 * np.linspace(-2.2, 2.2, 2 * rng.integers(2, 6) + 1) ** 2),
    "broad": lambda rng: np.full(rng.integers(8, 17), 0.4),
}


class Conditions(Experiment):
    """Libraries differ as real ones do, and in more ways than the model has.

    Each has its own depth, decay, random ligations and capture of each bait. Each pair and each
    whole peak varies between them. A pair of baits is caught by either end.
    """

    def __init__(self, seed=0, shape="plateau", baits=100, fragments=1500, changed=0.2, **more):
        super().__init__(seed, ["chr2", "chr10"], fragments, baits, **more)
        rng, n = self.rng, len(self.rmap)
        self.span = np.where(self.cis, np.maximum(np.abs(self.distance), 5000), np.inf)
        self.level = 8e5 / self.span * rng.gamma(10, 1 / 10, self.span.shape)
        self.visibility = rng.lognormal(0, 0.25, n)
        self.excess, self.peak = np.zeros(self.span.shape), np.full(self.span.shape, -1)
        rows = []
        for bait, own in enumerate(self.baits):
            for _ in range(5):
                heights = SHAPES[shape](rng)
                steps = int(rng.choice([-1, 1]) * np.exp(rng.uniform(np.log(20), np.log(300))))
                trans = rng.random() < 0.05
                first = (own + fragments) % n + steps if trans else own + steps
                ends = np.arange(first, first + len(heights))
                if first < 0 or ends[-1] >= n or (self.cis[bait, ends] == trans).any():
                    continue
                if (self.peak[bait, max(first - 3, 0) : ends[-1] + 4] >= 0).any():
                    continue
                inside = np.flatnonzero(np.isin(self.baits, ends))
                if (self.peak[inside, max(own - 3, 0) : own + 4] >= 0).any():
                    continue
                excess = heights * rng.lognormal(0, 0.3) * (3.2e6 / self.span[bait, ends] + 10)
                self.excess[bait, ends], self.peak[bait, ends] = excess, len(rows)
                self.excess[inside, own] = self.excess[bait, self.baits[inside]]
                self.peak[inside, own] = len(rows)
                sign = rng.choice([-1, 1]) * (rng.random() < changed)
                rows.append([own + 101, first + 101, ends[-1] + 101, sign * np.log2(3), trans])
        columns = ["baitID", "firstOtherEndID", "lastOtherEndID", "log2fc", "trans"]
        self.truth = pd.DataFrame(rows, columns=columns)

    def sample(self, dose, depth=1, capture=1, slope=0, noise=1, copies=1, peaks=1):
        """Counts at a ``dose`` from 0 (reference) to 1 (test).

        ``capture`` multiplies by bait, ``copies`` by fragment and ``peaks`` by peak.
        """
        rng, log2fc = self.rng, self.truth["log2fc"].to_numpy()
        fold = (
            2 ** (log2fc * (float(dose) - (log2fc < 0)))
            * rng.lognormal(0, 0.07, len(log2fc))
            * peaks
        )
        contacts = self.level + self.excess * np.append(fold, 0)[self.peak]
        contacts *= (np.minimum(self.span, 1e9) / 1e5) ** (self.cis * (slope + rng.normal(0, 0.04)))
        contacts *= rng.gamma(100, 1 / 100, contacts.shape)
        caught = self.strength[:, 0] * capture * rng.lognormal(0, 0.25, len(self.baits))
        efficiency = np.repeat(caught[:, None], len(self.rmap), axis=1)
        efficiency[:, self.baits] += caught
        means = (contacts + 0.05 * noise * rng.lognormal(0, 0.2)) * self.visibility * copies
        counts = rng.poisson(depth * rng.lognormal(0, 0.2) * efficiency * means)
        upper = np.triu(counts[:, self.baits], 1)
        counts[:, self.baits] = upper + upper.T
        return counts

    def save(self, folder, **samples):
        """Write the design and each sample's chinput, and return the paths of those."""
        if not (folder / "design").exists():
            self.write(folder, replicates=0)
        for name, counts in samples.items():
            self.chinput(counts).to_csv(folder / f"{name}.chinput", sep="\t", index=False)
        return [folder / f"{name}.chinput" for name in samples]


def score(peaks, truth):
    """The share of changed peaks that a call of the right sign overlaps, and of calls that do not.

    A peak between two baits may be listed under either.
    """
    called = peaks[peaks["change"].isin(["gained", "lost"])]
    bait, first, last, log2fc = (
        called[[name]].to_numpy()
        for name in ("baitID", "first_otherEndID", "last_otherEndID", "log2fc")
    )
    own, low, high, planted = truth[truth["log2fc"] != 0].iloc[:, :4].to_numpy().T
    same = (bait == own) & (first <= high) & (last >= low)
    mirrored = (first <= own) & (own <= last) & (low <= bait) & (bait <= high)
    hits = (same | mirrored) & (log2fc * planted > 0)
    return hits.any(axis=0).mean(), np.sum(~hits.any(axis=1)) / max(len(called), 1)


def called(result):
    return result.interactions().query("change in ('gained', 'lost')")


def compared(world, folder, reference, test, **options):
    counts = {f"s{k}": own for k, own in enumerate([*reference, *test])}
    paths = world.save(folder, **counts)
    sides = paths[: len(reference)], paths[len(reference) :]
    return chicago.compare(*sides, folder / "design", report=False, **options)
