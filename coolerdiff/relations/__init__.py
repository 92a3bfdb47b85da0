"""``relate``: whether the folding changed together with expression, peaks or tracks."""
