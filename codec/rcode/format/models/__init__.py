"""Ways to turn a block into bytes."""
