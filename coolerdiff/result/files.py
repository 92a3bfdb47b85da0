"""The files of a result. Writers and readers both take their names from here."""

from enum import StrEnum


class File(StrEnum):
    """Paths within the folder. ``{}`` stands for a resolution in bp, for the name of a map,
    or in a track for ``reference``, ``test`` or ``delta``.
    """

    RECORD = "run.json"
    REPORT = "report.html"
    VIEWCONF = "viewconf.json"
    TRACKS = "tracks"
    DIFF = "diff.mcool"
    MAP = "normalized/{}.mcool"
    TREND = "trend.{}.tsv"
    CALLS = "calls.{}.bedpe"
    REGIONS = "regions.{}.bedpe"
    REGION_TRACK = "tracks/regions.bedpe"
    CONTRASTS = "contrasts.{}.bedpe"
    FEATURES = "features.{}.bedpe"
    DECAY = "decay.tsv"
    DECAY_TRACK = "tracks/decay_{}.bw"

    COMPARTMENTS = "compartments.tsv"
    COMPARTMENT_STRENGTH = "compartment_strength.tsv"
    SADDLE = "saddle.tsv"
    COMPARTMENT_TRACK = "tracks/compartments_{}.bw"

    BOUNDARIES = "boundaries.tsv"
    DOMAINS = "domains.tsv"
    INSULATION_TRACK = "tracks/insulation_{}.bw"

    LOOPS = "loops.bedpe"
    LOOP_TRACK = "tracks/loops.bedpe"
    PILEUPS = "pileups.tsv"

    TRANS = "trans.bedpe"
    CHROMOSOME_PAIRS = "chromosome_pairs.tsv"
    COPY_NUMBER = "copy_number.tsv"
    COPY_NUMBER_TRACK = "tracks/copy_number.bw"
    REARRANGEMENTS = "rearrangements.bedpe"

    GENES = "genes.tsv"
    GENE_TRACK = "tracks/genes.bed"

    MEAN_COUNTS = "qc/decay.{}.tsv"
    DISPERSION = "qc/dispersion.{}.tsv"
    HOT_PIXELS = "qc/hot_pixels.{}.bedpe"

    def at(self, part: int | str) -> str:
        return self.format(part)
