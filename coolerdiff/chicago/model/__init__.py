"""The model of Cairns et al. (2016), as R Chicago computes it. Arrays in, arrays out."""
