"""Turns a file into the numbers that it holds, for a report."""
