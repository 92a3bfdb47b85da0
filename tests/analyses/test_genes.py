import json
import shutil

import numpy as np
import pandas as pd
import pytest
from maps import draw, intensity, sparse, write_cool
from matplotlib.figure import Figure
from scipy import stats
from statsmodels.stats.multitest import fdrcorrection

import coolerdiff
from coolerdiff import plot
from coolerdiff.analyses.genes import promoters
from coolerdiff.analyses.genes.evidence import Evidence, q_by_bin
from coolerdiff.analyses.genes.loci import compartment_runs, locus_table, with_loci
from coolerdiff.analyses.genes.promoters import Kind
from coolerdiff.analyses.genes.table import gene_table, ranked
from coolerdiff.higlass.listings import Listings
from coolerdiff.present.document import write_document
from coolerdiff.result.folder import ResultFolder
from coolerdiff.result.genes import GeneIndex

SIZES = {"chr1": 2_000_000, "chr2": 1_500_000}
KB, LEAST = 1000, 0.585
QUICK = {"maps": False, "report": False}


def genes_at(*positions, chrom="chr1"):
    names = [f"G{k}" for k in range(len(positions))]
    return pd.DataFrame({"gene": names, "chrom": chrom, "tss": positions, "strand": "+"})


def with_test(rows, effect, se=0.1, words=("gained", "lost")):
    rows = rows.assign(effect=effect, se=se)
    p = 2 * stats.norm.sf(rows["effect"].abs() / rows["se"])
    q = fdrcorrection(p)[1]
    change = np.select([q > 0.05, rows["effect"] > 0], ["none", words[0]], words[1])
    return rows.assign(pvalue=p, qvalue=q, change=change)


def bins_of(deltas, se=0.1):
    start = 100 * KB * np.arange(len(deltas))
    rows = pd.DataFrame({"chrom": "chr1", "start": start, "end": start + 100 * KB})
    return with_test(rows, deltas, se, ("B_to_A", "A_to_B"))


def loops_of(*loops):
    start1, start2, effect = np.array(loops).T
    rows = {}
    for end, start in (("1", start1.astype(int) * KB), ("2", start2.astype(int) * KB)):
        rows |= {f"chrom{end}": "chr1", f"start{end}": start, f"end{end}": start + 10 * KB}
    return with_test(pd.DataFrame(rows), effect)


def by_compartment(genes, bins):
    index = GeneIndex(genes)
    found = {"compartment": Kind(index, 100 * KB, LEAST).in_bins(bins)}
    table = ranked(gene_table(index, found, 100 * KB, 0.05))
    return with_loci(table, 100 * KB, compartment_runs(index, bins, LEAST))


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


@pytest.mark.parametrize("df", [2, 4, 10, 50, 1e7])
def test_the_test_against_a_least_change_is_within_a_fifth_of_the_exact_one(df):
    t, size = np.linspace(0.5, 30, 200), np.random.default_rng(0).uniform(0.1, 3, 200)
    se, own = size / t, 2 * stats.t.sf(t, df)
    evidence = Evidence.of(pd.DataFrame({"effect": -size, "se": se, "pvalue": own}))
    exact = stats.t.sf((size - LEAST) / se, df) + stats.t.sf((size + LEAST) / se, df)
    kept = exact > 1e-8
    assert evidence.p_beyond(LEAST)[kept] == pytest.approx(exact[kept], rel=0.2)
    assert evidence.p_beyond(0) == pytest.approx(own, rel=1e-6)
    begins = np.maximum(size - stats.t.isf(0.025, df) * se, 0)
    assert evidence.sure_size(np.ones(200)) == pytest.approx(begins, abs=0.1)


def test_a_row_that_failed_a_second_view_gains_nothing():
    rows = pd.DataFrame({"effect": 3.0, "se": [0.01, 0.01, np.nan], "pvalue": [1, 0.2, 0.2]})
    assert (Evidence.of(rows).p_beyond(LEAST) >= rows["pvalue"] - 1e-9).all()


