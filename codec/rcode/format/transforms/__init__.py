"""Ways to turn a block into parts, which other transforms or models code."""
