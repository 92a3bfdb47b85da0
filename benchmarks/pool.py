"""The cost of `coolerdiff pool`, against one `cooler merge` for each group.

    python benchmarks/pool.py [--cells 10000] [--resolution 1000000] [--reads 20000] [--files]

The cells are simulated on a genome of human size, in 20 groups. `cooler merge` is timed on a tenth
of the cells, as 2 whole groups, and its time is multiplied by 10. The script fails if the pixels of
those groups differ, if a read is lost, if pool is not 5 times as fast, or if it takes over 1 GB.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import cooler
import h5py
import numpy as np
import pandas as pd
from measure import COOLERDIFF, measure

MEMORY, SPEEDUP = 10**9, 5
GROUPS, PEER_GROUPS = 20, 2
# cooler needs 50 ms to write a cell, so the others are copies of this many. Neither program caches.
DISTINCT = 101
CHROMSIZES = pd.Series({f"chr{k + 1}": (220 - 8 * k) * 10**6 for k in range(24)})


def simulate(rng: np.random.Generator, n_bins: int, reads: int) -> pd.DataFrame:
    """Depths are log-normal, and distances follow a power law."""
    reads = int(reads * rng.lognormal(-0.125, 0.5))
    first = rng.integers(n_bins, size=reads)
    second = first + np.exp(rng.uniform(-3, np.log(n_bins / 10), reads)).astype(int)
    keys, counts = np.unique((first * n_bins + second)[second < n_bins], return_counts=True)
    return pd.DataFrame({"bin1_id": keys // n_bins, "bin2_id": keys % n_bins, "count": counts})


def write_cells(folder: Path, options: argparse.Namespace) -> None:
    rng, bins = np.random.default_rng(0), cooler.binnify(CHROMSIZES, options.resolution)
    names = [f"c{k}" for k in range(options.cells)]
    drawn = {name: simulate(rng, len(bins), options.reads) for name in names[:DISTINCT]}
    copies = {name: names[k % DISTINCT] for k, name in enumerate(names) if k >= DISTINCT}
    if options.files:
        paths = [f"{folder}/{name}.cool" for name in names]
        for name, pixels in drawn.items():
            cooler.create_cooler(f"{folder}/{name}.cool", bins, pixels, ordered=True)
        for name, original in copies.items():
            shutil.copyfile(folder / f"{original}.cool", folder / f"{name}.cool")
    else:
        paths = [f"{folder}/cells.scool::/cells/{name}" for name in names]
        cooler.create_scool(str(folder / "cells.scool"), bins, drawn, ordered=True)
        with h5py.File(folder / "cells.scool", "r+") as file:
            for name, original in copies.items():
                cell, model = file["cells"].create_group(name), file["cells"][original]
                cell.attrs.update(model.attrs)
                for own in ("pixels", "indexes"):
                    model.copy(own, cell)
                for shared in ("chroms", "bins/chrom", "bins/start", "bins/end"):
                    cell[shared] = file[shared]
    totals = {name: pixels["count"].sum() for name, pixels in drawn.items()}
    table = {
        "cell": names,
        "path": paths,
        "group": [f"g{k % GROUPS}" for k in range(len(names))],
        "reads": [totals[copies.get(name, name)] for name in names],
    }
    pd.DataFrame(table).to_csv(folder / "cells.tsv", sep="\t", index=False)


def main(folder: Path, options: argparse.Namespace) -> bool:
    # In another process: a child's peak memory counts that of its parent.
    measure(sys.executable, __file__, *sys.argv[1:], "--write", folder)
    table = pd.read_table(folder / "cells.tsv")
    table.head(GROUPS).to_csv(folder / "few.tsv", sep="\t", index=False)
    run = (*COOLERDIFF, "pool", "--by", "group", "-o", folder / "pools", "-f")
    measure(*run, folder / "few.tsv")  # This compiles the kernels.
    scool = () if options.files else (folder / "cells.scool", "--cells")
    cost = measure(*run, *scool, folder / "cells.tsv")
    print(f"pool, {len(table):,} cells with {table['reads'].sum():,} reads: {cost}", flush=True)

    groups = [f"g{k}" for k in range(PEER_GROUPS)]
    merge = (sys.executable, "-m", "cooler", "merge")
    peers = [
        measure(*merge, folder / f"{group}.cool", *table["path"][table["group"] == group])
        for group in groups
    ]
    cpu, n_merged = sum(peer.cpu for peer in peers), table["group"].isin(groups).sum()
    whole = cpu * GROUPS / PEER_GROUPS
    print(
        f"cooler merge, {n_merged:,} cells: {cpu:.1f} CPU s, "
        f"{max(peer.memory for peer in peers) / 1e9:.2f} GB; so about {whole:.0f} CPU s for all, "
        f"which is {whole / cost.cpu:.1f} times as long"
    )
    pools = {path.stem: cooler.Cooler(str(path)) for path in folder.glob("pools/*.cool")}
    same = all(
        np.array_equal(pools[own].pixels()[:], cooler.Cooler(f"{folder}/{own}.cool").pixels()[:])
        for own in groups
    )
    lost = table["reads"].sum() - sum(own.pixels()["count"][:].sum() for own in pools.values())
    print(f"The pixels {'agree' if same else 'DIFFER'}, and {lost:,} reads are lost.")
    return same and not lost and whole >= SPEEDUP * cost.cpu and cost.memory <= MEMORY


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--cells", type=int, default=10_000)
    parser.add_argument("--resolution", type=int, default=1_000_000)
    parser.add_argument("--reads", type=int, default=20_000, help="The mean for a cell.")
    parser.add_argument("--files", action="store_true", help="A cooler a cell, and no .scool.")
    parser.add_argument("--write", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_cells(arguments.write, arguments)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not main(Path(scratch), arguments))
