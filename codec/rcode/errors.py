"""The errors that every layer shares."""


class FormatError(ValueError):
    """Compressed data is damaged, cut short, foreign, too new or over a limit."""


class CutShort(FormatError):
    """Compressed data ends within a frame, or before the length that it once had."""

    def __init__(self, message: str = "the data is cut short") -> None:
        super().__init__(message)


class UnfinishedWarning(UserWarning):
    """A file lacks its end: its writer is still at work or was stopped, or it was cut short."""


class OutsideModel(ValueError):
    """A value that the family or the predictor cannot code, at a `position` in C order."""

    def __init__(self, value: float, position: int, reason: str) -> None:
        super().__init__(value, position, reason)
        self.value, self.position, self.reason = value, position, reason

    def __str__(self) -> str:
        return f"the value {self.value} at position {self.position} {self.reason}"
