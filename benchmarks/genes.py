"""Do the first loci recur, are replicates free of calls, and does expression follow?

    COOLERDIFF_TEST_DATA=... python benchmarks/genes.py

The folder holds ``hic/``, ``annotation/`` and ``function/``. Everything is in hg19.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import coolerdiff
from coolerdiff.result.folder import ResultFolder

DATA = Path(os.environ["COOLERDIFF_TEST_DATA"])
SYMBOLS = DATA / "annotation/hg19_gene_symbols.bed.gz"
CELLS, FIRST = "gm12878_imr90_chr1_100kb", 20
# A folder of maps, and the names of the two sides' files.
NULLS = [
    (CELLS, "GM12878_1", "GM12878_2"),
    (CELLS, "IMR90_1", "IMR90_2"),
    ("hct116_chr22_100kb", "r1", "r4"),
    ("hct116_chr22_100kb", "r1 r2 r3", "r4 r5 r6"),
    ("hct116_auxin_chr1_500kb", "HIC001 HIC002", "HIC004"),
    ("hct116_auxin_chr1_500kb", "HIC008 HIC009", "HIC012"),
    ("gm12878_chr22_50kb", "primary", "replicate"),
    ("hesc_chr12_40kb", "r1", "r2"),
    ("cortex_1Mb", "Astro_21yr*", "Astro_29yr*"),
    ("cortex_1Mb", "MG_21yr*", "MG_29yr*"),
]


def compare(work: str, folder: str, *sides: str) -> ResultFolder:
    maps = DATA / "hic" / folder
    reference, test = (
        [path for name in side.split() for path in sorted(maps.glob(f"{name}.cool"))]
        for side in sides
    )
    output = Path(work, " ".join((folder, *sides)).replace("*", ""))
    return coolerdiff.compare(reference, test, output, genes=SYMBOLS, report=False, maps=False)


def shared_loci(one: pd.DataFrame, two: pd.DataFrame) -> int:
    """How many of the first loci of one list overlap one of the other's; the smaller count."""
    pairs = one[:FIRST].merge(two[:FIRST], on="chrom")
    pairs = pairs[(pairs["start_x"] < pairs["end_y"]) & (pairs["start_y"] < pairs["end_x"])]
    return min(pairs["locus_x"].nunique(), pairs["locus_y"].nunique())


def switched_genes() -> pd.DataFrame:
    """The genes that only one cell type expresses. ``rose`` tells whether that is IMR90."""
    lists = [
        pd.read_table(
            DATA / f"function/{name}_expressed_tss.bed.gz", names=["chrom", "start", "end", "name"]
        ).assign(rose=name == "IMR90")
        for name in ("GM12878", "IMR90")
    ]
    genes = pd.concat([own.drop_duplicates("name") for own in lists])
    return genes.drop_duplicates("name", keep=False).assign(end=lambda own: own["start"] + 1)


def expression(result: ResultFolder, work: str) -> None:
    switched = switched_genes()
    named = coolerdiff.retest(
        result.path, Path(work, "switched"), genes=switched.drop(columns="rose"), report=False
    )
    genes = named.genes().merge(switched[["name", "rose"]], left_on="gene", right_on="name")
    genes = genes.dropna(subset="compartment_delta").sort_values("tss")
    towards_a, rose = (genes["compartment_delta"] > 0).to_numpy(), genes["rose"].to_numpy()
    called = (genes["change"] == "changed").to_numpy()
    moved = genes["what"].str.contains("to [AB]|more").to_numpy(bool)
    for name, own in {"called": called, "for the compartment": moved, "rest": ~called}.items():
        print(f"  {name}: {np.mean((towards_a == rose)[own]):.0%} of {own.sum()} genes follow")
    # Shifting the expression round the chromosome keeps neighbours together.
    follow = np.array([towards_a == np.roll(rose, k) for k in range(len(rose))])
    gaps = follow[:, called].mean(axis=1) - follow[:, ~called].mean(axis=1)
    print(f"  called against the rest, under shifts: p = {np.mean(gaps >= gaps[0]):.2g}")


def main() -> None:
    with tempfile.TemporaryDirectory() as work:
        one, two = (compare(work, CELLS, f"GM12878_{k}", f"IMR90_{k}") for k in (1, 2))
        print(f"Two pairs share {shared_loci(one.loci(), two.loci())} of their first {FIRST} loci")
        one, two = (compare(work, "cortex_1Mb", f"Astro_{k}yr*", f"MG_{k}yr*") for k in (21, 29))
        print(f"Two donors share {shared_loci(one.loci(), two.loci())} of their first {FIRST} loci")
        both = compare(work, CELLS, "GM12878_?", "IMR90_?")
        found = both.findings("genes")
        print(f"2 v 2: {found['changed']} of {found['genes']} genes, in {found['loci']} loci")
        expression(both, work)
        for case in NULLS:
            print(*case, compare(work, *case).findings("genes")["changed"], sep="\t", flush=True)


if __name__ == "__main__":
    main()
