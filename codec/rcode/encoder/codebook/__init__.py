"""The search for a plan and its laws, in a time that follows the size of the block."""
