"""Our own tables, as coolerdiff, pandas and spreadsheets read them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coolerdiff.io.text.tables import load_table, write_table

FORMULAS = ["=1+1", "@SUM(A1)", "+dox", "-2+3", " =1", '=HYPERLINK("x")', "'=1"]
PLAIN = ["+", "-", "+/+", "-/-", "+/-", "-1.5", "-2e-05", "-inf", "a=b", "5'UTR", "'a"]


def test_extreme_numbers_and_line_breaks(tmp_path):
    table = pd.DataFrame({"a": ["x", "b\tc"], "p": [1e-300, np.nan], "n": [2.0**30 + 1, -0.25]})
    write_table(table, tmp_path / "x.tsv")
    assert (tmp_path / "x.tsv").read_text() == "a\tp\tn\nx\t1e-300\t1073741825\nb c\tnan\t-0.25\n"


def test_other_programs_get_every_row_and_no_formula(tmp_path):
    names = ['"open', *FORMULAS, *PLAIN, 'shut"']
    write_table(pd.DataFrame({"name": names, "=x": -1}), tmp_path / "x.tsv")
    read = pd.read_csv(tmp_path / "x.tsv", sep="\t")
    assert list(read) == ["name", "'=x"]
    assert read["name"].tolist() == ['"open', *(f"'{text}" for text in FORMULAS), *PLAIN, 'shut"']
    assert load_table(tmp_path / "x.tsv", ["=x"])["=x"].tolist() == [-1] * len(names)


@pytest.mark.slow
@settings(max_examples=200)
@given(st.lists(st.text("=+-@'\" /1aµ", max_size=5), min_size=1, max_size=6))
def test_any_text_comes_back(tmp_path_factory, names):
    path = tmp_path_factory.getbasetemp() / "text.tsv"
    table = pd.DataFrame({"name": names, f"{names[0]}_kind": names})
    write_table(table, path)
    assert load_table(path).to_dict("list") == table.to_dict("list")


def test_text_that_was_written_as_it_is_comes_back(tmp_path):
    """As in the tables of version 0.1, and in R Chicago's formats."""
    names = ['"open', '"both"', "=1+1", 'shut"', '""', *PLAIN]
    write_table(pd.DataFrame({"name": names, "n": 1}), tmp_path / "x.tsv", verbatim=True)
    assert (tmp_path / "x.tsv").read_text() == "name\tn\n" + "".join(f"{n}\t1\n" for n in names)
    assert load_table(tmp_path / "x.tsv")["name"].tolist() == names
