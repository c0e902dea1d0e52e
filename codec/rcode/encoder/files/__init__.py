"""Finds the arrays in a file, and where to cut it into blocks."""
