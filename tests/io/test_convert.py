import shlex

import cooler
import numpy as np
import pandas as pd
import pytest
from maps import CHROMSIZES, dense, draw, intensity, sparse, write_cool
from support import refusal, run

BEDPE = ["chrom1", "start1", "end1", "chrom2", "start2", "end2", "count"]


def pixels(uri):
    table = cooler.Cooler(str(uri)).pixels(join=True)[:]
    return table[["chrom1", "start1", "chrom2", "start2", "count"]].to_numpy().tolist()


@pytest.mark.parametrize("form", [".hic", "_500000.matrix", "3.txt", "4.csv.gz", "7.bedpe"])
def test_all_forms_give_the_same_pixels(data, tmp_path, form):
    formats = data / "hic/formats"
    source, options = formats / f"liver_18_10M{form}", ["-r", "500kb"] * (form == ".hic")
    if form[0].isdigit():
        table = cooler.Cooler(str(formats / "liver_18_10M_500000.cool")).pixels(join=True)[:]
        columns = {
            "3": ["start1", "start2", "count"],
            "4": ["chrom1", "start1", "start2", "count"],
            "7": BEDPE,
        }
        source, options = tmp_path / form, ["--chrom", "18"] * (form[0] == "3")
        separator = "," if "csv" in form else "\t"
        table[columns[form[0]]].sample(frac=1, random_state=0).to_csv(
            source, sep=separator, index=False, header=separator == ","
        )
    run("convert", source, "-o", tmp_path / "x.mcool", *options)
    assert pixels(f"{tmp_path}/x.mcool::resolutions/500000") == pixels(
        formats / "liver_18_10M_500000.cool"
    )


@pytest.mark.parametrize(
    ("name", "twin", "size"),
    [
        ("hic_test_file.hic", "formats/cooler_test_file.mcool::resolutions/100000", 100_000),
        (
            "test_hic_no_norms.hic",
            "formats/test_cool_no_norms.multi.cool::resolutions/500000",
            500_000,
        ),
        ("HIC001.NONE.chr1.500000.txt.gz", "hct116_auxin_chr1_500kb/HIC001.cool", 500_000),
    ],
)
def test_compare_prints_a_command_that_works(data, tmp_path, monkeypatch, name, twin, size):
    monkeypatch.chdir(tmp_path)
    source = data / "hic/formats" / name
    command = shlex.split(refusal("compare", source, source, "-o", "out").split("first: ")[1])
    run(*command[1:])
    assert pixels(f"{command[-1]}::resolutions/{size}") == pixels(f"{data}/hic/{twin}")


@pytest.mark.parametrize("triangle", ["lower", "both", "mixed"])
def test_either_triangle_or_both(tmp_path, triangle):
    matrix = draw(intensity(depth=20), 0)
    upper = cooler.Cooler(str(write_cool(tmp_path / "x.cool", sparse(matrix)))).pixels(join=True)[:]
    lower = upper.set_axis(BEDPE[3:6] + BEDPE[:3] + ["count"], axis=1)[BEDPE]
    tables = {"lower": [lower], "both": [upper, lower], "mixed": [upper[::2], lower[1::2]]}
    pd.concat(tables[triangle]).drop_duplicates().to_csv(tmp_path / "x.txt", sep=" ", index=False)
    pd.Series(CHROMSIZES).to_csv(tmp_path / "sizes", header=False)
    run(
        "convert",
        tmp_path / "x.txt",
        "--chromsizes",
        tmp_path / "sizes",
        "-o",
        tmp_path / "x.mcool",
    )
    np.testing.assert_array_equal(dense(f"{tmp_path}/x.mcool::resolutions/10000"), matrix)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("0 100 5\n", "--chrom"),
        ("c 0 100 5\nc 0 100 2\n", "twice"),
        ("c 0 100 5\nc 100 0 2\n", "twice"),
        ("c 0 100 5\nc 0 200 -1\n", "negative"),
        ("c 0 100 5\nc 0 200 NaN\n", "NaN"),
        ("c 0 100 5\nc 0 200\n", "line 2: the count is missing"),
        ("c 0 100 5\nc 0 200 1 234\n", "more fields"),
        ("c,0,100,5,,\nc,0,200,1,234,\n", "more fields"),
        ("c 0 100 5\nc 0 200 c 300 400 7\n", "line 2: more fields"),
        ("c 0 100 5\nc 0 x 1\n", "line 2: start2 is 'x'"),
        ("c 1 100 c 101 200 5\n", "not a multiple"),
        ("c 0 2 5\nc 0 2000000000 5\n", "limits"),
        ("hello\n", "does not hold"),
    ],
)
def test_bad_text_is_refused(tmp_path, text, cause):
    (tmp_path / "x.txt").write_text(text)
    (tmp_path / "sizes").write_text("c 2100000000" if cause == "limits" else "c 1000")
    options = ("--chromsizes", tmp_path / "sizes", "-o", tmp_path / "x.mcool")
    assert cause in refusal("convert", tmp_path / "x.txt", *options)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["sizes", "x.txt"]


def test_a_truncated_hic_is_refused(data, tmp_path):
    (tmp_path / "x.hic").write_bytes((data / "hic/formats/liver_18_10M.hic").read_bytes()[:9000])
    assert "truncated" in refusal("convert", tmp_path / "x.hic", "-o", tmp_path / "x.mcool")
