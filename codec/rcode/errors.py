"""The errors that every layer shares."""


class FormatError(ValueError):
    """Compressed data is damaged, cut short, foreign, too new or over a limit."""


class OutsideModel(ValueError):
    """A value that the family or the predictor cannot code, at a `position` in C order."""

    def __init__(self, value: float, position: int, reason: str) -> None:
        super().__init__(value, position, reason)
        self.value, self.position, self.reason = value, position, reason

    def __str__(self) -> str:
        return f"the value {self.value} at position {self.position} {self.reason}"
