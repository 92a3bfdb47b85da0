"""Sheets as people write them: each is read rightly, or refused with its cause."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coolerdiff import InputError
from coolerdiff.experiment.samples import check_names, file_stems
from coolerdiff.experiment.sheet import Sheet
from coolerdiff.experiment.study import read_study
from coolerdiff.io.text.reader import read_table
from coolerdiff.io.text.tables import write_table

CONTRAST = [("condition", "wt", "ko")]


def sheet_with(**columns):
    n = len(next(iter(columns.values())))
    names = [f"s{k}" for k in range(n)]
    usual = {"sample": names, "path": [f"{name}.cool" for name in names]}
    return pd.DataFrame(usual | {"condition": (["wt", "ko"] * n)[:n]} | columns)


def covariate(values, **stated):
    """How a column is read when the design allows for it."""
    study = read_study(sheet_with(x=values.split(" ")), "~ x + condition", CONTRAST, **stated)
    return study.contrasts[0].columns[1]


@pytest.mark.parametrize(
    ("values", "stated", "numbers"),
    [
        ("34 51 60 38", {"numeric": "X"}, [34, 51, 60, 38]),
        ("0.5 0.5 1 1 2.5 2.5", {}, [0.5, 0.5, 1, 1, 2.5, 2.5]),
        ("0,5 0,5 1 1 1,500 1,500", {}, [0.5, 0.5, 1, 1, 1.5, 1.5]),
        (
            "0.5 1,250.5 1.250,5 2\N{NO-BREAK SPACE}000",
            {"numeric": "x"},
            [0.5, 1250.5, 1250.5, 2000],
        ),
        ("7.125 8.250 9 7.500", {}, [7.125, 8.25, 9, 7.5]),
        ("1e-6 1E-06 2e-6 5e-6", {"numeric": "x"}, [1e-6, 1e-6, 2e-6, 5e-6]),
        ("1.1 1.1 1.2 1.2 1.10 1.10", {"numeric": ["x"]}, [1.1, 1.1, 1.2, 1.2, 1.1, 1.1]),
    ],
)
def test_numbers(values, stated, numbers):
    assert list(covariate(values, **stated).numbers) == numbers


@pytest.mark.parametrize(
    ("values", "stated", "levels"),
    [
        ("2 2 1 1.0 3 3", {}, ["1", "2", "3"]),
        ("1 1 2 2 3", {}, ["1", "2", "3"]),
        ("181218 181218 190305 190305 190315 190315", {}, ["181218", "190305", "190315"]),
        ("1.1 1.1 1.2 1.2 1.10 1.10", {"labels": "x"}, ["1.1", "1.2", "1.10"]),
        ("0 0 500 500 1,500 1,500", {"labels": "x"}, ["0", "500", "1,500"]),
        ("NA NA EU EU", {"labels": "x"}, ["NA", "EU"]),
        ("- - + +", {}, ["-", "+"]),
        ("none none dox dox", {}, ["none", "dox"]),
        ("Cre Cre Cre- Cre- Cre+ Cre+", {}, ["Cre", "Cre-", "Cre+"]),
        ("a1.1 a1.1 a11 a11", {}, ["a1.1", "a11"]),
    ],
)
def test_labels(values, stated, levels):
    column = covariate(values, **stated)
    assert (column.numbers, column.levels) == (None, levels)


@pytest.mark.parametrize(
    ("values", "stated", "cause"),
    [
        ("34 51 60 38", {}, "read as labels.*--numeric x"),
        ("34 35 36 37", {}, "read as labels.*--numeric x"),
        ("34 34 51 60 60 38", {}, "read as labels.*--numeric x"),
        ("0 0 500 500 1,500 1,500", {}, "write 1500 or 1.5, or give --labels x"),
        ("0 0 500 500 1,500 1,500", {"numeric": "x"}, "write 1500 or 1.5$"),
        ("1,000 1,000 2,000 2,000", {}, "write 1000 or 1,"),
        ("0 0 500 500 1.000 1.000", {}, "write 1000 or 1,"),
        ("0 0 1,000,000 1,000,000", {}, "write 1000000,"),
        ("1.1 1.1 1.2 1.2 1.10 1.10", {}, "1.1 and 1.10.*--labels x or --numeric x"),
        ("0.5 0.5 low low", {}, "holds numbers, but 'low' for s2"),
        ("a a b b", {"numeric": "x"}, "holds numbers, but 'a' for s0"),
        ("1 1 2 2", {"numeric": "x", "labels": "X"}, "both --numeric and --labels"),
        ("1 1 2 2", {"numeric": "y"}, "no column 'y'"),
        ("1 1 2 2", {"numeric": "condition"}, "--test condition"),
        *((f"a a b {x}", {}, "for s3, which marks a missing") for x in ("#N/A", "NA", "-", "?")),
        ("1 1 2 nan", {}, "missing"),
        ("day_1 day1 b b", {}, "spell a level one way"),
    ],
)
def test_a_doubtful_column_is_refused_with_its_cause(values, stated, cause):
    with pytest.raises(InputError, match=cause):
        covariate(values, **stated)


@pytest.mark.parametrize(
    "odd",
    [
        "wt.",
        "WT",
        "w t",
        "\N{FULLWIDTH LATIN SMALL LETTER W}t",
        "wt\N{ZERO WIDTH SPACE}",
        "#N/A",
        "?",
        "",
    ],
)
def test_no_sample_drops_out_of_a_contrast_by_a_slip(odd):
    with pytest.raises(InputError, match="condition"):
        read_study(sheet_with(condition=["wt", "wt", odd, "ko", "ko"]), None, CONTRAST)


def test_a_level_that_the_contrast_names_is_meant():
    sheet = sheet_with(dox=["-", "-", "yes", "yes"], unused=["NA", "?", "", "1,500"])
    (contrast,) = read_study(sheet, None, [("dox", "-", "yes")]).contrasts
    assert [side.members for side in contrast.sides] == [(0, 1), (2, 3)]


@pytest.mark.parametrize("separator", ["\t", ",", " "])
def test_numbered_names_are_samples_and_other_marked_rows_are_comments(tmp_path, separator):
    rows = ["sample path condition", "#1 a.cool wt", "#1 was bad", "# a longer remark, with commas"]
    rows += ["m2 b.cool wt", "#m3 c.cool ko", "#4 d.mcool::resolutions/5 ko"]
    (tmp_path / "sheet").write_text("\n".join(rows).replace(" ", separator))
    sheet = Sheet.read(tmp_path / "sheet")
    assert (sheet.names, sheet.commented_out) == (["#1", "m2", "#4"], ("#m3",))


def test_a_marked_number_among_plain_numbers_is_ambiguous(tmp_path):
    (tmp_path / "sheet").write_text("sample,path\n1,a.cool\n#2,b.cool\n3,c.cool\n")
    with pytest.raises(InputError, match="line 3: #2 may be a name, or a row made a comment"):
        Sheet.read(tmp_path / "sheet")


def test_technical_replicates_must_agree_in_the_columns_that_are_used():
    sheet = sheet_with(
        sample=list("abacd"), condition=["wt", "ko", "wt", "ko", "wt"], lane=list("11212")
    )
    assert read_study(sheet, None, CONTRAST).sheet.paths[:2] == [
        ["s0.cool", "s2.cool"],
        ["s1.cool"],
    ]
    with pytest.raises(InputError, match=r"rows of a are summed .* differ in lane"):
        read_study(sheet, "~ lane + condition", CONTRAST)


def test_genotypes_keep_their_names_and_get_plain_file_names():
    sheet = sheet_with(genotype=["+/+", "+/-", "-/-"] * 2)
    wanted = [("genotype", "+/+", "-/-"), ("genotype", "+/+", "+/-")]
    contrasts = read_study(sheet, None, wanted).contrasts
    assert [c.test.name for c in contrasts] == ["-/-", "+/-"]
    assert [c.folder for c in contrasts] == ["minus_minus_vs_plus_plus", "plus_minus_vs_plus_plus"]


@given(st.lists(st.text("aA/\\+-._ \n2", min_size=1, max_size=4), unique=True))
def test_any_levels_get_distinct_plain_file_names(levels):
    check_names(file_stems(levels), "level")


def test_many_ages_are_shown_in_ranges_and_tested_as_they_are():
    ages = np.random.default_rng(0).permutation(np.arange(20, 56, 2))
    (contrast,) = read_study(sheet_with(age=ages), term="age", numeric="age").contrasts
    assert [level.name for level in contrast.levels[::5]] == ["20..24", "50..54"]
    assert sorted(ages[list(contrast.test.members)]) == [50, 52, 54]
    assert np.corrcoef(contrast.design[:, -1], ages)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize(
    ("formula", "term", "cause"),
    [
        (None, "lane", "no column 'lane'"),
        (None, "condition*drug", "a formula belongs in --design"),
        (None, "same", "is s in every sample"),
        (None, "condition:batch", "no sample has condition ko and batch z"),
        ("~ condition + drug", "condition:drug", "does not contain condition:drug"),
        ("~ condition * drug", "drug", "give --test condition:drug"),
        ("~ twin + condition", "condition", "twin is confounded with condition"),
    ],
)
def test_bad_terms_name_their_cause(formula, term, cause):
    sheet = sheet_with(drug=list("nnyynnyy"), batch=list("xxxxyyzy"), twin=list("pq" * 4), same="s")
    with pytest.raises(InputError, match=cause):
        read_study(sheet, formula, term=term)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"cells": [1, 2]}, "needs one column called size_factor"),
        ({"size_factor": [1, 0]}, "of s1 must be above 0"),
        ({"size_factor": [1, "NA"]}, "missing"),
    ],
)
def test_size_factors_are_positive_numbers(columns, cause):
    np.testing.assert_allclose(Sheet.read(sheet_with(SizeFactor=[2, 8])).size_factors(), [0.5, 2])
    with pytest.raises(InputError, match=cause):
        Sheet.read(sheet_with(**columns)).size_factors()


def test_a_sheet_that_we_wrote_keeps_a_level_that_looks_like_a_formula(tmp_path):
    write_table(sheet_with(dox=["-Dox", "+Dox"]), tmp_path / "samples.tsv")
    assert "'-Dox" in (tmp_path / "samples.tsv").read_text()
    assert Sheet.read(tmp_path / "samples.tsv").covariates.cells["dox"] == ["-Dox", "+Dox"]


def test_the_first_row_of_two_columns_may_end_in_an_empty_cell(tmp_path):
    (path := tmp_path / "cells.csv").write_text("cell,type\na,\nb,glia\n")
    table = read_table(path, "cells", is_header=lambda fields: fields == ["cell", "type"])
    assert table.cells.to_numpy().tolist() == [["a", ""], ["b", "glia"]]
