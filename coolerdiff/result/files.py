"""The files of a result, besides those that ``tables.py`` describes."""

from enum import StrEnum


class File(StrEnum):
    """Paths within the folder. ``{}`` stands for a resolution in bp, or for the name of a map."""

    RECORD = "run.json"
    REPORT = "report.html"
    METHODS = "methods.md"
    VIEWCONF = "viewconf.json"
    TRACKS = "tracks"
    MEASUREMENTS = "measurements"
    GIVEN_GENES = "measurements/given/genes.genes.parquet"
    DIFF = "diff.mcool"
    MAP = "normalized/{}.mcool"
    TREND = "trend.{}.tsv"
    REGION_TRACK = "tracks/regions.bedpe"
    CONTRASTS = "contrasts.{}.bedpe"
    PATTERNS = "patterns.tsv"
    GENE_RANKS = "genes.rnk"
    GENE_COMPARTMENT_RANKS = "genes.compartments.rnk"
    MEAN_COUNTS = "qc/decay.{}.tsv"
    DISPERSION = "qc/dispersion.{}.tsv"
    HOT_PIXELS = "qc/hot_pixels.{}.bedpe"

    def at(self, part: int | str) -> str:
        return self.format(part)
