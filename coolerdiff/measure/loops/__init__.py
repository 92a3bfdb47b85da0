"""Finding loops in the pooled samples, and each sample's reads there."""
