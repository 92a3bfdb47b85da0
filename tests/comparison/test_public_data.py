"""Calibration, power and agreement with R on public maps. ``pytest -rP`` prints the figures."""

import cooler
import numpy as np
import pandas as pd
import pytest
from edger import edger_p
from ice import plain_ice
from maps import dense, like, sparse, split, thin

from coolerdiff.stats.fdr import benjamini_hochberg

GM12878, HCT116, AUXIN = "gm12878_chr22_50kb", "hct116_chr22_100kb", "hct116_auxin_chr1_500kb"
CELL_TYPES, PAPER = "gm12878_imr90_chr1_100kb", "hmec_nhek_500kb"
PLACE = ["start1", "start2"]


@pytest.fixture
def maps(data):
    return lambda folder, names: [data / "hic" / folder / f"{name}.cool" for name in names.split()]


@pytest.fixture
def at_stored(compare):
    def run(reference, test, **options):
        first = reference[0] if isinstance(reference, list) else reference
        size = cooler.Cooler(str(first)).binsize
        options = {"maps": False, "analyses": "pixels"} | options
        return compare(reference, test, resolutions=size, **options)

    return run


def recall_and_false_share(calls, truth):
    found = len(calls.merge(truth[PLACE]))
    print(f"recall {found / len(truth):.2f}, false share {1 - found / len(calls):.2f}")
    return found / len(truth), 1 - found / len(calls)


def inside(start, end):
    return lambda pixels: (pixels["start1"] >= start * 1e6) & (pixels["start2"] < end * 1e6)


def curve(result):
    """f(D) of the paper: what the two trends differ by, apart from the depth."""
    trend = result.trend()
    return trend.assign(f=-2 * trend["log2_HMEC"]).rename(columns={"region": "chrom", "dist": "D"})


@pytest.mark.parametrize("span", [0.05, 0.1, 0.3])
def test_loess_equals_r(data, maps, at_stored, span):
    reference = pd.read_csv(data / "hic" / PAPER / "reference_loess.tsv", sep="\t")
    both = curve(at_stored(*maps(PAPER, "HMEC NHEK"), method="hicdiff", span=span)).merge(reference)
    error = (both["f"] - both[f"span_{span}"]).abs().max()
    print(f"largest difference {error:.0e}")
    assert len(both) == len(reference)
    assert error < 1e-9


@pytest.mark.parametrize(
    ("method", "column"), [("hicdiff", "hicdiff_p"), ("hiccompare", "hiccompare_q")]
)
def test_paper_methods_agree_with_r(data, maps, at_stored, method, column):
    theirs = pd.read_csv(data / "hic" / PAPER / "reference_pixels.tsv.gz", sep="\t")
    result = at_stored(*maps(PAPER, "HMEC NHEK"), method=method)
    both = curve(result).merge(theirs)
    rms = (both["f"] - both["trend"]).pow(2).groupby(both["chrom"]).mean().pow(0.5)
    ours = set(result.calls()[["chrom1", *PLACE]].itertuples(index=False, name=None))
    called = set(
        theirs.loc[theirs[column] < 0.05, ["chrom", *PLACE]].itertuples(index=False, name=None)
    )
    print(f"RMS {rms.round(4).to_dict()}, Jaccard {len(ours & called) / len(ours | called):.3f}")
    assert rms.max() < 0.02
    assert len(ours & called) / len(ours | called) >= 0.9
    both = result.table().rename(columns={"chrom1": "chrom"}).merge(theirs)
    assert np.median(np.abs(both["normalized_NHEK"] / both["adj_IF2"] - 1)) < 0.002


@pytest.mark.parametrize(
    ("folder", "names"),
    [
        (GM12878, "primary replicate"),
        (HCT116, "r1 r2"),
        (AUXIN, "HIC001 HIC004"),
        (AUXIN, "HIC008 HIC012"),
        (CELL_TYPES, "GM12878_1 GM12878_2"),
        (CELL_TYPES, "IMR90_1 IMR90_2"),
        ("hesc_chr12_40kb", "r1 r2"),
    ],
)
def test_replicates_give_few_calls(maps, compare, folder, names):
    result = compare(*maps(folder, names), maps=False, analyses="pixels")
    for resolution in result.resolutions:
        table, n_calls = result.table(None, resolution), len(result.calls(resolution))
        # With duplicates, a tested pixel may have too few independent reads for a small p.
        enough = table.filter(like="raw_").sum(axis=1) >= 10 * result.info["duplication"]
        small = table.loc[enough, "pvalue"].lt(0.05).mean()
        print(f"{resolution}: {n_calls} calls, {small:.1%} of p below 0.05")
        assert n_calls <= 3
        assert 0.04 <= small <= 0.061
    assert ("duplicate reads" in result.summary()) == folder.startswith("hesc")
    assert "background" not in result.summary()


