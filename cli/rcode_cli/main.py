"""The entry point: finds the command, and turns every failure into one line."""

import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from rcode_cli import messages

# Each is the function of that name in the module of that name, imported only when it is used.
COMMANDS = [
    "compress",
    "decompress",
    "info",
    "test",
    "bench",
    "report",
    "regret",
]

_OWN_OPTIONS = ("-h", "--help", "-V", "--version")
_DECOMPRESS_FLAG = re.compile(r"--decompress$|-[cfkqrv]*d")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"rcode_cli.{cmd_name}"), cmd_name)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and _lacks_command(args):
            decompresses = any(map(_DECOMPRESS_FLAG.match, args))
            args = ["decompress" if decompresses else "compress", *args]
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except messages.USER_ERRORS as error:
            messages.error(error)
            ctx.exit(1)


def _lacks_command(args: list[str]) -> bool:
    """Whether rcode was called as gzip and zstd are, which is how tar calls it."""
    if not args:
        return not (sys.stdin.isatty() or sys.stdout.isatty())
    if args[0] in COMMANDS or args[0] in _OWN_OPTIONS:
        return False
    return args[0].startswith("-") or Path(args[0]).exists()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(None, "-V", "--version", package_name="rcode-codec", prog_name="rcode")
def rcode() -> None:
    """A lossless compressor for bits and counts.

    Without a command it works like gzip: "rcode FILE" compresses, "rcode -d FILE.rcd"
    restores, and with no file it filters standard input.
    """
    messages.explain_compiling()


def main() -> None:
    rcode(prog_name="rcode")
