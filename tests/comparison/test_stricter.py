"""In every table, a stricter setting keeps only calls that the looser one made."""

import itertools

import pytest

import coolerdiff
from coolerdiff.result.tables import TABLES, UNCHANGED

pytestmark = pytest.mark.slow
PLANTED = "decay,switches,shifts,boundaries,domains,stripes,loops,strength=0.7,blocks"
# Of --fdr and --min-lfc.
STRICTER = [(0.2, 0), (0.05, 0), (0.05, 0.001), (0.05, 0.3), (0.005, 0.3), (0.005, 0.8)]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    sizes = {"chromsizes": "24Mb,6Mb,4Mb,4Mb", "resolution": "20kb", "zooms": "40kb", "reads": "9M"}
    folder = tmp_path_factory.mktemp("stricter")
    return coolerdiff.simulate(folder / "maps", **sizes, plant=PLANTED, fold=4, trans=0.1)


def calls(result):
    """The called rows of each tested table, by the columns that say where they are."""
    found = {}
    for table in TABLES.values():
        if table.effect and (result.path / table.at(result.resolution)).exists():
            rows = result.read(table)
            rows = rows[~rows["change"].isin(UNCHANGED)] if "change" in rows else rows
            # A stripe's box is that of its base, if only the base is called.
            edges = "anchor|direction" if "anchor" in rows else "start|end|dist_m"
            places = rows.filter(regex=f"^(chrom|{edges})")
            found[table.name] = set(map(tuple, places.to_numpy().tolist()))
    return found


@pytest.mark.parametrize("design", ["1 v 1", "2 v 2", "slope"])
def test_a_stricter_setting_never_adds_a_call(made, design, tmp_path):
    sheet = made.samples.assign(path=[made.path / name for name in made.samples["path"]])
    asked = {"samples": sheet, "contrast": ("condition", "reference", "test")}
    if design == "1 v 1":
        asked["samples"] = sheet.drop_duplicates("condition")
    elif design == "slope":
        asked = {"samples": sheet.assign(dose=[0, 0.1, 0.9, 1]), "term": "dose", "numeric": "dose"}
    options = {"resolutions": "40kb", "at": "loops=20kb", "features": made.truth}
    first = coolerdiff.compare(**asked, **options, fdr=STRICTER[0][0], maps=False, report=False)
    each = [calls(first)]
    for k, (fdr, limit) in enumerate(STRICTER[1:]):
        own = coolerdiff.retest(first, tmp_path / str(k), fdr=fdr, min_lfc=limit, report=False)
        each.append(calls(own))
    print({name: [len(own[name]) for own in each] for name in each[0]})
    for setting, (looser, stricter) in zip(STRICTER[1:], itertools.pairwise(each), strict=True):
        added = {name: rows - looser[name] for name, rows in stricter.items()}
        assert {name: rows for name, rows in added.items() if rows} == {}, setting
    assert sum(len(each[-1][name]) < len(rows) for name, rows in each[0].items()) >= 8
