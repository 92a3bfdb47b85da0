import numpy as np
import pandas as pd
import pytest
from maps import draw, intensity, sparse, write_cool

import coolerdiff
from coolerdiff.analyses.genes.table import gene_table
from coolerdiff.result.genes import GeneIndex

SIZES = {"chr1": 2_000_000, "chr2": 1_500_000}


def genes_at(*positions, chrom="chr1"):
    names = [f"G{k}" for k in range(len(positions))]
    return pd.DataFrame({"gene": names, "chrom": chrom, "tss": positions, "strand": "+"})


def test_genes_within_intervals_are_those_of_a_plain_search():
    rng = np.random.default_rng(0)
    genes = genes_at(*rng.integers(0, 1000, 80), chrom=rng.choice(["a", "b"], 80))
    chrom, start = pd.Series(rng.choice(["a", "b", "c"], 50)), pd.Series(rng.integers(-50, 999, 50))
    found = GeneIndex(genes).within(chrom, start, start + 90).to_numpy().tolist()
    assert sorted(found) == [
        [k, gene.Index]
        for k in range(50)
        for gene in genes.itertuples()
        if gene.chrom == chrom[k] and start[k] <= gene.tss < start[k] + 90
    ]


def test_a_locus_is_named_by_its_genes_or_the_nearest():
    index, start = GeneIndex(genes_at(9, 8, 7, 6, 5, 500_000)), pd.Series([0, 450_000, 900_000])
    names = index.names(pd.Series(["chr1"] * 3), start, start + 10_000)
    assert names == ["G0, G1, G2 and 2 more", "near G5", ""]


def test_genes_are_ranked_by_what_changed_at_them():
    genes = pd.concat([genes_at(5_000, 105_000, 305_000, 605_000), genes_at(7, chrom="chr2")])
    genes = genes.reset_index(drop=True).assign(gene=["quiet", "both", "partner", "edge", "away"])
    columns = ["chrom", "start", "end", "delta", "qvalue", "change"]
    compartments = pd.DataFrame(
        [("chr1", 0, 10**5, 0.1, 0.5, "none"), ("chr1", 10**5, 2 * 10**5, -1, 0.001, "A_to_B")],
        columns=columns,
    )
    boundaries = pd.DataFrame([("chr1", 610_000, 620_000, -0.5, 0.01, "stronger")], columns=columns)
    loops = pd.DataFrame(
        [
            ("chr1", 100_000, 110_000, "chr1", 300_000, 310_000, 1.0, 0.01, "gained"),
            ("chr1", 0, 10_000, "chr1", 100_000, 110_000, 2.0, 0.3, "none"),
        ],
        columns=[*(a + b for b in "12" for a in columns[:3]), "log2fc", "qvalue", "change"],
    )
    table = gene_table(genes, compartments, boundaries, {"loop": (loops, 10_000)}).set_index("gene")
    assert table["n_changes"].to_dict() == {
        "both": 2,
        "edge": 1,
        "partner": 1,
        "quiet": 0,
        "away": 0,
    }
    assert list(table.index[[0, -2, -1]]) == ["both", "quiet", "away"]
    assert list(table["partner_genes"][["both", "partner", "quiet"]]) == ["partner", "both", "both"]
    assert table["boundary_distance"]["edge"] == 10_000
    assert set(table.loc["away"].filter(like="_change").drop("n_changes")) == {"untested"}
    assert (gene_table(genes, None, None, {})["n_changes"] == 0).all()


@pytest.mark.parametrize(("chroms", "distances"), [("231", [5500]), ("23", [])])
def test_boundaries_on_chromosomes_without_genes_are_passed_over(chroms, distances):
    boundaries = pd.DataFrame({"chrom": [f"chr{k}" for k in chroms], "start": 6000, "end": 7000})
    boundaries = boundaries.assign(delta=1.0, qvalue=0.01, change="stronger")
    table = gene_table(genes_at(1000), None, boundaries, {})
    assert table["boundary_distance"].dropna().tolist() == distances


def test_a_sure_contact_outranks_a_large_doubtful_one():
    regions = pd.DataFrame({"start1": [0, 0, 200_000], "start2": [10**6, 2 * 10**6, 3 * 10**6]})
    regions = regions.assign(chrom1="chr1", chrom2="chr1", change="gained")
    regions = regions.assign(end1=regions["start1"] + 10_000, end2=regions["start2"] + 10_000)
    regions = regions.assign(log2fc=[1.0, 4.0, 5.0], qvalue=[1e-9, 0.04, 0.04])
    table = gene_table(genes_at(205_000, 5_000), None, None, {"region": (regions, 10_000)})
    assert table[["gene", "partner_start"]].to_numpy().tolist() == [
        ["G1", 10**6],
        ["G0", 3 * 10**6],
    ]


@pytest.mark.parametrize(
    ("text", "listed"), [("chr1 100 900 ONE\nchr2 1 9 A\n", ["ONE"]), ("chr2 1 9 A\n", [])]
)
def test_genes_that_were_not_looked_at_are_not_said_to_be_unchanged(text, listed, tmp_path):
    means = intensity(SIZES, 400)
    pair = [write_cool(tmp_path / f"{k}.cool", sparse(draw(means, k)), SIZES) for k in (0, 1)]
    view, genes = tmp_path / "v.bed", tmp_path / "g.bed"
    view.write_text("chr1 0 2000000\n")
    genes.write_text(text)
    result = coolerdiff.compare(
        *pair, view=view, genes=genes, analyses="decay", maps=False, report=False
    )
    assert list(result.genes()["gene"]) == listed
    assert "Genes: none was ranked" in result.summary()
