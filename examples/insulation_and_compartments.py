"""Compare insulation and compartments between two conditions, on the normalized maps."""

import cooler
import cooltools
import matplotlib.pyplot as plt
import numpy as np

import coolerdiff

FINE, COARSE, WINDOW = 20_000, 100_000, 200_000

maps = coolerdiff.simulate(
    "maps", chromsizes="20Mb", resolution=FINE, replicates=1, plant="boundaries=4"
)
result = coolerdiff.compare(
    maps.reference, maps.test, "out", names=["wt", "ko"], resolutions=[FINE, COARSE]
)

# The normalized maps carry their own weights; do not balance them again.
insulation, compartments = {}, {}
for name, path in result.maps.items():
    table = cooltools.insulation(cooler.Cooler(f"{path}::resolutions/{FINE}"), [WINDOW])
    insulation[name] = table[f"log2_insulation_score_{WINDOW}"]
    _, vectors = cooltools.eigs_cis(cooler.Cooler(f"{path}::resolutions/{COARSE}"), n_eigs=1)
    compartments[name] = vectors["E1"]

# An eigenvector's sign is arbitrary. On a real genome, pass GC content as phasing_track instead.
compartments["ko"] *= np.sign(compartments["ko"].corr(compartments["wt"]))

figure, axes = plt.subplots(2, figsize=(10, 5), layout="constrained", sharex=True)
tracks = [("insulation", insulation, FINE), ("compartments", compartments, COARSE)]
for ax, (title, values, resolution) in zip(axes, tracks, strict=True):
    for name, track in values.items():
        ax.plot(track.index * resolution / 1e6, track, label=name, linewidth=1)
    ax.set_ylabel(title)
    print(f"Correlation of {title}: {values['ko'].corr(values['wt']):.2f}")
axes[0].legend()
axes[1].set_xlabel("chr1 (Mb)")
figure.savefig("tracks.png", dpi=150)

table["change"] = insulation["ko"] - insulation["wt"]
print("\nWhere insulation changed most (above 0, more contact crosses the bin in ko):")
whole = table[f"n_valid_pixels_{WINDOW}"] == table[f"n_valid_pixels_{WINDOW}"].max()
largest = table["change"][whole].abs().nlargest(5).index
print(table.loc[largest, ["chrom", "start", "end", "change"]].round(2).to_string(index=False))
