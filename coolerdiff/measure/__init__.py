"""From the pixels of a fitted contig to measurements. Nothing here knows a contrast."""
