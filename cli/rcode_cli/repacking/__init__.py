"""Rewrites HDF5 files and Zarr stores with another codec."""
