"""Contacts between chromosomes."""

from coolerdiff.analyses.trans.analysis import Trans as Trans
