"""The published methods, hicdiff and hiccompare: their normalization and their tests."""
