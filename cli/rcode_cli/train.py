"""`rcode train`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

import rcode
from rcode.api import atomic
from rcode_cli import messages, options


@click.command(short_help="Make a prior for short messages from samples.")
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the prior to this file.",
)
@click.option("-f", "--force", is_flag=True, help="Overwrite it.")
@options.family
@options.predictor
@options.conditions
@options.raw
@options.quiet
def train(
    files: tuple[Path, ...],
    output: Path,
    force: bool,
    family: str | None,
    dtype: np.dtype | None,
    shape: tuple[int, ...] | None,
    bits: bool,
    quiet: bool,
    **model: Any,
) -> None:
    """Learn from each FILE, or each file in a folder, what to expect of a message.

    Give the result to compress and decompress with --prior. The default family is categorical.
    """
    from rcode.analysis.readers import reading
    from rcode.api import conditioning

    messages.explain_compiling(not quiet)
    if output.exists() and not force:
        raise FileExistsError(f"{output} exists already; -f overwrites it")
    family, raw = family or "categorical", options.raw_layout(dtype, shape, bits)
    pair = conditioning.Conditions(family, **model).pair()
    paths = [path for name in files for path in (sorted(name.rglob("*")) or [name])]
    samples = []
    for path in paths:
        if path.is_dir() or path.resolve() == output.resolve() or not path.stat().st_size:
            continue
        try:
            if not raw and conditioning.holds_symbols(pair, conditioning.head_of(path)):
                samples.append(np.fromfile(path, np.uint8))
            else:
                samples.append(np.array(reading.read_numbers(path, raw=raw).values))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
    prior = rcode.train(samples, family, **model)
    with atomic.replacing(output, like=None) as file:
        file.write(prior.to_bytes())
    if not quiet:
        messages.say(f"{output}: the prior {prior.id} for {prior.pair}, from {prior.seen:,} values")
