"""The paragraph for a paper states what ran, and nothing else."""

import html

import pytest

import coolerdiff
from coolerdiff.present.methods import paragraph


def test_it_states_the_run_and_is_in_the_report(result):
    text = (result.path / "methods.md").read_text()
    for said in (
        f"coolerdiff {coolerdiff.__version__}",
        "The reference was wt; the test was ko.",
        "at least 5 reads were tested at 10 kb",
        "no replicates",
        "false discovery rate of 0.001",
        "- Crane E",
    ):
        assert said in text
    assert "skipped" in result.info["analyses"]["compartments"]
    assert "compartments" not in text and "Lieberman" not in text and "Lund" not in text
    assert paragraph(result.info) in html.unescape((result.path / "report.html").read_text())


def test_it_follows_the_options_and_keeps_names_as_text(pair, tmp_path):
    options = {"analyses": "pixels", "min_lfc": 0.7, "max_dist": "300kb", "normalize": "depth"}
    own = coolerdiff.compare(
        *pair,
        tmp_path / "out",
        names=["<b>_wt_1", "ko"],
        resolutions="20kb",
        report=False,
        **options,
    )
    text = (own.path / "methods.md").read_text()
    for said in ("least change of 0.7", "beyond 300 kb", "equal depth", r"\<b\>\_wt_1;"):
        assert said in text
    assert not any(word in text for word in ("Boundaries", "Loops", "whole", "Stansfield"))


@pytest.mark.slow
def test_tiles_have_a_least_change_only_with_replicates(pair):
    record = coolerdiff.compare(*pair, resolutions="20kb", analyses="pixels", report=False).info
    assert "several sizes. " in paragraph(record)
    assert "several sizes, against a least change of 0.2" in paragraph(
        record | {"replicated": True}
    )
