import shlex
import struct

import cooler
import hictkpy
import numpy as np
import pandas as pd
import pytest
from maps import CHROMSIZES, dense, draw, intensity, sparse, write_cool
from support import refusal, run

import coolerdiff
from coolerdiff.io.convert import hic
from coolerdiff.io.cool import sorter
from coolerdiff.io.text import reader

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


@pytest.mark.slow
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
        ("c 0 100 5\nc 0 100 2\n", "c:0 and c:100 twice"),
        ("c 0 100 5\nc 100 0 2\n", "twice"),
        ("c 0 100 5\nc 0 200 -1\n", "line 2: the count is negative"),
        ("c 0 100 5\nc 0 200 NaN\n", "NaN"),
        ("c 0 100 5\nc 0 200\n", "line 2: the count is missing"),
        ("c 0 100 5\nc 0 200 1 234\n", "more fields"),
        ("c,0,100,5,,\nc,0,200,1,234,\n", "more fields"),
        ("c 0 100 5\nc 0 200 c 300 400 7\n", "line 2: the row has more fields"),
        ("c 0 100 5\nc 0 x 1\n", "line 2: the position is 'x'"),
        ("c 0 100 c 130 230 5\n", "line 1: 130 is out of step with bins of 100 bp"),
        ("c 0 0 5\nc 0 100.000 2\n", "line 2: the position is '100.000'"),
        ("c 100.000 200.000 2\n", "line 1: the position is '100.000'"),
        ("c 0 0 1.250\nc 0 100 2\n", "line 1: the count 1.250 may have a decimal point or"),
        ("c 0 100 5\n#REF! 0 200 2\n", "line 2: the chromosome is #REF!"),
        ("c 0 100 5\nc 0 200 2\nTotal 0 300 7\n", "line 3: this is a row of totals"),
        ("c 0 0 5\nc 0 100 1\nc 100 200 2\nalle 100 300 8\n", "line 4: this is a row of totals"),
        ("c 0 100 5\nd 0 200 2\n", "line 2: --chromsizes lacks the chromosome d"),
        ("c 0 100 5\nc 0 1000 2\n", "line 2: the bin lies beyond"),
        ("c 50 150 5\nc 50 250 2\n", "does not show its bin size: give -r"),
        ("1 2 3 4 5 6 7 8\n" * 3, "3 rows of 8 columns"),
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


SIZES = {"chrA": 293_000}
MATRIX = draw(intensity(SIZES, 3000), 0)
STARTS = np.arange(30) * 10_000
ENDS = np.minimum(STARTS + 10_000, 293_000)


def rows(form, starts=STARTS):
    i, j, counts = sparse(MATRIX).to_numpy().T
    cells = zip(starts[i], ENDS[i], starts[j], ENDS[j], counts, strict=True)
    return "".join(form.format(*row) + "\n" for row in cells)


def square(labels=None, matrix=MATRIX, **options):
    return pd.DataFrame(matrix, labels, labels).to_csv(**options)


