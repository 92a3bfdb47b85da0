"""Single pixels, tested on their counts."""

from coolerdiff.analyses.pixels.analysis import Pixels as Pixels
