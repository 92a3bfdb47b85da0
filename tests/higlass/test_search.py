"""The search box and the lists."""

from contextlib import closing

import cooler
import maps
import numpy as np
import pandas as pd
import pytest

import coolerdiff
from coolerdiff import InputError
from coolerdiff.higlass import app, listings
from coolerdiff.higlass.catalog import Catalog
from coolerdiff.higlass.places import entries, ordered
from coolerdiff.higlass.search import Search
from coolerdiff.io.bins import Bins
from coolerdiff.io.text.intervals import BEDPE
from coolerdiff.result.genes import GeneIndex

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


@pytest.mark.slow
def test_a_list_is_counted_paged_and_filtered(result, monkeypatch):
    monkeypatch.setattr(app, "MAX_PLACES", 3)
    regions = result.strongest_regions(None)
    with closing(Catalog(result)) as source:
        client = app.create_app(source).test_client()

        def listed(name="regions", **more):
            return client.get("/open/10000/list", query_string={"name": name, **more}).json

        places = [own for k in range(0, len(regions), 3) for own in listed(first=k)["places"]]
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


def rows_of(**fields):
    starts = np.array([3, 2, 1]) * M
    table = pd.DataFrame({"chrom": "chr1", "start": starts, "end": starts + 10})
    return entries(table, "abc", ["B to A"] * 3, [1, -3, 2], **fields)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("A to B", "a"),
        ("b_to_a chr1:0-3M", "b"),
        ("lost", "c"),
        ("change:gained", ""),
        ("sox", "ab"),
        ("gene:SOX2", "a"),
        ("bait:myc", "c"),
        ("17", "c"),
        ("id:1", ""),
    ],
)
def test_the_filter_reads_fields(text, found):
    changes = ["A_to_B", "B_to_A", "lost loop; more A"]
    rows = rows_of(change=changes, names=["PAX6, SOX2", "SOX21", "MYC-001;PVT1 17"])
    assert "".join(SEARCH.filter(rows, text)["label"]) == found


def test_a_list_is_sorted():
    orders = (ordered(rows_of(), order, SEARCH.bins) for order in ("", "size", "position"))
    assert ["".join(own["label"]) for own in orders] == ["abc", "bca", "cba"]


def test_genes_that_are_only_counted_have_names_too():
    index = GeneIndex(pd.DataFrame({"gene": list("ABCDE"), "chrom": "x", "tss": range(5)}))
    place = pd.Series(["x"]), pd.Series([0]), pd.Series([9])
    assert (index.names(*place), index.all_names(*place)) == (["A, B, C and 2 more"], ["A B C D E"])


def test_a_pair_of_baits_can_be_the_best_call_of_both():
    calls = pd.DataFrame(
        [
            ("c", 0, 9, "c", 50, 59, "A", 51.4, "B", 30),
            ("c", 50, 59, "c", 80, 89, "B", 17.4, ".", 9),
        ],
        columns=[*BEDPE, "bait_name", "score", "other_end_name", "count"],
    )
    best = listings.best_of_baits(calls)
    assert [own[0] for own in best["label"]] == ["A", "B"]
    assert all(own.startswith("score 51.4") for own in best["detail"])


@pytest.mark.slow
def test_a_row_opens_centred_at_the_resolution_of_its_test(result):
    with closing(Catalog(result)) as source:
        client = app.create_app(source).test_client()
        (gene, *_) = client.get("/open/20000/list?name=genes").json["places"]
        pixels = client.get("/open/20000/list?name=pixels").json
    assert gene["resolution"] == result.genes()["contact_resolution"][0] == 10_000
    assert [np.mean(own) for own in gene["window"]] == pytest.approx(
        [np.mean(gene["x"]), np.mean(gene["y"])], abs=10_000
    )
    assert pixels["all"] == len(result.calls(20_000)) > 0


@pytest.mark.slow
def test_a_wrong_token_is_said_to_be_wrong(result):
    with closing(Catalog(result)) as source:
        client = app.create_app(source, token="secret").test_client()
        assert "is wrong" in client.get("/?token=other").text
        assert "is wrong" not in client.get("/").text


@pytest.mark.slow
def test_the_bands_show_each_level_with_its_own_decay(tmp_path):
    means = maps.intensity(depth=3000.0)
    paths = [
        maps.write_cool(tmp_path / f"{k}.cool", maps.sparse(maps.draw(means**power, k)))
        for k, power in enumerate((1, 0.9, 0.8))
    ]
    sheet = pd.DataFrame({"sample": list("abc"), "path": paths, "day": list("xyz")})
    options = {"term": "day", "resolutions": "10kb", "analyses": "pixels", "report": False}
    result = coolerdiff.compare(samples=sheet, output=tmp_path / "out", **options)

    def shown(scene):
        tracks = scene.viewconf["views"][0]["tracks"]["top"]
        return [own["options"]["name"] for own in tracks if own["type"] == "linear-heatmap"]

    with closing(Catalog(result)) as source:
        assert shown(source.scene()) == ["day x", "day y", "day z"]
        assert shown(source.scene(levels="z,y")) == ["day z", "day y"]
        assert 'value="y" checked' in app.create_app(source).test_client().get("/?level=y").text
        for k, path in enumerate(paths):
            drawn = source.tilesets()[f"level-{k}"].map.tile(0, 0, 0)[:150, :150]
            raw = cooler.Cooler(str(path)).matrix(balance=False).fetch("chr1")
            slopes = [
                np.nanmedian(np.diag(x, 40)) / np.nanmedian(np.diag(x, 4)) for x in (drawn, raw)
            ]
            assert slopes[0] == pytest.approx(slopes[1], rel=0.1)
