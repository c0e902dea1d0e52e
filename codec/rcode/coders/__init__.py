"""Entropy coders: probabilities in, bytes out. They know no family."""
