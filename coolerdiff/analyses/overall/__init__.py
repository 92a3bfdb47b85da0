"""Each structure as a whole."""

from coolerdiff.analyses.overall.analysis import Overall as Overall
