"""The list of analyses, in the order of the summary and the report."""

from coolerdiff.analyses.boundaries.analysis import Boundaries
from coolerdiff.analyses.boundaries.domains import Domains
from coolerdiff.analyses.compartments.analysis import Compartments
from coolerdiff.analyses.decay.analysis import Decay
from coolerdiff.analyses.features.analysis import Features
from coolerdiff.analyses.genes.analysis import Genes
from coolerdiff.analyses.karyotype.copy_number import CopyNumber
from coolerdiff.analyses.karyotype.rearrangements import Rearrangements
from coolerdiff.analyses.levels.analysis import Levels
from coolerdiff.analyses.loops.analysis import Loops
from coolerdiff.analyses.pixels.analysis import Pixels
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.published.analysis import Published
from coolerdiff.analyses.regions.analysis import Regions
from coolerdiff.analyses.trans.analysis import Trans

ANALYSES: tuple[type[Analysis], ...] = (
    Levels,
    Decay,
    Compartments,
    Boundaries,
    Domains,
    Loops,
    Pixels,
    Regions,
    Published,
    Features,
    Trans,
    CopyNumber,
    Rearrangements,
    Genes,
)
