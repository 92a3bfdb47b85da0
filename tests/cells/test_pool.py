import itertools
import re
import shlex
import shutil
from collections import Counter
from pathlib import Path

import cooler
import h5py
import numpy as np
import pandas as pd
import pytest
from support import refusal, run

import coolerdiff
from coolerdiff.experiment.sheet import read_sheet

SIZES = {"chr1": 2050, "chr2": 1000}
LABELS = [("A", "d1")] * 4 + [("A", "d2")] * 3 + [("B", "d1")] * 5
TABLE = pd.DataFrame(
    [(f"c{k}", *own) for k, own in enumerate(LABELS)], columns=["cell", "type", "donor"]
)


def bins_of(sizes=SIZES, size=100):
    return cooler.binnify(pd.Series(sizes), size)


def draw(seed, n_bins=31, reads=200):
    ends = np.sort(np.random.default_rng(seed).integers(n_bins, size=(reads, 2)))
    pixels = pd.DataFrame(ends, columns=["bin1_id", "bin2_id"])
    return pixels.groupby(["bin1_id", "bin2_id"]).size().reset_index(name="count")


def write(path, pixels, bins=None, **options):
    cooler.create_cooler(str(path), bins_of() if bins is None else bins, pixels, **options)
    return str(path)


def contacts(*uris, size=1):
    """The reads of each pair of places, as cooler reads them."""
    reads = Counter()
    for uri in uris:
        for row in cooler.Cooler(str(uri)).pixels(join=True)[:].itertuples():
            ends = (row.chrom1, row.start1 // size), (row.chrom2, row.start2 // size)
            reads[frozenset((chrom.removeprefix("chr"), at) for chrom, at in ends)] += row.count
    return reads


def pool_files(paths, output, **options):
    return coolerdiff.pool(pd.DataFrame({"path": paths, "type": "A"}), output, by="type", **options)


def statuses(pools):
    return dict(pools.cells.query("status != 'pooled'")[["cell", "status"]].to_numpy())


def members(pools):
    return pools.cells.groupby("sample")["cell"].agg(frozenset).to_dict()


@pytest.fixture(scope="module")
def scool(tmp_path_factory):
    path = tmp_path_factory.mktemp("cells") / "cells.scool"
    pixels = {name: draw(k) for k, name in enumerate(TABLE["cell"])}
    cooler.create_scool(str(path), bins_of(), pixels, assembly="toy", ordered=True)
    return path


@pytest.mark.slow
def test_pools_are_what_cooler_merge_makes(scool, tmp_path):
    TABLE.to_csv(tmp_path / "cells.csv", index=False)
    out = tmp_path / "out"
    said = run("pool", scool, "--cells", tmp_path / "cells.csv", "--by", "Type,donor", "-o", out)
    assert "Pooled 12 of 12 cells, with 2,400 reads, into 3 samples of 3 to 5 cells" in said.stdout
    assert "Without a replicate: B_d1." in said.stdout
    assert (out / "samples.tsv").read_text().splitlines() == [
        "sample\tpath\ttype\tdonor\tcells",
        "A_d1\tA_d1.cool\tA\td1\t4",
        "A_d2\tA_d2.cool\tA\td2\t3",
        "B_d1\tB_d1.cool\tB\td1\t5",
    ]
    for labels, rows in TABLE.groupby(["type", "donor"]):
        merged = str(tmp_path / "merged.cool")
        cooler.merge_coolers(merged, [f"{scool}::/cells/{name}" for name in rows["cell"]], 10**6)
        ours, theirs = cooler.Cooler(f"{out}/{'_'.join(labels)}.cool"), cooler.Cooler(merged)
        pd.testing.assert_frame_equal(ours.pixels(join=True)[:], theirs.pixels(join=True)[:])
        assert (ours.matrix(balance=False)[:] == theirs.matrix(balance=False)[:]).all()
        for key in ("sum", "nnz", "genome-assembly", "bin-size"):
            assert ours.info[key] == theirs.info[key]


def test_odd_cells_of_a_scool_are_named_and_every_read_is_accounted_for(scool, tmp_path):
    path = shutil.copy(scool, tmp_path)
    more = {"void": draw(0)[:0], "zeros": draw(0).assign(count=0), "copy": draw(0)}
    for name, pixels in more.items():
        write(f"{path}::/cells/{name}", pixels, mode="a")
    table = TABLE[TABLE["cell"] != "c11"].copy()
    table.loc[10, "donor"] = None
    rows = [("c1", "A", "d1"), ("c2", "B", "d1"), ("ghost", "A", "d1"), ("void", "A", "d1")]
    rows += [("zeros", "C", "d1"), ("copy", "B", "d1"), ("c3", "NA", "d1")]
    table = pd.concat([table, pd.DataFrame(rows, columns=table.columns)])
    pools = coolerdiff.pool(path, tmp_path / "out", cells=table, by=["type", "donor"])

    assert statuses(pools) == {
        "c2": "conflicting",
        "c10": "unlabelled",
        "c11": "unlisted",
        "ghost": "missing",
        "void": "empty",
        "zeros": "empty",
    }
    assert members(pools) == {
        "A_d1": {"c0", "c1", "c3"},
        "A_d2": {"c4", "c5", "c6"},
        "B_d1": {"c7", "c8", "c9", "copy"},
    }
    assert list(pools.samples["cells"]) == [3, 3, 4]
    assert pools.cells["reads"].sum() == 13 * 200
    for row in pools.samples.itertuples():
        uris = [f"{path}::/cells/{name}" for name in members(pools)[row.sample]]
        assert contacts(row.path) == contacts(*uris)
    assert len(list(tmp_path.glob("out/*.cool"))) == 3
    for words in (
        "Pooled 10 of 16 cells, with 2,000 reads",
        "2 cells without reads: void, zeros.",
        "1 cell in the .scool, but not in the table (200 reads): c11.",
        "1 cell in the table, but without a map: ghost.",
        "2 cells in several rows, and summed once: c1, c3.",
        "delete its row): copy.",
    ):
        assert words in pools.summary()


def test_odd_files_are_named(tmp_path, monkeypatch):
    (tmp_path / "in").mkdir()
    good = [write(tmp_path / f"in/{name}.cool", draw(k)) for k, name in enumerate("ab")]
    write(tmp_path / "in/unfilled.cool", iter([]), ordered=True)
    (tmp_path / "in/link.cool").symlink_to("a.cool")
    (tmp_path / "in/nothing.cool").touch()
    (tmp_path / "in/cut.cool").write_bytes((tmp_path / "in/a.cool").read_bytes()[:3000])
    files = ["a", "b", "link", "unfilled", "nothing", "cut", "gone"]
    rows = [f"{'a' if name == 'b' else name};{name}.cool;A" for name in files]
    lines = ["My cells", "", "Cell;PATH;type", *rows, "pathless;;A", "lost;a.cool::/x;A"]
    (tmp_path / "in/cells.csv").write_text("\r\n".join(lines))
    monkeypatch.chdir(tmp_path)
    said = run("pool", "--cells", "in/cells.csv", "--by", "type", "-o", "out").stdout

    fates = pd.read_table("out/cells.tsv")
    assert list(zip(fates["cell"], fates["status"], strict=True)) == [
        *[("a", "pooled")] * 2,
        ("unfilled", "empty"),
        ("nothing", "empty"),
        ("cut", "unreadable"),
        ("gone", "missing"),
        ("pathless", "missing"),
        ("lost", "missing"),
    ]
    assert fates["note"][0] == "in 2 rows, also as link"
    assert "1 cell with the name of another cell" in said
    assert contacts("out/A.cool") == contacts(*good)


@pytest.mark.slow
def test_cells_of_other_layouts_lose_no_read(tmp_path):
    uris = [
        write(tmp_path / "a.cool", draw(0, 21), bins_of({"chr1": 2050})),
        write(tmp_path / "b.cool", draw(1, 36), bins_of({"Y": 500, "2": 1000, "1": 2050})),
        write(tmp_path / "c.cool", draw(2, 61), bins_of(size=50)),
        write(tmp_path / "d.cool", draw(3).astype(float), dtypes={"count": float}),
        write(tmp_path / "e.cool", draw(4, 10), bins_of().iloc[np.r_[2:7, 20, 27:31]]),
        write(tmp_path / "f.cool", draw(5, 10), bins_of().iloc[np.r_[8:13, 20, 27:31]]),
        write(tmp_path / "upper.cool", upper := draw(6)),
    ]
    lower = upper.rename(columns={"bin1_id": "bin2_id", "bin2_id": "bin1_id"})
    square = pd.concat([upper, lower]).drop_duplicates()
    cooler.zoomify_cooler(uris[2], str(tmp_path / "z.mcool"), [50, 100], 10**6)
    paths = [
        *uris,
        write(tmp_path / "square.cool", square, symmetric_upper=False, triucheck=False),
        write(tmp_path / "lower.cool", lower, triucheck=False),
        str(tmp_path / "z.mcool"),
    ]
    for size, resolution in ((100, None), (300, "0.3kb")):
        pools = pool_files(paths, tmp_path / f"out{size}", resolution=resolution)
        (path,) = pools.samples["path"]
        assert cooler.Cooler(path).binsize == size
        assert contacts(path, size=size) == contacts(*uris, uris[6], uris[6], uris[2], size=size)


def test_sums_beyond_32_bits_are_exact(tmp_path):
    pixels = pd.DataFrame({"bin1_id": [0], "bin2_id": [1], "count": [2**31 - 1]})
    pool_files([write(tmp_path / f"{k}.cool", pixels) for k in range(3)], tmp_path / "out")
    assert list(contacts(tmp_path / "out/A.cool").values()) == [3 * (2**31 - 1)]


def test_only_groups_without_a_replicate_are_split(scool, tmp_path):
    pools = coolerdiff.pool(scool, tmp_path / "out", cells=TABLE, by="type,donor", split=2)
    assert read_sheet(pools.sheet)[["sample", "cells", "pool_of"]].to_numpy().tolist() == [
        ["A_d1", "4", "A_d1"],
        ["A_d2", "3", "A_d2"],
        ["B_d1_pool1", "3", "B_d1"],
        ["B_d1_pool2", "2", "B_d1"],
    ]
    uris = [f"{scool}::/cells/c{k}" for k in range(7, 12)]
    assert contacts(*pools.samples["path"][2:]) == contacts(*uris)
    assert "Split into random pools: B_d1." in pools.summary()

    mice = TABLE.rename(columns={"donor": "mouse"})
    options = {"cells": mice, "by": "type,mouse", "split": 2, "replicate": "mouse"}
    assert members(coolerdiff.pool(scool, tmp_path / "mice", **options)).keys() == set(
        pools.samples["sample"]
    )


@pytest.mark.slow
def test_a_split_depends_on_the_seed_and_the_group_alone(scool, tmp_path):
    numbers = itertools.count()

    def split(table, seed=0, n=3):
        output = tmp_path / str(next(numbers))
        return coolerdiff.pool(scool, output, cells=table, by="type", split=n, seed=seed)

    first = split(TABLE)
    assert "The table has the column donor" in first.summary()
    assert members(split(TABLE[::-1])) == members(first) != members(split(TABLE, seed=1))
    assert members(split(TABLE[7:])).items() <= members(first).items()
    few = split(TABLE[5:8])
    assert list(few.samples["sample"]) == ["A_pool1", "A_pool2", "B"]
    assert "Without a replicate: B. One cell cannot be split." in few.summary()


def test_any_labels_give_a_sheet_that_reads_back(scool, tmp_path):
    labels = ["L2/3", "L2 3", "../up", "#1", "a::b", "+/-", "+/+", "wt", "WT", 'a "b"', "é", "01"]
    table = pd.DataFrame({"sample": labels}, index=TABLE["cell"].to_list())
    pools = coolerdiff.pool(scool, tmp_path / "out", cells=table, by="sample")
    sheet = read_sheet(pools.sheet)
    assert list(sheet["original_sample"]) == labels
    assert sheet["sample"].str.casefold().is_unique
    assert sorted(sheet["path"]) == sorted(map(str, tmp_path.glob("out/*.cool")))
    assert "differ only in case were kept apart: wt, WT." in pools.summary()


def test_a_scool_without_a_table_is_one_group(scool, tmp_path):
    pools = coolerdiff.pool(scool, tmp_path / "out")
    assert pools.samples[["sample", "cells"]].to_numpy().tolist() == [["all", 12]]


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ("cell,type\nc1,A", ["--by", "kind"], "column kind"),
        ("cell,type\nx1,A", ["--by", "type"], "names a cell of"),
        ("cell,type\nc1,NA", ["--by", "type"], "no cell can be pooled"),
        ("cell,type,Type\nc1,A,B", ["--by", "type"], "two columns"),
        ("cell\ttype\n1\tc1\tA", ["--by", "type"], "more fields"),
        ("cell,type\nc1,A", [], "go together"),
        ("cell,type\nc1,A", ["--by", "type", "--split", "1"], "--split must be"),
        ("cell,type\nc1,A", ["--by", "type", "--replicate", "donor"], "must also be in --by"),
        ("cell,type\nc1,A", ["--by", "type", "-r", "150"], "do not add up to 150 bp"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(scool, tmp_path, table, options, words):
    (path := tmp_path / "cells.txt").write_text(table)
    assert words in refusal("pool", scool, "--cells", path, *options, "-o", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [path]


def test_too_many_groups_are_refused_before_any_map_is_read(tmp_path):
    table = pd.DataFrame({"path": [f"{k}.cool" for k in range(1001)], "type": range(1001)})
    with pytest.raises(coolerdiff.InputError, match="1,001 samples"):
        coolerdiff.pool(table, tmp_path / "out", by="type")


@pytest.mark.parametrize(
    ("column", "value", "words"),
    [("count", 0.5, "not whole"), ("count", np.nan, "NaN"), ("bin2_id", 31, "outside its bins")],
)
def test_a_failed_run_keeps_the_earlier_output(tmp_path, column, value, words):
    paths = [write(tmp_path / f"{k}.cool", draw(k), dtypes={"count": float}) for k in range(2)]
    pool_files(paths, tmp_path / "out")
    before = {path: path.read_bytes() for path in tmp_path.glob("out/*")}
    with h5py.File(paths[1], "r+") as file:
        file["pixels"][column][3] = value
    with pytest.raises(coolerdiff.InputError, match=rf"1\.cool .*{words}"):
        pool_files(paths, tmp_path / "out", force=True)
    assert {path: path.read_bytes() for path in tmp_path.glob("out/*")} == before


def test_two_assemblies_are_refused(tmp_path):
    other = bins_of({"chr1": 2020, "chr2": 1000})
    paths = [write(tmp_path / "a.cool", draw(0)), write(tmp_path / "b.cool", draw(1), other)]
    with pytest.raises(coolerdiff.InputError, match="different genomes"):
        pool_files(paths, tmp_path / "out")


@pytest.mark.slow
def test_the_manual_runs_on_real_cells(data, tmp_path, monkeypatch, undrawn):
    page = (Path(__file__).parents[2] / "docs/single-cells.md").read_text()
    monkeypatch.chdir(tmp_path)
    shutil.copyfile(data / "single_cells/cortex.scool", "cells.scool")
    shutil.copyfile(data / "single_cells/cortex_cells.tsv", "cells.tsv")
    table = pd.read_table("cells.tsv")
    table.assign(path="cells.scool::/cells/" + table["cell"]).to_csv("paths.csv", index=False)
    table.query("donor == '21yr'").to_csv("one_donor.tsv", sep="\t", index=False)
    said = ""
    for block in re.findall(r"^```shell\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        said += "".join(run(*shlex.split(line)[1:]).stdout for line in block.splitlines())

    with h5py.File("cells.scool") as file:
        reads = {name: cell["pixels/count"][:].sum() for name, cell in file["cells"].items()}
    for folder, cells in (("pools", table), ("split", pd.read_table("one_donor.tsv"))):
        sheet = read_sheet(f"{folder}/samples.tsv")
        pooled = sum(cooler.Cooler(path).pixels()["count"][:].sum() for path in sheet["path"])
        assert pooled == cells["cell"].map(reads).sum()
    assert f"Pooled 200 of 200 cells, with {sum(reads.values()):,} reads" in said
    assert (coolerdiff.Result("out").compartments()["qvalue"] < 0.05).any()