@pytest.mark.parametrize("ratio", [1, 10, 100])
@pytest.mark.parametrize(
    ("folder", "name"), [(GM12878, "primary"), (CELL_TYPES, "IMR90_1"), ("yeast_chrII_1kb", "eco1")]
)
def test_a_split_library_shows_nothing(maps, at_stored, tmp_path, folder, name, ratio):
    result = at_stored(*split(*maps(folder, name), tmp_path, 1 / (1 + ratio)))
    trend = result.trend().eval("log2_second - log2_first") - np.log2(ratio)
    print(f"{len(result.calls())} calls, trend RMS {np.sqrt(np.mean(trend**2)):.3f}")
    assert len(result.calls()) <= 1
    assert np.sqrt(np.mean(trend**2)) < 0.06


@pytest.mark.parametrize(
    ("folder", "names", "others"),
    [
        (CELL_TYPES, "GM12878_1 IMR90_1", "GM12878_2 IMR90_2"),
        (AUXIN, "HIC001 HIC008", "HIC004 HIC012"),
    ],
)
def test_real_changes_are_found_and_replicate(maps, at_stored, folder, names, others):
    calls = at_stored(*maps(folder, names)).calls()
    both = calls.merge(at_stored(*maps(folder, others), min_count=0).table(), on=PLACE)
    agreement = np.sum(both["log2fc_x"] * both["log2fc_y"] > 0) / len(calls)
    print(f"{len(calls)} calls, {agreement:.1%} with the same sign in the other pair")
    assert agreement >= 0.945


@pytest.mark.parametrize(
    ("name", "recall", "false"),
    [
        ("1v1_fold2", 0.16, 0.06),
        ("1v1_fold4", 0.52, 0.04),
        ("1v1_fold4_cnv", 0.48, 0.06),
        ("2v2_fold2", 0.39, 0.02),
        ("2v2_fold4", 0.89, 0.02),
        ("2v2_fold4_cnv", 0.86, 0.03),
    ],
)
def test_planted_pixels(data, at_stored, name, recall, false):
    folder = data / "hic/planted" / name
    result = at_stored(sorted(folder.glob("ref*.cool")), sorted(folder.glob("test*.cool")))
    measured = recall_and_false_share(result.calls(), pd.read_csv(folder / "truth.tsv", sep="\t"))
    assert measured == pytest.approx((recall, false), abs=0.01)


@pytest.mark.parametrize(
    ("where", "depth"),
    [
        pytest.param(inside(30, 32), 1, id="2 Mb"),
        pytest.param(inside(30, 35), 1, id="5 Mb"),
        pytest.param(inside(28, 38), 1, id="10 Mb"),
        pytest.param(lambda p: inside(30, 32)(p) & (p["start1"] < 30.1e6), 1, id="stripe"),
        pytest.param(inside(30, 32), 0.1, id="2 Mb, 1:10"),
        pytest.param(inside(30, 32), 0.01, id="2 Mb, 1:100"),
    ],
)
def test_a_thinned_domain_reads_as_in_balanced_maps(maps, at_stored, tmp_path, where, depth):
    reference, source = maps(GM12878, "primary replicate")
    test = thin(source, tmp_path / "test.cool", lambda p: depth * np.where(where(p), 0.5, 1))
    assert_as_balanced(at_stored(reference, test), where, [reference], [test])


def assert_as_balanced(result, where, *sides):
    domain, usable = result.table().loc[where], np.isfinite(result.bin_column("weight"))
    i, j = domain[PLACE].to_numpy().T // result.resolution
    one, other = (np.mean([plain_ice(p, usable, 0)[i, j].mean() for p in own]) for own in sides)
    ours, called = domain["log2fc"].median(), domain["qvalue"].le(0.05).mean()
    print(f"log2fc {ours:.2f}, balanced {np.log2(other / one):.2f}, {called:.0%} called")
    assert ours == pytest.approx(np.log2(other / one), abs=0.1)


def with_background(source, path, seed=0):
    """A fifth more reads, spread evenly over the pixels of the bins that have any."""
    matrix = np.triu(dense(source))
    filled = (matrix + matrix.T).any(axis=0)
    cells = np.triu(np.outer(filled, filled))
    matrix += np.random.default_rng(seed).poisson(0.2 * matrix.sum() / cells.sum() * cells)
    return like(source, path, sparse(matrix))


@pytest.mark.parametrize(("name", "kept"), [("1v1_fold4", 0.7), ("2v2_fold4", 0.8)])
def test_planted_pixels_under_background(data, at_stored, tmp_path, name, kept):
    folder = data / "hic/planted" / name
    reference, test = (sorted(folder.glob(f"{side}*.cool")) for side in ("ref", "test"))
    noisy = [with_background(path, tmp_path / path.name, k) for k, path in enumerate(test)]
    truth = pd.read_csv(folder / "truth.tsv", sep="\t")
    before, after = (
        recall_and_false_share(at_stored(reference, own).calls(), truth) for own in (test, noisy)
    )
    assert after[0] >= kept * before[0]
    assert after[1] <= 0.1


