import numpy as np
import pandas as pd
import plaid
import pytest
from folded import compare, scaled, with_domains, write_maps
from maps import draw, sparse, write_cool

import coolerdiff
from coolerdiff.stats.hump import loop_sizes

EDGES = list(range(0, 901, 45))
LOOPS = [(at, at + 14 + at % 23) for at in range(3, 860, 15) if at % 45 < 5] + [
    (at + 20, at + 80) for at in EDGES[:-3]
]


def looped(fold, strength=2.0):
    return scaled(
        with_domains(EDGES, 500, strength), fold, *((i - 1, i + 2, j - 1, j + 2) for i, j in LOOPS)
    )


def rows(result):
    return result.overall().set_index(["structure", "subset"])


@pytest.mark.slow
def test_loops_that_all_weaken_a_little_lead_the_summary(tmp_path):
    maps = write_maps(tmp_path, *map(looped, (3, 3, 2.4, 2.4)))
    result = compare(maps[:2], maps[2:], "loops,boundaries")
    table = rows(result)
    assert table.xs("all", level=1)["change"].to_dict() == {
        "loops": "weaker",
        "boundaries": "none",
        "domains": "none",
    }
    loops = table.loc["loops", "all"]
    assert loops["low"] < np.log2(0.8) < loops["high"] < 0
    assert table.loc["loops", "500 kb to 1 Mb"]["n"] == len(EDGES) - 3
    first = next(line for line in result.summary().splitlines() if line.startswith("* "))
    assert first.startswith(f"* Overall: the {loops['n']} loops are weaker in m2, m3 (-")
    assert f"{2 ** loops['low'] - 1:+.0%} to " in first


@pytest.mark.slow
def test_faded_domains_weaken_boundaries_and_domains_but_not_loops(tmp_path):
    maps = write_maps(tmp_path, looped(3), looped(3, 1.4))
    changes = rows(compare(*maps, "loops,boundaries")).xs("all", level=1)["change"]
    assert changes.to_dict() == {"loops": "none", "boundaries": "weaker", "domains": "weaker"}


@pytest.mark.slow
def test_compartments_that_fade_only_nearby_are_told_by_distance(tmp_path):
    states = plaid.pattern()
    faded = np.where(plaid.DISTANCE < 50, plaid.means(states, 0.3), plaid.means(states))
    paths = plaid.write(tmp_path, [[plaid.means(states)] * 3, [faded] * 3])
    result = plaid.compare(paths, tmp_path / "out", phasing_track=plaid.track(states))
    table, alone = rows(result).loc["compartments"], result.compartment_strength()
    assert table["change"][["under 5 Mb", "5 Mb to 20 Mb"]].tolist() == ["weaker", "none"]
    assert (
        table.loc["all", ["log2fc", "pvalue"]].tolist()
        == alone[["log2fc", "pvalue"]].values[0].tolist()
    )
    like = table.loc[["A with A", "B with B"], "value_a0"].mean()
    assert like == pytest.approx(table.loc["all", "value_a0"], rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("strength", "background", "change"), [(0.2, 0, "weaker"), (0.6, 3, "none")]
)
def test_strength_in_trans_needs_no_track_and_ignores_background(
    tmp_path, strength, background, change
):
    states = np.concatenate([plaid.pattern(seed)[:100] for seed in range(3)])
    chrom, at = np.divmod(np.arange(300), 100)
    cis = 600 * np.exp(0.6 * np.outer(states, states)) / (1 + np.abs(at[:, None] - at))
    sizes, paths = dict.fromkeys(["chr1", "chr2", "chr3"], 100 * plaid.SIZE), []
    for k, (own, random) in enumerate([(0.6, 0), (strength, background)]):
        means = np.where(chrom[:, None] == chrom, cis, 2 * np.exp(own * np.outer(states, states)))
        pixels = sparse(draw(means + random, k))
        paths.append(write_cool(tmp_path / f"m{k}.cool", pixels, sizes, plaid.SIZE))
    options = {"analyses": "compartments,trans", "at": {"trans": plaid.SIZE}}
    table = rows(plaid.compare(paths, tmp_path / "out", **options)).loc["compartments"]
    corners = (
        pd.Series(states)
        .groupby(chrom)
        .apply(lambda x: x.nlargest(20).mean() - x.nsmallest(20).mean())
    )
    wanted = np.exp(0.6 * corners.mean() ** 2 / 2)
    assert table.loc["in trans", "value_m0"] == pytest.approx(wanted, rel=0.1)
    assert table.loc["in trans", "change"] == change
    assert table["change"][list(sizes)].tolist() == ["none"] * 3


def curve(size, height=0.4):
    """Reads by diagonal. The slope has a hump at ``size`` bins, and a dip at ten times that."""
    x = np.log(np.arange(1, 3001) / size)
    slope = -1 + height * (np.exp(-(x**2)) - 1.5 * np.exp(-((x - np.log(10)) ** 2)))
    return 3e5 * np.exp(np.cumsum(slope * np.gradient(x)))


def test_the_loop_size_is_the_hump_of_the_slope_whatever_the_depth_and_background():
    means = np.column_stack([curve(12), curve(12) / 30 + 2, curve(24), curve(12, height=0)])
    reads = np.random.default_rng(0).poisson(means)
    reads = np.r_[reads[:1], reads]
    sizes = 2 ** loop_sizes(reads, np.ones(len(reads)), (2, 10**9), 10_000, 1).values[0]
    assert sizes[:3] == pytest.approx([120_000, 120_000, 240_000], rel=0.2)
    assert sizes[1:3] / sizes[0] == pytest.approx([1, 2], rel=0.15)
    assert np.isnan(sizes[3])


def test_yeast_without_eco1_has_longer_loops(data):
    maps = (data / f"hic/yeast_chrII_1kb/{name}.cool" for name in ("wt", "eco1"))
    result = coolerdiff.compare(*maps, analyses="decay", maps=False, report=False)
    assert "* Overall: loops are longer in eco1" in result.summary()


@pytest.mark.slow
def test_loops_that_weaken_in_a_middle_level_show_overall_and_in_a_pileup(tmp_path):
    maps = write_maps(tmp_path, *map(looped, (3, 3, 2, 2, 3, 3)))
    sheet = pd.DataFrame({"sample": list("uvwxyz"), "path": maps, "stage": list("aabbcc")})
    quick = {"resolutions": 10_000, "analyses": "loops", "maps": False, "report": False}
    result = coolerdiff.compare(samples=sheet, term="stage", **quick)
    piles = coolerdiff.pileup(result, result.loops(), report=False)
    for row in (result.overall().iloc[0], piles.sets().iloc[0]):
        assert row["qvalue"] < 0.01
        assert [row["log2fc_b"], row["log2fc_c"]] == pytest.approx([np.log2(2 / 3), 0], abs=0.1)
    titles = [ax.get_title("left") for ax in piles.plot().axes]
    assert titles == ["stage a", "stage b", "stage c", "Change"]
