"""The search box and the lists."""

from contextlib import closing

import pandas as pd
import pytest

from coolerdiff import InputError
from coolerdiff.higlass import app
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.search import Search
from coolerdiff.io.bins import Bins

M = 1_000_000
NAMES = pd.DataFrame(
    [("SOX2", "chr2", 5 * M, 5 * M + 10), ("HLA-A", "chr1", M, 2 * M)]
    + [("Y_RNA", "chr1", at, at + 100) for at in (3 * M, 4 * M)],
    columns=["name", "chrom", "start", "end"],
)
SEARCH = Search(Bins({"chr1": 50 * M, "chr2": 40 * M}, M // 10), NAMES, "gene")


@pytest.mark.parametrize(
    ("text", "x", "y", "marked"),
    [
        ("chr2", (50, 90), (50, 90), False),
        (" 2:27,000,000–29M ", (77, 79), (77, 79), False),
        ("chr2:27M-29M & chr2:27M-29M", (77, 79), (77, 79), False),
        ("chr1:1M-3M&chr2:1M-3M", (1, 3), (51, 53), False),
        ("chr1:49M-chr2:1M", (49, 51), (49, 51), False),
        ("chr1:1M–1.1M × 2M–2.1M", (2, 2.1), (1, 1.1), True),
        ("chr2:3M-3.1M chr1:1M-1.1M", (53, 53.1), (1, 1.1), True),
        ("chr1\t1000000\t3000000\tchr2\t0\t2000000\tloop 1\t0.5", (50, 52), (1, 3), True),
        ("chr1 1,500,000 2,000,000 name 5 +", (1.5, 2), (1.5, 2), True),
        ("chr1:1,250,000", (1.2, 1.3), (1.2, 1.3), True),
        ("sox2", (55, 55.1), (55, 55.1), True),
        ("HLA-A & SOX2", (55, 55.1), (1, 2), True),
    ],
)
def test_what_people_type_is_found(text, x, y, marked):
    found = SEARCH.find(text)
    assert [at / M for at in (*found.place.x, *found.place.y)] == pytest.approx([*x, *y])
    assert found.marked == marked


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("SOX", "no gene or chromosome SOX. Some names begin that way: SOX2"),
        ("chr9:1M-2M", "no chromosome 'chr9'"),
        ("chr2:41M-42M", "40,000,000 bp"),
        ("SOX2 & PAX6", "no gene or chromosome PAX6"),
        ("chr1\t0\t10\tchr9\t0\t10", "chr9"),
        ("1 " * 600, "longer than"),
    ],
)
def test_what_cannot_be_found_is_said(text, said):
    with pytest.raises(InputError, match=said):
        SEARCH.find(text)


def test_a_name_with_several_places_says_so():
    assert SEARCH.find("Y_RNA").note == "Y_RNA is also at chr1:4,000,000-4,000,100."


def test_a_list_is_counted_paged_and_filtered(result, monkeypatch):
    monkeypatch.setattr(app, "MAX_PLACES", 3)
    regions = result.strongest_regions(None)
    with closing(Catalog(result)) as source:
        client = app.create_app(source).test_client()

        def listed(name="regions", **more):
            return client.get("/open/10000/list", query_string={"name": name, **more}).json

        places = listed()["places"] + listed(first=3)["places"]
        assert listed()["all"] == len(regions) == len(places) > 3
        assert [place["sign"] > 0 for place in places] == list(regions["log2fc"] > 0)
        for place in places:
            found = source.search(10_000).find(place["label"], mark=True).place
            assert (found.x, found.y) == (place["x"], place["y"])
        assert listed(filter="LOST")["fitting"] == (regions["log2fc"] < 0).sum()
        assert listed(filter="sox2")["fitting"] == listed(filter="a.'2':0-300k")["fitting"] == 1
        assert listed("genes")["places"][0]["label"] == "<b>odd</b>"
        for name in source.listings(10_000).lists:
            assert listed(name)["all"] >= len(listed(name)["places"])
