"""The cost of `coolerdiff convert` on .hic files, against hictkpy followed by `cooler zoomify`.

    python benchmarks/convert.py [SCALE]

It fails if the pixels differ, if convert takes more CPU time, or if it takes more than 1 GB.
SCALE multiplies the numbers of reads.
"""

import sys
import tempfile
from pathlib import Path

import cooler
import hictkpy
import numpy as np
import pandas as pd
from measure import COOLERDIFF, measure

MEMORY = 10**9
# Chromosome lengths, bin size and reads.
MAPS = {
    "dense": ([50_000_000] * 4, 10_000, 12_000_000),
    "human-sized": ([130_000_000] * 24, 1000, 300_000),
    "200 contigs": ([20_000_000] + [30_000] * 199, 10_000, 100_000),
}
PLAIN = """
import sys, cooler, hictkpy, pandas as pd
source, base, output, *levels = sys.argv[1:]
file = hictkpy.File(source, int(levels[0]))
bins = cooler.binnify(pd.Series(file.chromosomes()), file.resolution())
cooler.create_cooler(base, bins, file.fetch().to_df(), ordered=True)
cooler.zoomify_cooler(base, output, list(map(int, levels)), 10**7)
"""


def write_hic(path: Path, lengths: list[int], size: int, reads: int) -> None:
    """Distances follow a power law, and so some reads reach into other chromosomes."""
    rng, n_bins = np.random.default_rng(0), sum(lengths) // size
    first = rng.integers(n_bins, size=reads)
    second = first + np.exp(rng.uniform(0, np.log(n_bins / 10), reads)).astype(int)
    keys, counts = np.unique((first * n_bins + second)[second < n_bins], return_counts=True)
    sizes = {f"c{k}": length for k, length in enumerate(lengths)}
    writer = hictkpy.hic.FileWriter(str(path), sizes, size, compression_lvl=3)
    pixels = {"bin1_id": keys // n_bins, "bin2_id": keys % n_bins, "count": counts}
    writer.add_pixels(pd.DataFrame(pixels))
    writer.finalize()


def levels(path: Path) -> dict[int, tuple[int, int]]:
    stored = (cooler.Cooler(f"{path}::{group}") for group in cooler.fileops.list_coolers(str(path)))
    return {own.binsize: (own.info["nnz"], own.info["sum"]) for own in stored}


def main(scale: float) -> bool:
    passed = True
    for number, (name, (_, size, _)) in enumerate(MAPS.items()):
        with tempfile.TemporaryDirectory() as folder:
            hic, ours, plain = (Path(folder, file) for file in ("x.hic", "a.mcool", "b.mcool"))
            # In another process: a child's peak memory counts that of its parent.
            measure(sys.executable, __file__, "--write", hic, name, scale)
            if number == 0:
                measure(*COOLERDIFF, "convert", hic, "-o", ours)  # This compiles the kernels.
            cost = measure(*COOLERDIFF, "convert", hic, "-o", ours, "-f")
            made = levels(ours)
            base = Path(folder, "b.cool")
            other = measure(sys.executable, "-c", PLAIN, hic, base, plain, *sorted(made))
            print(
                f"{name}, {made[size][0]:,} pixels: {cost}; hictkpy and cooler: {other}", flush=True
            )
            passed &= made == levels(plain) and cost.cpu <= other.cpu and cost.memory <= MEMORY
    return passed


if __name__ == "__main__":
    if sys.argv[1:2] == ["--write"]:
        lengths, size, reads = MAPS[sys.argv[3]]
        write_hic(Path(sys.argv[2]), lengths, size, int(reads * float(sys.argv[4])))
    else:
        sys.exit(not main(float(sys.argv[1]) if sys.argv[1:] else 1))
