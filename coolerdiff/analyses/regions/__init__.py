"""Patches of the map that changed, with a false discovery rate over the patches."""

from coolerdiff.analyses.regions.analysis import Regions as Regions
