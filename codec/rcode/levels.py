"""The levels that a user may ask for. Options name them without loading the encoder."""

from typing import Literal, get_args

Level = Literal["default", "max"]

LEVELS = get_args(Level)


def check_level(level: object) -> None:
    if level not in LEVELS:
        raise ValueError(f"level must be 'default' or 'max', not {level!r}")
