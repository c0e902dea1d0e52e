"""A lossless compressor for bits and counts."""

from rcode.errors import FormatError

__all__ = ["FormatError"]
