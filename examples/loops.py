"""Find the loops that changed, pile them up, and look at the strongest gain."""

import matplotlib.pyplot as plt

import coolerdiff
from coolerdiff import plot

FLANK = 200_000

maps = coolerdiff.simulate("maps", chromsizes="20Mb", resolution="10kb", reads=5e6, loops=30)
result = coolerdiff.compare(maps.reference, maps.test, "out", resolutions="10kb")

loops = result.loops()
for change in ("gained", "lost"):
    own = loops[loops["change"] == change]
    print(
        f"Median log2 fold change of the {len(own)} {change} loops: {own['log2fc'].median():+.2f}"
    )

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(15, 4.2), layout="constrained")
plot.loops(result, left)
plot.pileup(result, middle)
best = loops[loops["change"] == "gained"].nsmallest(1, "pvalue").iloc[0]
rows, columns = (
    f"{best.chrom1}:{max(start - FLANK, 0)}-{start + FLANK}" for start in (best.start1, best.start2)
)
plot.map(result, right, region=rows, region2=columns)
figure.savefig("pileups.png", dpi=150)