def test_genes_of_one_bin_count_once():
    rng = np.random.default_rng(1)
    p, bins = rng.uniform(size=40) ** 4, np.repeat(np.arange(40), rng.integers(1, 30, 40))
    q = q_by_bin(np.r_[p[bins], np.nan], np.r_[bins, 0])
    assert q[:-1] == pytest.approx(fdrcorrection(p)[1][bins]) and np.isnan(q[-1])


@pytest.mark.slow
def test_the_false_discovery_rate_holds_where_many_bins_change_by_just_the_least():
    rng, false = np.random.default_rng(2), []
    for _ in range(10):
        truth = rng.choice([0, LEAST, -LEAST, 1.2], 400)
        bins = bins_of(truth + rng.normal(0, 0.15, 400), 0.15)
        table = by_compartment(genes_at(*rng.integers(0, 400 * 100 * KB, 1000)), bins)
        called = (table["tss"][table["change"] == "changed"] // (100 * KB)).unique()
        false.append(np.mean(truth[called] < 1))
        assert len(called) > 60
    assert np.mean(false) <= 0.05


def test_a_sure_but_small_change_is_no_call():
    table = by_compartment(genes_at(0, 100 * KB, 900 * KB), bins_of([0.5, -1.5], 0.01))
    assert table[["gene", "compartment_change", "what", "change"]].to_numpy().tolist() == [
        ["G1", "A_to_B", "A to B", "changed"],
        ["G0", "B_to_A", "", "none"],
        ["G2", "untested", "", "untested"],
    ]


def test_a_short_list_of_genes_makes_no_call_that_the_table_did_not():
    bins = bins_of([3.0] + [0.0] * 500, 1.0)
    (gene,) = by_compartment(genes_at(0), bins).itertuples()
    assert gene.pvalue < 0.05 < gene.qvalue and gene.change == "none"


def test_a_locus_holds_the_called_neighbours_that_moved_one_way():
    bins = bins_of([1, 1, -3, -2, 0, 0, 0, 2, 1, 1, 1, 1.5, 0, 0, 0, 1])
    genes = genes_at(*(100 * KB * np.array([0, 1, 2, 3, 5, 7, 11, 15]) + 5))
    loci = locus_table(by_compartment(genes, bins), 100 * KB, {"chr1": 1550 * KB})
    assert loci[["locus", "start", "end", "what", "genes"]].to_numpy().tolist() == [
        [1, 200 * KB, 400 * KB, "A to B", "G2,G3"],
        [2, 700 * KB, 1200 * KB, "B to A", "G5,G6"],
        [3, 0, 200 * KB, "B to A", "G0,G1"],
        [4, 1500 * KB, 1550 * KB, "B to A", "G7"],
    ]


def test_every_kind_of_change_at_a_promoter_adds_to_its_rank():
    names = ["quiet", "both", "partner", "edge", "far", "away"]
    genes = genes_at(*(KB * np.array([5, 105, 305, 605, 705, 7])), chrom=["chr1"] * 5 + ["chr2"])
    index = GeneIndex(genes.assign(gene=names))
    boundary = pd.DataFrame({"chrom": ["chr1", "chr9"], "start": 610 * KB, "end": 620 * KB})
    found = {
        "compartment": Kind(index, 100 * KB, LEAST).in_bins(bins_of([0.1, -1])),
        "boundary": Kind(index, 10 * KB, 0.263).nearest(
            with_test(boundary, -0.7, words=("weaker", "stronger"))
        ),
        "loop": Kind(index, 10 * KB, LEAST).at_either_end(loops_of((100, 300, 1.2), (0, 100, 0.1))),
    }
    table = ranked(gene_table(index, found, 100 * KB, 0.05)).set_index("gene")
    assert list(table["what"].items()) == [
        ("both", "A to B; gained loop"),
        ("partner", "gained loop"),
        ("edge", "stronger boundary"),
        ("quiet", ""),
        ("far", ""),
        ("away", ""),
    ]
    assert list(table["change"][-3:]) == ["none", "untested", "untested"]
    assert list(table["partner_genes"][["both", "partner", "quiet"]]) == ["partner", "both", "both"]
    assert list(table["boundary_distance"][["edge", "far"]]) == [10 * KB, -90 * KB]
    # The best of two loops, and of two kinds of structure.
    assert table["pvalue"]["both"] == pytest.approx(4 * stats.norm.sf((1.2 - LEAST) / 0.1), 1e-3)


def test_a_stripe_counts_for_the_genes_at_its_anchor_and_not_for_those_along_it():
    index = GeneIndex(genes_at(*(KB * np.array([497, 512, 600, 905]))))
    stripes = pd.DataFrame({"chrom1": "chr1", "anchor": KB * np.array([505, 505, 905])})
    found = {"stripe": Kind(index, 10 * KB, 0.263).at_anchor(with_test(stripes, [0.1, -0.9, 0.2]))}
    table = gene_table(index, found, 10 * KB, 0.05)
    assert list(table["what"]) == ["lost stripe", "lost stripe", "", ""]
    assert list(table["change"]) == ["changed", "changed", "untested", "none"]
    assert list(table["stripe_log2fc"].dropna()) == [-0.9, -0.9, 0.2]


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """One contact of the gene ``hit`` rises eightfold, and so does one right beside ``tight``."""
    folder, means = tmp_path_factory.mktemp("genes"), intensity(SIZES, 4000)
    changed = means.copy()
    for pixel in ((50, 70), (120, 122)):
        changed[pixel] *= 8
        changed[pixel[::-1]] = changed[pixel]
    pair = [
        write_cool(folder / f"{k}.cool", sparse(draw(own, k)), SIZES)
        for k, own in enumerate((means, changed))
    ]
    start = KB * np.array([505, 705, 1205, 1905, 15, 805])
    genes = pd.DataFrame({"chrom": ["chr1"] * 4 + ["chr2"] * 2, "start": start, "end": start + 500})
    genes = genes.assign(name=["hit", "=other", "tight", "last", "twin", "twin"], strand="+")
    options = {"resolutions": "10kb", "analyses": "pixels", "genes": genes, **QUICK}
    return coolerdiff.compare(*pair, folder / "out", **options)


@pytest.mark.slow
def test_a_partner_is_the_best_tested_pixel_beyond_two_bins(planted):
    genes, pixels = planted.genes(), planted.table()
    assert set(genes["gene"][genes["change"] == "changed"]) == {"hit", "=other"}
    assert set(genes["contact_change"]) == {"gained", "none"}
    assert set(genes["contact_resolution"]) == {10 * KB}
    pixels = pixels[pixels["start2"] - pixels["start1"] > 20 * KB]
    pixels = pixels.assign(p=Evidence.of(pixels.rename(columns={"log2fc": "effect"})).p_beyond(1))
    for gene in genes.itertuples():
        start = gene.tss // (10 * KB) * 10 * KB
        own = pixels.query("chrom1 == @gene.chrom and (start1 == @start or start2 == @start)")
        best = own.loc[own["p"].idxmin()]
        assert gene.partner_start == best.start1 + best.start2 - start
        assert gene.pvalue == pytest.approx(min(best.p * len(own), 1), rel=1e-4)


@pytest.mark.slow
def test_partners_do_not_depend_on_how_many_pixels_are_read_at_once(planted, monkeypatch):
    kind = Kind(GeneIndex(planted.genes()[["gene", "chrom", "tss"]]), 10 * KB, 1)
    whole = kind.in_row_of_map(planted)
    monkeypatch.setattr(promoters, "_AT_ONCE", 1000)
    pd.testing.assert_frame_equal(kind.in_row_of_map(planted), whole)


@pytest.mark.slow
def test_the_summary_the_figure_and_the_ranked_list_follow_the_table(planted):
    assert "Genes: 2 of 6 have a large change" in planted.summary()
    assert "2 loci, led by hit (chr1:0.5M-0.51M, gained contact)" in planted.summary().replace(
        "=other (chr1:0.7M-0.71M, gained contact); ", ""
    )
    ranks = pd.read_table(planted.path / "genes.rnk", header=None)
    assert sorted(ranks[0]) == ["'=other", "hit", "last", "tight", "twin"]
    assert ranks[1].is_monotonic_decreasing and ranks[1][1] > 0.5 and ranks[1][1:].is_unique
    assert (planted.path / "genes.compartments.rnk").read_text() == ""
    ax = plot.genes(planted, Figure().subplots())
    assert ax.get_legend_handles_labels()[1] == ["not called (4)", "other change (2)"]
    assert {text.get_text() for text in ax.texts} == {"hit", "=other"}
    assert len(Listings.of_comparison(planted, 10 * KB).lists["genes"]()) == 2


@pytest.mark.slow
def test_where_no_gene_is_called_the_summary_names_those_at_lesser_changes(planted, tmp_path):
    genes = planted.genes()
    fdr = np.sqrt(genes["contact_qvalue"][:2].max() * genes["qvalue"].min())
    strict = coolerdiff.retest(planted, tmp_path / "strict", fdr=fdr, report=False)
    first = ", ".join(genes["gene"][:2])
    assert strict.loci().empty
    assert f"A smaller or less certain change lies at 2, led by {first}." in strict.summary()


@pytest.mark.slow
def test_a_gene_table_without_tests_still_opens(planted, tmp_path):
    folder = shutil.copytree(planted.path, tmp_path / "old")
    new = ["locus", "what", "pvalue", "qvalue", "change", "contact_resolution", "stripe_change"]
    planted.genes().drop(columns=new).to_csv(
        folder / "genes.tsv", sep="\t", index=False, na_rep="nan"
    )
    (folder / "loci.tsv").unlink()
    record = json.loads((folder / "run.json").read_text())
    record["analyses"]["genes"] = {"genes": 6, "changed": 2, "first": ["hit"]}
    (folder / "run.json").write_text(json.dumps(record))
    write_document(old := ResultFolder(folder))
    assert "2 of 6 have a change at their promoter" in (folder / "report.html").read_text()
    assert len(Listings.of_comparison(old, 10 * KB).lists["genes"]()) == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "listed", "options"),
    [
        ("chr1 100 900 ONE\nchr2 1 9 A\n", ["ONE"], {"analyses": "decay"}),
        ("chr2 1 9 A\n", [], {"analyses": "pixels,boundaries"}),
        ("chr1 100 900 ONE\n", ["ONE"], {"analyses": "pixels", "min_count": 10**6}),
    ],
)
def test_genes_without_a_test_are_not_said_to_be_unchanged(text, listed, options, tmp_path):
    means = intensity(SIZES, 400)
    pair = [write_cool(tmp_path / f"{k}.cool", sparse(draw(means, k)), SIZES) for k in (0, 1)]
    view, genes = tmp_path / "v.bed", tmp_path / "g.bed"
    view.write_text("chr1 0 2000000\n")
    genes.write_text(text)
    result = coolerdiff.compare(*pair, view=view, genes=genes, **options, **QUICK)
    assert list(result.genes()["gene"]) == listed and result.loci().empty
    assert set(result.genes()["change"]) <= {"untested"}
    assert "promoters could be tested" in result.summary()


@pytest.mark.slow
def test_two_independent_pairs_share_their_first_loci_and_replicates_have_none(data, tmp_path):
    def loci(*names):
        pair = (data / "hic/gm12878_imr90_chr1_100kb" / f"{name}.cool" for name in names)
        genes = data / "annotation/hg19_gene_symbols.bed.gz"
        return coolerdiff.compare(*pair, tmp_path / "".join(names), genes=genes, **QUICK).loci()

    one, two = (loci(f"GM12878_{k}", f"IMR90_{k}")[:20] for k in (1, 2))
    pairs = one.merge(two, on="chrom").query("start_x < end_y and start_y < end_x")
    assert min(pairs["locus_x"].nunique(), pairs["locus_y"].nunique()) >= 12
    assert loci("IMR90_1", "IMR90_2").empty
