"""What users call: compress, save and load, streams, rows, sparse matrices and the open API."""
