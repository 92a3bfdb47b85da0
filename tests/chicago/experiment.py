"""A small simulated capture experiment, with planted interactions."""

import numpy as np
import pandas as pd

SETTINGS = {
    "maxLBrownEst": 400_000,
    "tlb.minProxOEPerBin": 600,
    "tlb.minProxB2BPerBin": 30,
    "techNoise.minBaitsPerBin": 50,
}


class Experiment:
    """Counts are negative binomial around bait × distance, plus Poisson noise."""

    def __init__(
        self,
        seed=0,
        chromosomes=("chr2", "chr10", "chrX"),
        fragments=1000,
        baits=150,
        lengths=(200, 8000),
    ):
        rng = self.rng = np.random.default_rng(seed)
        end = np.cumsum(rng.integers(*lengths, (len(chromosomes), fragments)), axis=1)
        start = np.column_stack([np.ones(len(end), int), end[:, :-1] + 1])
        self.rmap = pd.DataFrame(
            {"chrom": np.repeat(chromosomes, fragments), "start": start.ravel(), "end": end.ravel()}
        )
        self.rmap["id"] = self.rmap.index + 101
        self.baits = np.sort(rng.choice(len(self.rmap), baits, replace=False))
        self.baitmap = self.rmap.iloc[self.baits].assign(name=[f"G{k},x" for k in range(baits)])
        self.middle = (start + end + 1).ravel() // 2
        self.chrom = np.repeat(np.arange(len(end)), fragments)
        self.distance = self.middle - self.middle[self.baits, None]
        self.cis = self.chrom == self.chrom[self.baits, None]
        self.strength = rng.lognormal(0, 0.25, (baits, 1))
        self.means = self.cis * self.strength * decay(self.distance)
        chance = np.where(self.cis, 0.02 / (1 + (np.abs(self.distance) / 2e5) ** 2.5), 1e-4)
        self.planted = rng.random(self.means.shape) < chance
        self.noise = 0.01 * self.strength * rng.lognormal(0, 0.4, len(self.rmap))

    def translocate(self, first, second):
        """Join the left of one chromosome to the right of another, at two fragments."""
        index = np.arange(len(self.rmap))
        sides = [
            np.where(
                side & (self.chrom == self.chrom[at]), abs(self.middle - self.middle[at]), np.inf
            )
            for at, side in ((first, index <= first), (second, index >= second))
        ]
        for near, far in (sides, sides[::-1]):
            self.means += 0.5 * self.strength * decay(near[self.baits, None] + far)

    def counts(self, depth=1.0):
        """Baits by fragments; a pair of baits has one count."""
        means = self.means * self.rng.gamma(8, 1 / 8, self.means.shape) + self.noise
        counts = self.rng.poisson(depth * (means + self.planted * (5 * self.means + 10)))
        upper = np.triu(counts[:, self.baits], 1)
        counts[:, self.baits] = upper + upper.T
        return counts

    def chinput(self, counts):
        bait, other = np.nonzero(counts)
        distance = np.where(self.cis[bait, other], self.distance[bait, other].astype(str), "NA")
        ids, lengths = (
            self.rmap["id"].to_numpy(),
            (self.rmap["end"] - self.rmap["start"]).to_numpy(),
        )
        columns = [ids[self.baits[bait]], ids[other], counts[bait, other], lengths[other], distance]
        names = ["baitID", "otherEndID", "N", "otherEndLen", "distSign"]
        return pd.DataFrame(dict(zip(names, columns, strict=True)))

    def write(self, folder, replicates=2):
        """Returns the arguments of ``chicago call``, but for its output."""
        (folder / "design").mkdir(parents=True)
        for name, table in (("rmap", self.rmap), ("baitmap", self.baitmap)):
            table.to_csv(folder / "design" / f"x.{name}", sep="\t", header=False, index=False)
        (folder / "settings").write_text("".join(f"{k}\t{v}\n" for k, v in SETTINGS.items()))
        paths = [folder / f"rep{k + 1}.chinput" for k in range(replicates)]
        for path in paths:
            self.chinput(self.counts()).to_csv(path, sep="\t", index=False)
        return [*paths, "--design", folder / "design", "--settings", folder / "settings"]


def decay(distance):
    return 3e5 / np.maximum(np.abs(distance), 5000)
