"""Jobs, their scratch files, and outputs that appear whole or not at all."""
