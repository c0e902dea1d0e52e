"""rcode compress"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import click
import numpy as np

from rcode.api import files, loading
from rcode.format import supplied
from rcode.levels import Level
from rcode_cli import messages, options, sources, transfer
from rcode_cli.sources import SUFFIX, Input

if TYPE_CHECKING:  # `rcode -d` reads this command's options, and must load no encoder
    from rcode.encoder.choice import Settings
    from rcode.encoder.files.raw import RawLayout


@click.command(short_help="Compress files.")
@transfer.shared_options
@options.threads
@options.level
@options.family
@options.predictor
@options.conditions
@options.prior
@options.raw
def compress(
    threads: int | None,
    level: Level,
    family: str | None,
    predictor: str | None,
    order: int | None,
    discount: float | None,
    prior: Any,
    dtype: np.dtype | None,
    shape: tuple[int, ...] | None,
    bits: bool,
    **shared: Any,
) -> None:
    """Compress each FILE to FILE.rcd, or standard input to standard output.

    Any file comes back byte for byte. The numbers in arrays, tables and images are modelled as
    numbers.
    """
    from rcode.api import saving

    conditions = None
    if prior is not None or order is not None or discount is not None:
        from rcode.api.conditioning import Conditions

        conditions = Conditions(family, predictor, order, discount, None, prior)
    settings = (
        conditions.settings() if conditions else saving.settings_for(level, family, predictor)
    )
    raw = options.raw_layout(dtype, shape, bits)
    messages.explain_missing_libraries(not shared["quiet"])
    transfer.run(transfer.Request(**shared), _Compressing(settings, threads, raw, conditions))


class _Compressing(NamedTuple):
    settings: "Settings"
    threads: int | None
    raw: "RawLayout | None"
    conditions: Any = None
    compresses: bool = True

    def target(self, source: Input, path: Path) -> Path:
        if sources.is_compressed(path):
            raise ValueError(f"its name ends in {SUFFIX} already: use -d to restore it, or -o")
        return path.with_name(path.name + SUFFIX)

    def convert(self, source: Input, write: transfer.Write) -> bool:
        from rcode.encoder import writing

        if self.raw and source.size is not None and not self.raw.fits(source.size):
            messages.say(
                f"{source.name}: warning: its {source.size:,} bytes do not fit the layout given;"
                " it will be restored exactly, but may compress badly"
            )
        if self.conditions:
            self.conditions.write_file(source.stream, write, self.raw)
        else:
            writing.write_file(source.stream, write, self.settings, self.threads, self.raw)
        return True

    def verify(self, source: Input, output: BinaryIO) -> None:
        source.stream.seek(0)
        output.seek(0)
        prior = self.conditions and self.conditions.prior
        with files.open_source(output) as written, supplied.given(None, prior):
            parts = loading.restored(written, 1 if prior else self.threads, max_bytes=None)
            is_same = all(bytes(part) == source.stream.read(len(part)) for part in parts)
        if not is_same or source.stream.read(1):
            raise ValueError("the output does not match it; did it change while being read?")