@pytest.mark.parametrize(
    ("folder", "names"),
    [(GM12878, "primary replicate"), (HCT116, "r1 r2"), (AUXIN, "HIC001 HIC004")],
)
def test_added_background_is_reported_and_not_called(maps, at_stored, tmp_path, folder, names):
    reference, source = maps(folder, names)
    result = at_stored(reference, with_background(source, tmp_path / "noisy.cool"))
    print(f"{len(result.calls())} calls")
    assert "Unequal background: noisy" in result.summary()
    assert len(result.calls()) <= 1  # Hundreds to thousands, if the model ignored it.
    far = result.table().query("start2 - start1 > 5e6")
    reads = far["raw_noisy"] + far[f"raw_{reference.stem}"]
    weak = far[reads < reads.quantile(0.2)]
    assert abs(weak["log2fc"].mean()) < 0.15
    sums = weak.filter(like="normalized_").sum()
    assert sums.iloc[1] / sums.iloc[0] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("folder", "reference", "test"),
    [(HCT116, "r1 r4", "r2 r5"), (CELL_TYPES, "GM12878_1 IMR90_1", "GM12878_2 IMR90_2")],
)
def test_mixed_groups_show_nothing(maps, at_stored, folder, reference, test):
    n_calls = len(at_stored(maps(folder, reference), maps(folder, test)).calls())
    print(f"{n_calls} calls")
    assert n_calls == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("folder", "reference", "test"),
    [
        (AUXIN, "HIC001 HIC002 HIC004", "HIC008 HIC009 HIC012"),
        (CELL_TYPES, "GM12878_1 GM12878_2", "IMR90_1 IMR90_2"),
    ],
)
def test_replicates_confirm_what_one_pair_shows(maps, at_stored, folder, reference, test):
    sides = maps(folder, reference), maps(folder, test)
    calls, first = at_stored(*sides).calls(), at_stored(sides[0][0], sides[1][0]).calls()
    both = first.merge(calls, on=PLACE)
    confirmed = np.sum(both["log2fc_x"] * both["log2fc_y"] > 0) / len(first)
    print(f"{len(calls)} calls, which include {confirmed:.0%} of those of the first pair")
    assert confirmed >= 0.8


def test_p_values_follow_edger_on_real_counts(maps, at_stored, tmp_path):
    result = at_stored(maps(AUXIN, "HIC001 HIC002 HIC004"), maps(AUXIN, "HIC008 HIC009 HIC012"))
    table = result.table()
    counts = table[[f"raw_{name}" for name in result.samples]].to_numpy()
    offsets = result.model().offsets(*(table[PLACE].to_numpy().T // result.resolution))
    p = edger_p(counts, offsets, np.column_stack([np.ones(6), np.arange(6) >= 3]), tmp_path)
    correlation = np.corrcoef(np.log(p), np.log(table["pvalue"]))[0, 1]
    print(f"correlation {correlation:.3f}; edgeR calls {np.sum(benjamini_hochberg(p) <= 0.05)}")
    assert correlation >= 0.98


def test_a_halved_domain_with_replicates(maps, at_stored, tmp_path):
    where = inside(30, 32)
    tests = [
        thin(p, tmp_path / p.name, lambda x: np.where(where(x), 0.5, 1), k)
        for k, p in enumerate(maps(HCT116, "r2 r5"))
    ]
    references = maps(HCT116, "r1 r4")
    assert_as_balanced(at_stored(references, tests), where, references, tests)


def test_unbalanced_batches(data, maps, compare, tmp_path):
    paths = maps(HCT116, "r1 r2 r3 r4 r5 r6")
    sheet = pd.DataFrame(
        {
            "sample": [p.stem for p in paths],
            "path": paths,
            "batch": list("aaabbb"),
            "condition": list("xxyxyy"),
        }
    )
    options = {"design": "~ batch + condition", "contrast": ("condition", "x", "y"), "maps": False}
    n_calls = len(compare(samples=sheet, **options).calls())
    print(f"{n_calls} calls with nothing planted")
    assert n_calls == 0

    truth = pd.read_csv(data / "hic/planted/2v2_fold4/truth.tsv", sep="\t")
    truth["side"] = np.random.default_rng(0).choice(["x", "y"], len(truth))
    for k, row in sheet.iterrows():
        lowered = truth[truth["side"] == row["condition"]].assign(kept=0.25)
        sheet.loc[k, "path"] = thin(
            row["path"],
            tmp_path / f"{k}.cool",
            lambda p, t=lowered: p.merge(t, "left", PLACE)["kept"].fillna(1),
            k,
        )
    recall, false = recall_and_false_share(compare(samples=sheet, **options).calls(), truth)
    assert recall >= 0.975
    assert false <= 0.055
