"""The choices for data that is mostly zeros: arrays that hold them, and SciPy's matrices."""
