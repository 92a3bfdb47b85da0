"""Reading a result folder."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from coolerdiff.engine.folder import PathLike
from coolerdiff.errors import InputError, OutdatedResult
from coolerdiff.io.bins import Bins
from coolerdiff.io.cool.chunks import read_range
from coolerdiff.io.cool.hdf5 import open_for_reading
from coolerdiff.io.text.intervals import parse_range
from coolerdiff.io.text.tables import load_table
from coolerdiff.normalization.model import Model
from coolerdiff.result import tables
from coolerdiff.result.compared import Compared
from coolerdiff.result.files import File
from coolerdiff.result.genes import GeneIndex
from coolerdiff.result.record import (
    ZoomRecord,
    by_distance,
    findings,
)
from coolerdiff.result.segments import mark_segments
from coolerdiff.result.tables import Table
from coolerdiff.units import format_bp, parse_bp

# HiGlass cannot tell 0 from an absent pixel, so a log2 fold change of 0 is stored as this.
STORED_ZERO = np.float32(1e-4)
_ROWS_AT_ONCE = 1_000_000


def intervals(bins: Bins, first: np.ndarray, stop: np.ndarray | None = None) -> dict[str, Any]:
    """The three BED columns of the bins ``first``, or of the runs ``first:stop``."""
    chrom, start, end = bins.locate(first)
    names = pd.Categorical.from_codes(chrom, dtype=bins.categories)
    return {
        "chrom": names,
        "start": start,
        "end": end if stop is None else bins.locate(stop - 1)[2],
    }


def coordinates(bins: Bins, bin1: np.ndarray, bin2: np.ndarray) -> dict[str, Any]:
    """The six BEDPE columns of pixels."""
    ends = {"1": intervals(bins, bin1), "2": intervals(bins, bin2)}
    return {name + end: values for end, own in ends.items() for name, values in own.items()}


def pixel_table(
    pixels: Mapping[str, np.ndarray],
    bins: Bins,
    model: Model,
    names: Sequence[str],
    levels: Sequence[tuple[str, str]] = (),
) -> pd.DataFrame:
    """Pixels as ``diff.mcool`` stores them, with the columns of ``calls`` and ``dump``.

    ``levels`` gives the name and stem of each level of ``--test``.
    """
    bin1, bin2, log2fc = pixels["bin1_id"], pixels["bin2_id"], pixels["count"]
    factors = model.factors(bin1, bin2, np.column_stack([pixels[f"raw_{n}"] for n in names]))
    return pd.DataFrame(
        {
            **coordinates(bins, bin1, bin2),
            "log2fc": np.where(np.abs(log2fc) == STORED_ZERO, np.float32(0), log2fc),
            **{f"log2fc_{name}": pixels[f"log2fc_{stem}"] for name, stem in levels[1:]},
            **({"se": pixels["se"]} if "se" in pixels else {}),  # Format 3 added it.
            "pvalue": 10.0 ** -pixels["neglog10_p"].astype(float),
            "qvalue": 10.0 ** -pixels["neglog10_q"].astype(float),
            **{f"raw_{name}": pixels[f"raw_{name}"] for name in names},
            **{f"normalized_{n}": pixels[f"raw_{n}"] / factors[:, k] for k, n in enumerate(names)},
        }
    )


class ResultFolder(Compared):
    """The output of one comparison. Methods use the leading resolution unless given another.

    Attributes
    ----------
    path
        The folder.
    info
        The content of ``run.json``.
    """

    kind = "compare"

    def __init__(self, path: PathLike) -> None:
        super().__init__(path)
        if self.info["format_version"] == 1 and self.info["settings"]["normalize"] == "joint":
            warnings.warn(
                f"{path} was written by coolerdiff 0.1.0, whose effect sizes can be wrong where "
                "compartments or copy number differ; run compare again",
                OutdatedResult,
                stacklevel=2,
            )

    @property
    def resolutions(self) -> list[int]:
        return sorted(map(int, self.info["resolutions"]))

    @property
    def resolution(self) -> int:
        """The leading resolution: the one with the most calls."""
        return self.info["leading_resolution"]

    @cached_property
    def chromsizes(self) -> dict[str, int]:
        return dict(self.info["chromosomes"])

    @property
    def diff_path(self) -> Path:
        return self.path / File.DIFF

    @property
    def by_distance(self) -> bool:
        """Whether the samples' difference in decay was taken out of the changes."""
        return by_distance(self.info)

    @property
    def maps(self) -> dict[str, Path]:
        """The normalized map of the reference and of the test side; empty after ``--no-maps``."""
        sides = (self.info["reference"], self.info["test"]) if self.info["settings"]["maps"] else ()
        return {x["name"]: self.path / File.MAP.at(x.get("stem", x["name"])) for x in sides}

    def bins(self, resolution: int | str | None = None) -> Bins:
        size = self.resolution if resolution is None else parse_bp(resolution)
        if size not in self.resolutions:
            stored = ", ".join(map(format_bp, self.resolutions))
            raise InputError(f"{self.path} has no resolution {format_bp(size)}, only {stored}")
        return Bins(self.chromsizes, size)

    def level(self, resolution: int | str | None = None) -> ZoomRecord:
        """What ``run.json`` says of one resolution."""
        return self.info["resolutions"][str(self.bins(resolution).resolution)]

    def calls(self, resolution: int | str | None = None) -> pd.DataFrame:
        """The significant pixels."""
        return self.read(tables.PIXELS, resolution)

    def regions(self, resolution: int | str | None = None) -> pd.DataFrame:
        """The patches of the map that changed."""
        return self.read(tables.REGIONS, resolution)

    def changed_stripes(self) -> pd.DataFrame:
        """The stripes that were called, which are none if they were not analysed."""
        if self.findings(tables.STRIPES.owner):
            return self.changed(tables.STRIPES)
        return pd.DataFrame(columns=list(tables.STRIPES.types([])))

    def strongest_regions(
        self, most: int | None, resolution: int | str | None = None
    ) -> pd.DataFrame:
        """The regions with the smallest p, and among equals those with the largest change."""
        regions = self.regions(resolution)
        if "pvalue" not in regions:  # Format 1 did not test regions.
            regions = regions.assign(pvalue=regions["summit_pvalue"], qvalue=np.nan)
        return regions.iloc[np.lexsort((-regions["log2fc"].abs(), regions["pvalue"]))[:most]]

    def features(self, resolution: int | str | None = None) -> pd.DataFrame:
        """The rectangles given as ``features``, with their tests."""
        if self.info["settings"]["features"] is None:
            raise InputError(f"{self.path} was made without --features")
        return self.read(tables.FEATURES, resolution)

    def trend(self, resolution: int | str | None = None) -> pd.DataFrame:
        """The log2 factor that was removed from each sample, by region and distance."""
        return self._read(File.TREND, resolution)

    def decay(self, resolution: int | str | None = None) -> pd.DataFrame:
        """Each sample's mean count by distance, before and after normalization."""
        return self._read(File.MEAN_COUNTS, resolution)

    def dispersion(self, resolution: int | str | None = None) -> pd.DataFrame:
        """The variation that the test allowed, by distance and count, in the default method."""
        return self._read(File.DISPERSION, resolution)

    def table(self, region: str | None = None, resolution: int | str | None = None) -> pd.DataFrame:
        """All tested cis pixels, or those inside a range such as ``"chr5:10M-30M"``."""
        return pd.concat(self.table_chunks(region, resolution), ignore_index=True)

    def table_chunks(
        self,
        region: str | None = None,
        resolution: int | str | None = None,
        among: np.ndarray | None = None,
    ) -> Iterator[pd.DataFrame]:
        """:meth:`table` in pieces, of which there is at least one.

        ``among`` keeps only some pixels, each given as bin1 × the number of bins + bin2.
        """
        bins = self.bins(resolution)
        extent = (
            (0, len(bins)) if region is None else bins.extent(*parse_range(region, self.chromsizes))
        )
        model, levels = self.model(resolution), [(x["name"], x["stem"]) for x in self.levels]
        with self.open_diff(resolution) as group:
            start, stop = (int(group["indexes/bin1_offset"][row]) for row in extent)
            for at in range(start, max(stop, start + 1), _ROWS_AT_ONCE):
                end = min(at + _ROWS_AT_ONCE, stop)
                pixels = {name: read_range(data, at, end) for name, data in group["pixels"].items()}
                inside = pixels["bin2_id"] < np.minimum(
                    extent[1], model.contig_stop[pixels["bin1_id"]]
                )
                if among is not None:
                    keys = pixels["bin1_id"].astype(np.int64) * len(bins) + pixels["bin2_id"]
                    inside &= pd.Index(keys).isin(among)
                pixels = {name: values[inside] for name, values in pixels.items()}
                yield self.marked(pixel_table(pixels, bins, model, self.samples, levels))

    def bin_column(self, name: str, resolution: int | str | None = None) -> np.ndarray:
        """A column of the bin table of ``diff.mcool``."""
        with self.open_diff(resolution) as group:
            return read_range(group["bins"][name], 0, len(group["bins"][name]))

    def model(self, resolution: int | str | None = None) -> Model:
        """The fitted factors of all bins."""
        regions = [region["bins"] for region in self.level(resolution)["fitted"]]
        column = partial(self.bin_column, resolution=resolution)
        version = self.info["format_version"]
        return Model.load(self.samples, regions, self.trend(resolution), column, version)

    @contextmanager
    def open_diff(self, resolution: int | str | None = None) -> Iterator[h5py.Group]:
        """One resolution of ``diff.mcool``, as an HDF5 group."""
        with open_for_reading(self.diff_path) as file:
            yield file[f"resolutions/{self.bins(resolution).resolution}"]

    def findings(self, analysis: str) -> dict[str, Any] | None:
        """What ``run.json`` says of an analysis, or None if it was skipped or not asked for."""
        return findings(self.info, analysis)

    def path_of(self, table: Table, resolution: int | str | None = None) -> Path:
        return self.path / table.at(self.bins(resolution).resolution)

    def overall(self) -> pd.DataFrame:
        """Each structure as a whole: each sample's value, and the test of its change."""
        return self.read(tables.OVERALL)

    def scaling(self) -> pd.DataFrame:
        """P(s): each sample's share of its reads and its slope by band of distance, tested."""
        return self.read(tables.DECAY)

    def compartments(self) -> pd.DataFrame:
        """Each bin's compartment score in each sample, and the test of its change."""
        return self.read(tables.COMPARTMENTS)

    def compartment_strength(self) -> pd.DataFrame:
        """One row: each sample's compartment strength, and the test of its change."""
        return self.read(tables.COMPARTMENT_STRENGTH)

    def saddle(self) -> pd.DataFrame:
        """Observed over expected between classes of bins, from the most B to the most A."""
        return self.read(tables.SADDLE)

    def boundaries(self) -> pd.DataFrame:
        """Each boundary, with both sides' insulation and the test of their difference."""
        return self.read(tables.BOUNDARIES)

    def domains(self) -> pd.DataFrame:
        """Each domain, with the test of its enrichment over its surroundings."""
        return self.read(tables.DOMAINS)

    def domain_changes(self) -> pd.DataFrame:
        """The domains that merged or split, and the boundaries that moved."""
        return self.read(tables.DOMAIN_CHANGES)

    def stripes(self) -> pd.DataFrame:
        """Each stripe, with the test of its enrichment over its flanks."""
        return self.read(tables.STRIPES)

    def sites(self) -> pd.DataFrame:
        """The anchors at which stripes, a boundary or loops changed, each told once."""
        return self.read(tables.SITES)

    def loops(self) -> pd.DataFrame:
        """Each loop, with the test of its enrichment over its surroundings."""
        return self.read(tables.LOOPS)

    def pileups(self) -> pd.DataFrame:
        """Each side's mean observed over expected around the gained, lost and other loops."""
        return self.read(tables.PILEUPS)

    def trans(self) -> pd.DataFrame:
        """Each tested pair of bins on different chromosomes."""
        return self.read(tables.TRANS)

    def chromosome_pairs(self) -> pd.DataFrame:
        """Each pair of chromosomes, with the test of all the contacts between them."""
        return self.read(tables.CHROMOSOME_PAIRS)

    def copy_number(self) -> pd.DataFrame:
        """The segments and chromosomes whose copy number differs between the sides."""
        return self.read(tables.COPY_NUMBER)

    def rearrangements(self) -> pd.DataFrame:
        """Likely translocations and hot pixels, with the side that has them."""
        return self.read(tables.REARRANGEMENTS)

    def marked(self, table: pd.DataFrame) -> pd.DataFrame:
        """With the column that marks the rows in segments of changed copy number."""
        return mark_segments(table, self.copy_number()) if self.findings("copy_number") else table

    def genes(self) -> pd.DataFrame:
        """Each gene, with the test of its promoter, ranked. It needs a run with ``genes``."""
        return self.read(tables.GENES)

    def loci(self) -> pd.DataFrame:
        """The places where genes were called, ranked. It needs a run with ``genes``."""
        return self.read(tables.LOCI)

    def patterns(self) -> pd.DataFrame:
        """Each table's patterns and their mean courses. It needs three or more levels."""
        if "patterns" not in self.info:
            raise InputError(f"{self.path} has no patterns; they need --test with three levels")
        return load_table(self.path / File.PATTERNS)

    def gene_track(self) -> pd.DataFrame:
        """The genes as BED rows. Those that rank highest in :meth:`genes` score 1000."""
        return load_table(self._existing(tables.GENES.track)).rename(columns={"#chrom": "chrom"})

    def gene_names(self, table: pd.DataFrame, end: str = "", every: bool = False) -> list[str]:
        """The first genes, or ``every`` one, at each row's locus or at its anchor ``end``."""
        if not self.findings("genes"):
            return [""] * len(table)
        find = self._gene_index.all_names if every else self._gene_index.names
        return find(*(table[name + end] for name in ("chrom", "start", "end")))

    @cached_property
    def _gene_index(self) -> GeneIndex:
        return GeneIndex(load_table(self.path / tables.GENES.file, ("gene", "chrom", "tss")))

    def _read(self, file: File, resolution: int | str | None) -> pd.DataFrame:
        return load_table(self.path / file.at(self.bins(resolution).resolution))
