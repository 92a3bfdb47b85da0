"""The names and lengths of chromosomes, between files and maps."""

import pickle

import pandas as pd
import pytest
from maps import draw, intensity, sparse, write_cool

import coolerdiff
from coolerdiff import InputError
from coolerdiff.io.chromosomes import Chromosomes, match_names
from coolerdiff.io.text.aliases import with_aliases
from coolerdiff.io.text.genes import read_genes
from coolerdiff.io.text.intervals import read_blacklist, read_features, read_view

SIZES = {"chr1": 2_000_000, "chr2": 1_500_000}
ALIASES = {
    "UCSC": "# ucsc\tassembly\tgenbank\trefseq\nchr1\t1\tCM1.2\tNC_1.1\nchr2\t\tCM2.2\tNC_2.1\n",
    "UCSC's older": "NC_1.1\tchr1\trefseq\nNT_9\tchrUn\trefseq\nNC_2.1\tchr2\trefseq\n",
    "Ensembl's names": "NC_1.1,1\nNC_2.1,2\n",
    "a chain": "chr1 A\nA NC_1.1\nchr2 NC_2.1\n",
    "NCBI's report": "# Assembly name: x\n"
    "# Sequence-Name\tAssigned-Molecule\tGenBank-Accn\tRefSeq-Accn\tUCSC-style-name\n"
    "1\t1\tCM1.2\tNC_1.1\tna\n2\t2\tCM2.2\tNC_2.1\tna\nPART\t1\tKI9\tNT_9\tna\n",
}


def rows(*chroms, start=0, end=10):
    return pd.DataFrame({"chrom": chroms, "start": start, "end": end})


def test_padding_and_prefixes_make_no_difference():
    names = ["chr01", "chr10", "Chromosome_2", "chr00", "Mito", "chr100"]
    twins = match_names(names, ["Chr1", "Chr10", "Chr2", "Chr0", "chrM"])
    assert list(twins.values()) == ["Chr1", "Chr10", "Chr2", "Chr0", "chrM"]
    assert match_names(["chr1"], ["1", "01"]) == {}


def test_rows_on_other_chromosomes_are_counted_and_named():
    maps = Chromosomes(SIZES)
    assert len(read_blacklist(rows("Y", "01", "Un", "Un"), maps)) == 1
    assert maps.notes == ["In the table, 3 of 4 rows matched no chromosome of the maps: Un, Y."]


@pytest.mark.parametrize("form", ALIASES)
def test_tables_of_aliases(form, tmp_path):
    (tmp_path / "alias").write_text(ALIASES[form])
    maps = with_aliases(Chromosomes(SIZES), tmp_path / "alias")
    assert maps.match(["NC_1.1", "NC_2.1", "NT_9"]) == {"NC_1.1": "chr1", "NC_2.1": "chr2"}
    pairs = pd.DataFrame([["NC_2.1", 0, 9, "2", 50, 59]])
    assert read_features(pairs, maps).table.iloc[0].tolist() == ["chr2", "0", "9", "2", "50", "59"]


def test_aliases_of_another_genome_are_refused(tmp_path):
    (tmp_path / "alias").write_text("chrI\tNC_1\n")
    with pytest.raises(InputError, match=r"with those of the maps \(chr1"):
        with_aliases(Chromosomes(SIZES), tmp_path / "alias")


@pytest.mark.parametrize(
    ("length", "stated", "agrees"),
    [
        (10_000_000, 9_900_001, True),
        (10_000_000, 10_099_999, True),
        (10_000_000, 10_350_000, True),
        (10_000_000, 9_850_000, False),
        (10_000_000, 12_000_000, False),
        (10_000_123, 10_000_124, True),
        (10_000_123, 10_000_500, False),
        (16_571, 16_569, True),
    ],
)
def test_a_map_that_ends_at_a_whole_bin_tells_the_length_roughly(length, stated, agrees, tmp_path):
    maps = Chromosomes({"chr1": length}, {}, 100_000)
    path = tmp_path / "a.gff3"
    path.write_text(f"##sequence-region 1 1 {stated}\n1\t.\tgene\t5\t9\t.\t+\t.\tID=a\n")
    if agrees:
        assert read_genes(path, maps)["tss"].tolist() == [4]
        assert read_view(rows("1", end=stated), maps)["end"].tolist() == [min(length, stated)]
    else:
        with pytest.raises(InputError, match="another assembly"):
            read_genes(path, maps)


def test_genes_past_the_last_whole_bin_are_left_out_and_said():
    maps = Chromosomes(SIZES, {}, 100_000)
    genes = rows("1", "1", start=[5, 2_020_000], end=[9, 2_030_000]).assign(name="a", strand="+")
    assert read_genes(genes, maps)["start"].tolist() == [5]
    assert "1 of the genes lay beyond" in maps.notes[0]


@pytest.mark.slow
def test_aliases_pair_two_alleles_and_last_in_the_result(tmp_path):
    counts = [sparse(draw(intensity(SIZES, 400), seed)) for seed in (0, 1)]

    def compare(*tags, **options):
        pair = [
            write_cool(tmp_path / f"{k}{tag}.cool", own, {c + tag: n for c, n in SIZES.items()})
            for k, (tag, own) in enumerate(zip(tags, counts, strict=True))
        ]
        blacklist = rows("chr2", "chrY", end=500_000)
        quick = {
            "analyses": "pixels",
            "resolutions": "50kb",
            "names": "a,b",
            "maps": False,
            "report": False,
        }
        return coolerdiff.compare(*pair, blacklist=blacklist, **quick, **options)

    (tmp_path / "alias").write_text("chr1 chr1_mat chr1_pat\nchr2 chr2_mat chr2_pat\n")
    alleles, plain = compare("_mat", "_pat", chrom_alias=tmp_path / "alias"), compare("", "")
    pd.testing.assert_frame_equal(*(r.table().select_dtypes("number") for r in (alleles, plain)))
    assert "1 of 2 rows matched no chromosome of the maps: chrY" in alleles.summary()
    again = pickle.loads(pickle.dumps(Chromosomes.from_record(alleles.info)))
    assert again.match(["2", "chr1_pat"]) == {"2": "chr2_mat", "chr1_pat": "chr1_mat"}
