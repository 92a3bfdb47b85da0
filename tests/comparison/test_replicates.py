import shutil

import numpy as np
import pandas as pd
import pytest
from maps import dense, draw, intensity, sparse, write_cool
from scipy import stats
from support import refusal, run

import coolerdiff

LOOPS = [(20 + 9 * n, 45 + 9 * n) for n in range(8)]


@pytest.fixture(scope="module")
def sheet(tmp_path_factory):
    """Three conditions in two batches. Each batch has its own pattern, and ko has weak loops."""
    folder, rng, rows = tmp_path_factory.mktemp("sheet"), np.random.default_rng(0), []
    for batch in (1, 2):
        pattern = rng.lognormal(0, 0.3, (241, 241))
        for condition in ("wt", "ko", "rescue"):
            means = intensity(depth=rng.uniform(1000, 3000)) * pattern
            if condition == "ko":
                means[100:103, 120:123] *= 3
                for i, j in LOOPS[:4]:
                    means[i - 1 : i + 2, j - 1 : j + 2] *= 1.4
            name = f"{condition}{batch}"
            write_cool(folder / f"{name}.cool", sparse(draw(means, len(rows))))
            rows.append((name, f"{name}.cool", condition, batch))
    table = pd.DataFrame(rows, columns=["sample", "path", "condition", "batch"])
    table.to_csv(folder / "samples.tsv", sep="\t", index=False)
    return folder / "samples.tsv"


def files(sheet, *names):
    return [sheet.parent / f"{name}.cool" for name in names]


def planted(calls):
    return calls.query("1e6 <= start1 < 1.03e6 and 1.2e6 <= start2 < 1.23e6 and log2fc > 1")


@pytest.mark.slow
def test_a_batch_term_brings_out_the_change(sheet, compare):
    options = {"samples": sheet, "contrast": ("condition", "wt", "ko")}
    result = compare(design="~ batch + condition", **options)
    assert len(planted(result.calls())) == 9
    assert len(planted(compare(**options).calls())) < 5
    assert result.table()["pvalue"].lt(0.05).mean() == pytest.approx(0.05, abs=0.015)
    pooled = dense(f"{result.maps['ko']}::resolutions/10000", field="count_raw")
    assert (pooled == sum(map(dense, files(sheet, "ko1", "ko2")))).all()

    reference, test = (dense(f"{p}::resolutions/10000", balance=True) for p in result.maps.values())
    assert np.nanmedian(np.diag(test, 3) / np.diag(reference, 3)) == pytest.approx(1, abs=0.02)


@pytest.mark.slow
def test_the_order_of_samples_does_not_matter(sheet, compare):
    first = compare(files(sheet, "wt1", "wt2", "rescue1"), files(sheet, "ko1", "ko2")).table()
    second = compare(files(sheet, "ko2", "ko1"), files(sheet, "rescue1", "wt1", "wt2")).table()
    second["log2fc"] *= -1
    pd.testing.assert_frame_equal(first, second[first.columns], rtol=1e-3, atol=1e-4)


@pytest.mark.slow
def test_one_against_two(sheet, tmp_path):
    two = ",".join(map(str, files(sheet, "wt1", "rescue1")))
    run("compare", two, *files(sheet, "ko1"), "-o", tmp_path / "out", "--no-report")
    assert len(planted(coolerdiff.Result(tmp_path / "out").calls())) == 9


@pytest.mark.slow
def test_each_contrast_gets_a_folder_that_stands_alone(sheet, tmp_path, compare):
    contrasts = ("--contrast", "condition", "wt", "ko", "--contrast", "condition", "wt", "rescue")
    run(
        "compare",
        "--samples",
        sheet,
        "--design",
        "~ batch + condition",
        *contrasts,
        "-o",
        tmp_path / "o",
    )
    assert "ko_vs_wt" in refusal("dump", tmp_path / "o")
    assert len(coolerdiff.Result(tmp_path / "o/rescue_vs_wt").calls()) <= 1
    moved = coolerdiff.Result(shutil.move(tmp_path / "o/ko_vs_wt", tmp_path / "moved"))
    shutil.rmtree(tmp_path / "o")
    alone = compare(samples=sheet, design="~ batch + condition", contrast=("condition", "wt", "ko"))
    pd.testing.assert_frame_equal(moved.table(), alone.table())
    assert all(path.exists() for path in moved.maps.values())


@pytest.mark.slow
@pytest.mark.parametrize("replicated", [False, True])
def test_features_are_summed_and_keep_their_columns(sheet, tmp_path, compare, replicated):
    rows = [
        ("chr1", i * 10_000, i * 10_000 + 5000, "chr1", j * 10_000, j * 10_000 + 5000)
        for i, j in LOOPS
    ]
    rows += [
        rows[0][3:] + rows[0][:3],
        ("chr1", 0, 9, "chr2", 0, 9),
        ("chrUn", 0, 9, "chrUn", 20, 29),
    ]
    loops = pd.DataFrame(rows, columns=["chrom1", "start1", "end1", "chrom2", "start2", "end2"])
    loops.assign(pvalue="007").to_csv(tmp_path / "loops.bedpe", sep="\t", index=False)
    reference = files(sheet, "wt1", "rescue1")[: 1 + replicated]
    result = compare(reference, files(sheet, "ko1"), features=tmp_path / "loops.bedpe")
    table = result.features()
    assert table["change"].tolist() == ["gained"] * 4 + ["none"] * 4 + ["gained"] + ["untested"] * 2
    assert table["log2fc"][:4].mean() == pytest.approx(np.log2(1.4), abs=0.15)
    assert table["raw_ko1"][0] == dense(*files(sheet, "ko1"))[19:22, 44:47].sum()
    assert table["qvalue"][8] == table["qvalue"][0]
    distinct = table[:8]
    assert np.allclose(distinct["qvalue"], stats.false_discovery_control(distinct["pvalue"]))
    pd.testing.assert_frame_equal(table[loops.columns], loops, check_dtype=False)
    assert "\t007\t" in (result.path / "features.10000.bedpe").read_text()
    assert "5 gained, 0 lost" in result.summary()


def test_designs_that_cannot_work_are_refused(sheet, tmp_path):
    out = ("-o", tmp_path / "out")
    wt1, wt2, ko1 = files(sheet, "wt1", "wt2", "ko1")
    assert "listed twice" in refusal("compare", f"{wt1},{wt1}", ko1, *out)
    assert "exactly two maps" in refusal(
        "compare", f"{wt1},{wt2}", ko1, "--method", "hicdiff", *out
    )
    assert "--dispersion" in refusal("compare", f"{wt1},{wt2}", ko1, "--dispersion", "0.1", *out)
    assert "--contrast" in refusal("compare", "--samples", sheet, *out)
    assert "nope" in refusal(
        "compare", "--samples", sheet, "--contrast", "condition", "wt", "nope", *out
    )
    assert not list(tmp_path.iterdir())
