"""Generators, peers and the benchmark."""
