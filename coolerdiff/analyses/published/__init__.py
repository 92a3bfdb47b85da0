"""The published tests, hicdiff and hiccompare."""
