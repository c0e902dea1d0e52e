"""The errors that every layer shares."""


class FormatError(ValueError):
    """Compressed data is damaged, cut short, foreign, too new or over a limit."""
