"""Call loops with cooltools, test which of them changed, and pile those up."""

import warnings

import cooler
import cooltools
import matplotlib.pyplot as plt
import numpy as np

import coolerdiff

warnings.filterwarnings("ignore", module="cooltools")  # It warns a lot about its use of pandas.

RESOLUTION, FLANK = 10_000, 100_000

maps = coolerdiff.simulate(
    "maps", chromsizes="10Mb", resolution=RESOLUTION, reads=5e6, replicates=1, plant="loops"
)
raw = [f"{path}::resolutions/{RESOLUTION}" for path in (*maps.reference, *maps.test)]

# dots needs raw counts. Merging the maps first keeps the list of loops from favouring either one.
cooler.merge_coolers("merged.cool", raw, mergebuf=10_000_000)
merged = cooler.Cooler("merged.cool")
cooler.balance_cooler(merged, cis_only=True, store=True)
dots = cooltools.dots(merged, cooltools.expected_cis(merged), max_loci_separation=1_500_000)

# On the command line, this is --features dots.bedpe.
result = coolerdiff.compare(*raw, "out", names=["wt", "ko"], resolutions=RESOLUTION, features=dots)
loops = result.features()
print(loops["change"].value_counts().to_string())

normalized = {
    name: cooler.Cooler(f"{path}::resolutions/{RESOLUTION}") for name, path in result.maps.items()
}
expected = {name: cooltools.expected_cis(clr) for name, clr in normalized.items()}

figure, rows = plt.subplots(2, 3, figsize=(9.5, 6), layout="compressed", sharex=True, sharey=True)
for change, axes in zip(("gained", "lost"), rows, strict=True):
    chosen = loops[loops["change"] == change]
    panels = {}
    for name, clr in normalized.items():
        stack = cooltools.pileup(clr, chosen, expected_df=expected[name], flank=FLANK)
        panels[f"{name} / expected"] = np.log2(np.nanmean(stack, axis=0))
    reference, test = panels.values()
    panels["ko / wt"] = test - reference
    centre = FLANK // RESOLUTION
    print(f"log2 fold change amid the {change} loops: {(test - reference)[centre, centre]:+.2f}")

    edge = (FLANK + RESOLUTION / 2) / 1000
    for ax, (title, values) in zip(axes, panels.items(), strict=True):
        image = ax.imshow(values, cmap="RdBu_r", vmin=-3, vmax=3, extent=(-edge, edge, edge, -edge))
        ax.set_title(title)
    axes[0].set_ylabel(f"{len(chosen)} {change} loops")
figure.supxlabel("kb from the loop")
figure.colorbar(image, ax=rows, label="log2 ratio", shrink=0.6)
figure.savefig("pileups.png", dpi=150)
