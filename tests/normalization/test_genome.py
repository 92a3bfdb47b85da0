"""What takes the whole genome: chromosomes' copy number, trans offsets and small regions."""

import cooler
import numpy as np
import pytest
from maps import dense, draw, intensity, like, sparse, table, write_cool

import coolerdiff
from coolerdiff.normalization.copy_number import copy_number
from coolerdiff.normalization.trans import TransModel

pytestmark = pytest.mark.slow

SIZES = {"a": 2_000_000, "b": 1_500_000, "c": 1_200_000, "x": 1_000_000, "y": 400_000}
CHROM = np.repeat(list(SIZES), [size // 10_000 for size in SIZES.values()])
CIS = CHROM[:, None] == CHROM
FOUND = {}


@pytest.fixture
def fitted(monkeypatch, tmp_path):
    """Compare, and give the result with its copy numbers and trans model."""

    def probe(zoom, model, contrast):
        FOUND["copies"], coverage = copy_number(zoom, model, contrast)
        FOUND["trans"] = TransModel.of(zoom, model, "joint")
        return FOUND["copies"], coverage

    monkeypatch.setattr("coolerdiff.analyses.copy_number.copy_number", probe)

    def compare(reference, test, maps=False):
        size = cooler.Cooler(str(reference)).binsize
        options = {"resolutions": size, "analyses": "pixels", "report": False, "maps": maps}
        result = coolerdiff.compare(reference, test, tmp_path / "out", nproc=1, **options)
        return result, FOUND.pop("copies"), FOUND.pop("trans")

    return compare


def pair_of(folder, means, change, sizes=SIZES):
    return [
        write_cool(folder / f"{name}.cool", sparse(draw(own, seed)), sizes)
        for seed, (name, own) in enumerate({"one": means, "two": means * change}.items())
    ]


def trans_errors(trans, change, kept):
    i, j = np.nonzero(np.triu(kept & ~CIS))
    return np.diff(trans.offsets(i, j))[:, 0] - np.log(change[i, j])


def test_a_male_against_a_female(fitted, tmp_path):
    copies = np.select([CHROM == "x", CHROM == "y"], [2, 0.003], 1)
    change = 0.7 * np.where(CIS, copies, 1.4 * np.outer(copies, copies))
    result, found, trans = fitted(*pair_of(tmp_path, intensity(SIZES, 1000), change), maps=True)
    assert found["chrom"].tolist() == ["x", "y"]
    assert found["log2_ratio"].tolist() == pytest.approx([1, -np.inf], abs=0.1)
    assert "with the sequence absent in two: y." in result.summary()
    assert len(result.calls()) <= 2
    assert np.abs(trans_errors(trans, change, np.outer(*[CHROM != "y"] * 2))).mean() < 0.04
    assert not trans.testable[CHROM == "y"].any()
    one, two = (dense(f"{path}::resolutions/10000")[-40:, -40:] for path in result.maps.values())
    assert two.sum() < 0.01 * one.sum()


@pytest.mark.parametrize("start", [60, 240, 510])
def test_trans_reads_tell_a_copy_elsewhere_from_a_domain(fitted, tmp_path, start):
    sizes = SIZES | {"x": 1_400_000}
    sizes.pop("y")
    chrom = np.where(CHROM == "y", "x", CHROM)
    cis, inside = chrom[:, None] == chrom, (np.arange(610) >= start) & (np.arange(610) < start + 40)
    copies = np.where(inside, 1.5, 1)
    change = np.where(cis, np.minimum.outer(copies, copies), np.outer(copies, copies))
    result, found, trans = fitted(*pair_of(tmp_path, intensity(sizes, 1000), change, sizes))
    assert found["log2_ratio"].tolist() == pytest.approx([0.58], abs=0.1)
    assert (found["end"] - found["start"]).tolist() == [400_000]
    assert len(result.calls()) <= 2
    i, j = np.nonzero(np.triu(~cis) & (copies[:, None] * copies > 1))
    assert np.diff(trans.offsets(i, j)).mean() == pytest.approx(np.log(1.5), abs=0.05)
    stored = result.table().query("start2 - start1 < 100_000")
    assert np.log2(stored["normalized_two"] / stored["normalized_one"]).std() < 0.2


def test_a_domain_without_more_trans_reads_reads_as_in_balanced_maps(fitted, tmp_path):
    change = np.ones(CIS.shape)
    change[240:280, 240:280] = 1.5
    pair = pair_of(tmp_path, intensity(SIZES, 1000), change)
    result, found, _ = fitted(*pair)
    assert found.empty
    balanced = []
    for path in pair:
        weights = cooler.balance_cooler(cooler.Cooler(str(path)), cis_only=True, mad_max=0)[0]
        matrix = (dense(path) * np.outer(weights, weights))[200:350, 200:350]
        balanced.append(
            [
                np.diag(matrix, d)[40 : 80 - d].mean() / np.diag(matrix, d).mean()
                for d in range(2, 40)
            ]
        )
    shown = np.median(np.repeat(np.diff(np.log2(balanced), axis=0)[0], np.arange(38, 0, -1)))
    assert result.table("b:400,000-800,000")["log2fc"].median() == pytest.approx(shown, abs=0.05)


def test_small_regions_keep_their_fold_changes(fitted, tmp_path):
    sizes = {"a": 2_000_000} | {f"contig{n}": n * 10_000 for n in (10, 11, 12, 15, 19)}
    means = intensity(sizes, 2000)
    change = (1 + np.abs(np.subtract.outer(*[np.arange(len(means))] * 2))) ** -0.3
    firsts = np.cumsum(list(sizes.values()))[:-1] // 10_000
    change[firsts + 1, firsts + np.arange(4, 9)] *= 4
    calls = fitted(*pair_of(tmp_path, means, change, sizes))[0].calls().query("chrom1 != 'a'")
    assert calls[["start1", "start2"]].to_numpy().tolist() == [
        [10_000, n * 10_000] for n in range(4, 9)
    ]
    assert calls["log2fc"].mean() == pytest.approx(2, abs=0.15)


@pytest.mark.parametrize(
    ("chrom", "start", "end", "ratio"),
    [
        ("chr2L", 0, None, 1),
        ("chr3L", 0, None, 0.5),
        ("chr2R", 0, None, 1.5),
        ("chr3R", 12e6, 22e6, 0.5),
        ("chrX", 8e6, 13e6, 1.5),
    ],
)
def test_planted_copy_number_in_a_real_genome(data, fitted, tmp_path, chrom, start, end, ratio):
    source = data / "hic/fly_100kb/4DNFIZ1ZVXC8_bin100kb.cool"
    pixels, end = table(source), end or cooler.Cooler(str(source)).chromsizes[chrom]
    touched = sum(
        (pixels[f"chrom{n}"] == chrom) & pixels[f"start{n}"].between(start, end - 1) for n in "12"
    )
    half = np.random.default_rng(0).binomial(pixels["count"], 0.5)
    kept = np.where(touched, ratio, 1) / max(ratio, 1)
    other = np.random.default_rng(1).binomial(pixels["count"] - half, kept)
    halves = [
        like(source, tmp_path / f"{k}.cool", pixels.assign(count=c))
        for k, c in enumerate((half, other))
    ]
    result, found, _ = fitted(*halves)
    print(found, len(result.calls()), "calls")
    assert len(result.calls()) <= 20
    assert len(found) == (ratio != 1)
    for row in found.itertuples():
        assert (row.chrom, row.log2_ratio) == (chrom, pytest.approx(np.log2(ratio), abs=0.15))
        assert (row.start, row.end) == pytest.approx((start, end), abs=300_000)


def test_compartments_are_not_copy_number(data, fitted):
    folder = data / "hic/gm12878_imr90_chr1_100kb"
    _, found, _ = fitted(folder / "GM12878_1.cool", folder / "IMR90_1.cool")
    assert found.query("end - start > 5e6").empty


@pytest.mark.parametrize("replicates", [1, 2])
def test_fold_changes_do_not_lean_to_the_deeper_side(tmp_path, replicates):
    sizes = {"a": 4_000_000}
    means = intensity(sizes, 1500)
    sides = [
        [
            write_cool(
                tmp_path / f"{side}{k}.cool", sparse(draw(share * means, 2 * k + side)), sizes
            )
            for k in range(replicates)
        ]
        for side, share in enumerate((1 / 11, 10 / 11))
    ]
    options = {"resolutions": 10_000, "analyses": "pixels", "report": False, "maps": False}
    found = coolerdiff.compare(*sides, tmp_path / "out", **options).table()
    bands = np.digitize(found["start2"] - found["start1"], [1e5, 5e5, 1e6, 1.5e6])
    assert found["log2fc"].groupby(bands).mean().tolist() == pytest.approx([0] * 5, abs=0.05)


def test_a_domain_that_kept_its_coverage_is_not_enlarged(tmp_path):
    made = coolerdiff.simulate(
        tmp_path / "maps",
        chromsizes="40Mb",
        resolution="10kb",
        zooms="10kb",
        reads=8e6,
        trans=0,
        plant="boundaries=10,domains=8,loops=40",
        loop_width="30kb",
        replicates=1,
        seed=1,
    )
    truth = made.structures["domains"]
    options = {"analyses": "boundaries", "resolutions": "10kb", "maps": False, "report": False}
    sides = made.reference, made.test
    ours, plain = (
        coolerdiff.compare(*sides, domains=truth.iloc[:, :3], normalize=normalize, **options)
        .domains()["log2fc_contact"]
        .abs()
        for normalize in ("joint", "distance")
    )
    assert np.nanmax(ours - np.maximum(plain, truth["log2fc"].abs().to_numpy())) < 0.15
