"""Frames, blocks, checksums and limits. Nothing here knows a model's insides."""
