"""Options that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import numpy as np

import rcode
from rcode.format import names
from rcode.levels import LEVELS

if TYPE_CHECKING:
    from rcode.encoder.files.raw import RawLayout

Command = Callable[..., Any]


def _dtype(_: click.Context, __: click.Parameter, text: str | None) -> np.dtype | None:
    try:
        dtype = None if text is None else np.dtype(text)
    except (TypeError, ValueError, SyntaxError):
        raise click.BadParameter(f"{text!r} is not a NumPy dtype such as uint16 or >i4") from None
    if dtype is not None and (dtype.hasobject or not dtype.itemsize):
        raise click.BadParameter(f"{text!r} has no fixed size")
    return dtype


def _shape(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, ...] | None:
    if text is None:
        return None
    try:
        shape = tuple(map(int, text.lower().strip("(), ").replace("x", ",").split(",")))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not a shape such as 512,512 or -1,512") from None
    if (shape[0] < 1 and shape[0] != -1) or min(shape[1:], default=1) < 1:
        raise click.BadParameter("lengths must be positive, but the first may be -1")
    return shape


def _prior(_: click.Context, __: click.Parameter, path: Path | None) -> Any:
    try:
        return path and rcode.Prior.from_bytes(path.read_bytes())
    except rcode.FormatError as error:
        raise click.BadParameter(str(error)) from None


def _starting(choices: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completion for an option that is more than a choice, since parameters may follow a name."""
    return lambda _, __, typed: [choice for choice in choices if choice.startswith(typed)]


def group(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


level = click.option(
    "--level",
    type=click.Choice(LEVELS, case_sensitive=False),
    default="default",
    help="max is smaller and much slower.",
)
family = click.option(
    "--family",
    metavar="NAME",
    shell_complete=_starting(names.FAMILIES),
    help=f"Code under one family: {', '.join(names.FAMILIES)}.",
)
predictor = click.option(
    "--predictor",
    metavar="NAME",
    shell_complete=_starting(names.PREDICTORS),
    help=f"The family's predictor: {', '.join(names.PREDICTORS)}.",
)
conditions = group(
    click.option(
        "--order", type=int, metavar="K", help="A predictor for each run of K earlier values."
    ),
    click.option(
        "--discount", type=float, metavar="D", help="Scale the counts by D at each value."
    ),
)
prior = click.option(
    "--prior",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    callback=_prior,
    help="A file from rcode train.",
)
threads = click.option(
    "-T",
    "--threads",
    type=click.IntRange(min=0),
    metavar="N",
    callback=lambda _, __, count: count or None,
    help="Threads to use. The default, 0, is all cores.",
)
max_bytes = click.option(
    "--max-bytes", type=click.IntRange(min=0), metavar="N", help="Refuse to write more than this."
)
quiet = click.option("-q", "--quiet", is_flag=True, help="Print errors only.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
raw = group(
    click.option("--dtype", metavar="DTYPE", callback=_dtype, help="A raw file's values: uint16."),
    click.option("--shape", metavar="SHAPE", callback=_shape, help="A raw file's shape: -1,512."),
    click.option("--bits", is_flag=True, help="A raw file holds bits, eight to a byte."),
)


def raw_layout(
    dtype: np.dtype | None, shape: tuple[int, ...] | None, bits: bool
) -> "RawLayout | None":
    """What the three `raw` options say, if any was given."""
    from rcode.encoder.files.raw import RawLayout  # decompressing needs no encoder

    if bits and dtype is not None:
        raise click.UsageError("--bits and --dtype exclude each other")
    return RawLayout(dtype, shape, bits) if dtype is not None or shape or bits else None
