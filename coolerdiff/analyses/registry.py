"""The list of analyses, in the order of the summary and the report."""

from coolerdiff.analyses.compartments.analysis import Compartments
from coolerdiff.analyses.decay.analysis import Decay
from coolerdiff.analyses.features.analysis import Features
from coolerdiff.analyses.genes.analysis import Genes
from coolerdiff.analyses.levels.analysis import Levels
from coolerdiff.analyses.pixels.analysis import Pixels
from coolerdiff.analyses.protocol import Analysis
from coolerdiff.analyses.published.analysis import Published

ANALYSES: tuple[type[Analysis], ...] = (
    Levels,
    Decay,
    Compartments,
    Pixels,
    Published,
    Features,
    Genes,
)