BARE, NAMED = {"header": False, "index": False}, {"chrom": "chrA", "resolution": "10kb"}
TEXTS = {
    "Fit-Hi-C": (rows("chrA\t{0}\tchrA\t{2}\t{4}", STARTS + 5000), {}),
    "midpoints": (rows("{0} {2} {4}", (STARTS + ENDS) // 2), {"chrom": "chrA"}),
    "midpoints and -r": (rows("{0} {2} {4}", STARTS + 5000), NAMED),
    "from 1": (rows("chrA {0} {1} chrA {2} {3} {4}", STARTS + 1), {}),
    "R's numbers": (rows("chrA {0} {2} {4}").replace(" 100000 ", " 1e+05 "), {}),
    "commas": (rows('chrA,"{0:,}","{2:,}","{4:,}"'), {}),
    "no-break spaces": (rows("chrA;{0:,};{2:,};{4:,}").replace(",", "\xa0"), {}),
    "dense": (square(sep="\t", **BARE), NAMED),
    "dense triangle": (
        square(None, np.where(np.triu(MATRIX), MATRIX, np.nan), na_rep="NA", **BARE),
        NAMED,
    ),
    "dense from pandas": (square(), NAMED),
    "dense by position": (square(STARTS), {"chrom": "chrA"}),
    "dense from HOMER": (
        square([f"chrA-{x}" for x in STARTS], sep="\t", index_label="HiCMatrix"),
        {},
    ),
    "dense from cworld": (square([f"b|g|chrA:{x + 1}-{x + 10_000}" for x in STARTS], sep="\t"), {}),
    "dense with a BED": (
        pd.DataFrame(MATRIX, [["chrA"] * 30, STARTS, ENDS]).to_csv(header=False),
        {},
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", TEXTS)
def test_text_gives_its_map(tmp_path, monkeypatch, form):
    monkeypatch.setattr(reader, "_PIECE", 3000)
    (tmp_path / "x.txt").write_text(TEXTS[form][0], "utf-16")
    made = coolerdiff.convert(tmp_path / "x.txt", tmp_path / "x.mcool", **TEXTS[form][1])
    assert cooler.fileops.list_coolers(str(made)) == ["/resolutions/10000"]
    np.testing.assert_array_equal(dense(f"{made}::resolutions/10000"), MATRIX)


@pytest.mark.parametrize("lost", [1, 2, 3, 4])
def test_a_truncated_matrix_is_not_shifted(tmp_path, lost):
    (tmp_path / "x.txt").write_text(square(None, np.triu(MATRIX)[:-lost], **BARE))
    with pytest.raises(coolerdiff.InputError, match=f"{30 - lost} rows of 30 columns"):
        coolerdiff.convert(tmp_path / "x.txt", tmp_path / "x.mcool", **NAMED)


@pytest.mark.slow
def test_a_hic_read_in_stripes_equals_what_cooler_makes(tmp_path, monkeypatch):
    monkeypatch.setattr(hic, "_PIXELS_AT_ONCE", 5000)
    monkeypatch.setattr(sorter, "_AT_ONCE", 7000)
    sizes = {"chr1": 1_500_000, "chr2": 903_000} | {f"contig{k}": 300_000 for k in range(99)}
    counts = sparse(draw(intensity(), 0))
    writer = hictkpy.hic.FileWriter(str(tmp_path / "x.hic"), sizes, 10_000, assembly="toy1")
    writer.add_pixels(counts)
    writer.finalize()
    made = coolerdiff.convert(tmp_path / "x.hic", tmp_path / "x.mcool")
    base, levels = write_cool(tmp_path / "x.cool", counts, sizes), [10_000, 20_000, 40_000]
    cooler.zoomify_cooler(str(base), str(tmp_path / "plain.mcool"), levels, 10**6)
    for level in (f"::resolutions/{size}" for size in levels):
        ours, plain = (cooler.Cooler(f"{path}{level}") for path in (made, tmp_path / "plain.mcool"))
        pd.testing.assert_frame_equal(ours.pixels(join=True)[:], plain.pixels(join=True)[:])
        assert (ours.info["sum"], ours.info["genome-assembly"]) == (plain.info["sum"], "toy1")
        assert len(hictkpy.File(ours.uri).fetch().to_df()) == plain.info["nnz"]


def test_other_files_are_refused_for_what_they_are(tmp_path):
    body = b"toy\0" + struct.pack("<ii", 0, 1) + b"c\0" + struct.pack("<6i", 900, 0, 1, 1, 1, 400)
    head = b"HIC\0" + struct.pack("<iq", 8, 16 + len(body))
    (tmp_path / "x.hic").write_bytes(head + body + bytes(20))
    output = "-o", tmp_path / "x.mcool"
    assert "only restriction fragments" in refusal("convert", tmp_path / "x.hic", *output)
    cool = write_cool(tmp_path / "x.cool", sparse(MATRIX), SIZES)
    assert "is a cooler already" in refusal("convert", cool, *output)
