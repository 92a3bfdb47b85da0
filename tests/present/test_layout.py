"""The pages in Chromium: on paper, and on a phone."""

import re
import shutil
import subprocess
from dataclasses import replace

import maps
import numpy as np
import pytest
from support import need

import coolerdiff
from coolerdiff.present.page import panel, write_page
from coolerdiff.present.reading import Scope
from coolerdiff.present.similarity import Similarity

pytestmark = pytest.mark.slow

SIZES = {f"chr{k}": 450_000 for k in range(1, 24)}
NAMES = [
    f"2024_lab_HCT116_{side}_rep{k}.hg38.nodups.mapq_30.1000" for side in ("wt", "ko") for k in "12"
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Many chromosomes, five changes, and a pipeline's long names."""
    folder, means = tmp_path_factory.mktemp("layout"), maps.intensity(SIZES, 3000.0)
    changed = means.copy()
    for first in range(0, 5 * 45, 45):
        changed[first + 10 : first + 13, first + 25 : first + 28] *= 4
    files = [
        maps.write_cool(folder / f"{name}.cool", maps.sparse(maps.draw(own, seed)), SIZES)
        for seed, (name, own) in enumerate(
            zip(NAMES, [means, means, changed, changed], strict=True)
        )
    ]
    options = {"names": NAMES, "resolutions": "10kb", "analyses": "pixels"}
    return coolerdiff.compare(files[:2], files[2:], folder / "out", **options)


def printed(browser, path):
    """The text of each sheet of paper."""
    need(shutil.which("pdftotext"), "pdftotext")
    with browser.new_page() as page:
        page.goto(path.as_uri())
        pdf = page.pdf(format="A4", margin=dict.fromkeys(("top", "left", "right", "bottom"), "1cm"))
    command = ["pdftotext", "-layout", "-", "-"]
    return subprocess.run(command, input=pdf, capture_output=True).stdout.decode().split("\f")


def test_on_paper_maps_follow_their_caption_and_no_row_is_lost(browser, report):
    sheets = printed(browser, report.path / "report.html")
    marks = [re.findall(r"\d\. chr\d+:|log2 change +−", sheet) for sheet in sheets]
    order = ["".join("m" if "log2" in mark else "c" for mark in own) for own in marks]
    assert "".join(order) == "cm" * 5
    assert all(re.fullmatch("(cm)*", own) for own in order)
    assert re.findall(r"(chr\d+) +[\d,]+ +\d+ +\d+", "".join(sheets)) == list(SIZES)


def test_a_table_of_many_columns_is_whole_on_paper(browser, tmp_path):
    header = [f"heading_number_{k}" for k in range(24)]
    rows = [[f"0.{k:02}{row}456" for k in range(24)] for row in range(3)]
    template = tmp_path / "wide.html"
    template.write_text(
        '{% extends "base.html" %}{% import "macros.html" as m %}'
        "{% block content %}{{ m.table(header, rows) }}{% endblock %}"
    )
    write_page(tmp_path / "page.html", template, header=header, rows=rows)
    words = set(" ".join(printed(browser, tmp_path / "page.html")).split())
    assert words >= {*header, *(cell for row in rows for cell in row)}


def test_on_a_phone_nothing_is_off_the_page(browser, report):
    with browser.new_page(viewport={"width": 360, "height": 700}) as page:
        page.goto((report.path / "report.html").as_uri())
        hidden = "[document.documentElement, ...document.querySelectorAll('.scroll')]"
        assert not any(page.evaluate(f"{hidden}.map((own) => own.scrollWidth - own.clientWidth)"))
        assert page.inner_text("h1") == "ko_rep1, ko_rep2 against wt_rep1, wt_rep2"
        assert NAMES[0] in page.inner_text("#sides")
        assert "1. wt_rep1" in page.inner_text("#correlations")


def test_samples_that_lie_together_share_a_label(report):
    similarity, (_, ax) = Similarity.of(Scope(report, 10_000)), panel()
    replace(similarity.components, points=np.array([[0, 0], [0.01, 0.01], [1, 0], [1, 0.3]])).draw(
        ax
    )
    assert {text.get_text() for text in ax.texts} == {"1, 2", "3", "4"}
    assert ax.legend_.texts[0].get_text() == "reference: wt_rep1, wt_rep2"
