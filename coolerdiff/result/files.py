"""The files of a result. Writers and readers both take their names from here."""

from enum import StrEnum


class File(StrEnum):
    """Paths within the folder. ``{}`` stands for a resolution in bp, or for the name of a map."""

    RECORD = "run.json"
    REPORT = "report.html"
    VIEWCONF = "viewconf.json"
    TRACKS = "tracks"
    DIFF = "diff.mcool"
    MAP = "normalized/{}.mcool"
    TREND = "trend.{}.tsv"
    CALLS = "calls.{}.bedpe"
    REGIONS = "regions.{}.bedpe"
    FEATURES = "features.{}.bedpe"
    MEAN_COUNTS = "qc/decay.{}.tsv"
    DISPERSION = "qc/dispersion.{}.tsv"

    def at(self, part: int | str) -> str:
        return self.format(part)
