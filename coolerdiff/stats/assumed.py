"""Every variation between libraries that a test assumes, and every least change of a call."""

from enum import Enum
from typing import Any


class Assumed(Enum):
    """Each has a ``size`` and its ``basis``. An SD is that of one sample, in log2, unless the basis
    gives another unit. It stands in where replicates are lacking, or too few rows can teach it.
    """

    PIXEL_RATIO_VARIANCE = (
        0.012,
        "The most that the natural log of two maps' ratio is taken to vary, unless they vary more "
        "from one pixel to the next. Real replicates stay below it.",
    )
    VARIABLE_PIXEL_FACTOR = (
        4,
        "Some pixels have this many times that variance, as between unlike compartments.",
    )
    VARIABLE_PIXEL_SHARE = (
        0.01,
        "The share of such pixels. It keeps the FDR of simulated cultures that vary by 5%.",
    )
    TILE_SD = (
        0.08,
        "In natural logs. Noise that neighbouring pixels share does not average out in a tile. "
        "Real replicates differ by up to about this much.",
    )
    TILE_LEAST_CHANGE = (
        0.2,
        "A tile of tight replicates can show less, but no normalization is so exact.",
    )
    CELL_SD = (
        1.0,
        "A band's share, and the strength of the compartments, vary by 0.2 to 0.7 between cells.",
    )
    DONOR_CELLS = 50, "Donors are taken to differ as much as random pools of this many cells."
    POOL_CELLS = 10, "The number of cells in a pool, if the sheet does not give it."
    DECAY_SD = 0.08, "How much a band's share varies between real replicates of equal background."
    DECAY_REPLICATED_SD = 0.04, "With replicates, which have the main say, a band starts from this."
    DECAY_LEAST_CHANGE = 0.05, "Libraries of one culture differ by this much in a band's share."
    COMPARTMENT_LEAST_CHANGE = (
        0.15,
        "Batches of one condition shift a bin's score by up to this. A score must also lie this "
        "far from zero to be clearly A or B.",
    )
    COMPARTMENT_SD = 0.12, "The least that is assumed of a bin's score."
    COMPARTMENT_SD_SHARE = 0.11, "Real replicates vary by up to this share of the scores' spread."
    STRENGTH_SD = 0.03, "The least that is assumed of the log2 strength of the compartments."
    STRENGTH_SD_SHARE = 0.05, "Real replicates also vary by up to this share of the log2 strength."
    STRENGTH_LEAST_CHANGE = 0.05, "Libraries of one culture differ by this much in log2 strength."
    BOUNDARY_SD = 0.07, "The insulation scores of bulk replicates vary by 0.04 to 0.06."
    BOUNDARY_LEAST_CHANGE = 0.05, "Balancing moves a score about this far when only others change."
    DOMAIN_SD = 0.09, "A domain's enrichment varies by 0.03 to 0.09 between bulk replicates."
    DOMAIN_LEAST_CHANGE = 0.1, "A domain moves about this far when a boundary or neighbour changes."
    LOOP_SD = 0.15, "How much a loop's enrichment is taken to vary between libraries."
    LOOP_LEAST_CHANGE = 0.05, "Many replicates show shifts this small in loops beside a change."
    STRIPE_SD = 0.05, "How much a stripe's enrichment is taken to vary between libraries."
    STRIPE_SD_SHARE = 0.05, "A strong stripe is also taken to vary by this share of its log2."
    STRIPE_LEAST_CHANGE = 0.15, "A stripe moves about this far when a site beside it changes."
    STRIPE_SMALL_CHANGE = (
        0.3,
        "Balancing moves a whole row by less than this when a strong loop on it changes. A smaller "
        "change of a stripe must also show against the other arm of its row.",
    )
    SHIFT_SD = 0.05, "Of the difference in insulation between two bins less than a window apart."
    SET_SD = 0.015, "The least by which a whole set's enrichment differs between libraries."
    SET_SD_SHARE = 0.04, "Real replicates also vary by about this share of its log2 enrichment."
    SET_LEAST_CHANGE = 0.04, "Batches differ by this much, however well their replicates agree."
    SET_ROW_SD = 0.1, "How much each row of a set is taken to vary on its own."
    LOOP_SIZE_SD = 0.15, "How much the typical size of a loop is taken to vary between libraries."
    CHROMOSOME_PAIR_SD = 0.1, "The least that is assumed of all contacts between two chromosomes."
    NOISE_CORRELATION_SD = (
        0.1,
        "As a correlation. The difference of two real replicates goes about this closely with "
        "marks of active chromatin, one way or the other.",
    )
    GENE_LEAST_CHANGE = (
        0.585,
        "1.5-fold, as is customary for expression. A gene is called only if its compartment score "
        "or a loop changed by more.",
    )
    GENE_LEAST_PIXEL_CHANGE = 1.0, "Twofold, since a gene's pixel is the best of the many in reach."
    GENE_LEAST_MEAN_CHANGE = (
        0.263,
        "1.2-fold, for a gene's boundary or stripe. These are means of many contacts, of which "
        "only some change.",
    )

    def __init__(self, size: float, basis: str) -> None:
        self.size, self.basis = size, basis

    @classmethod
    def described(cls) -> dict[str, dict[str, Any]]:
        """As ``run.json`` records them."""
        return {own.name.lower(): {"size": own.size, "basis": own.basis} for own in cls}
