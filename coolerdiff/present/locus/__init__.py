"""The locus figure: maps as triangles, above the tracks and genes of the same range."""
