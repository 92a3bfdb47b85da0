from pathlib import Path

import pandas as pd
import pytest

from coolerdiff.errors import InputError
from coolerdiff.io.text.named import named_files


def test_names_and_paths_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", "/home/me")
    for name in ("q=0.05.bed", "a,b.bed"):
        Path(name).touch()
    given = ["CTCF=wt.bed,~/ko.bed", "k27.bed.gz", "q=0.05.bed", "both=a,b.bed"]
    assert list(named_files(given)) == [
        ("CTCF", [Path("wt.bed"), Path("/home/me/ko.bed")]),
        ("k27", [Path("k27.bed.gz")]),
        ("q=0.05", ["q=0.05.bed"]),
        ("both", [Path("a,b.bed")]),
    ]
    assert dict(named_files({"one": "x", "two": ("x", "y")})) == {"one": ["x"], "two": ["x", "y"]}
    assert [name for name, _ in named_files([pd.DataFrame()])] == ["table"]


@pytest.mark.parametrize("text", ["CTCF=", "CTCF=wt.bed,", ""])
def test_an_empty_path_is_refused(text):
    with pytest.raises(InputError, match="name is missing"):
        list(named_files([text]))
