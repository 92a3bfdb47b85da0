"""What changed at each gene."""

from coolerdiff.analyses.genes.analysis import Genes as Genes
