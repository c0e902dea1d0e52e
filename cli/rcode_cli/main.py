"""The entry point: finds the command, and turns every failure into one line."""

import io
import os
import sys
from importlib import import_module
from typing import Any, cast

import click
from click.shell_completion import CompletionItem

from rcode_cli import messages, shorthand

COMMANDS = [
    "compress",
    "decompress",
    "estimate",
    "info",
    "test",
    "repack",
    "report",
    "regret",
    "train",
    "compile",
    "bench",
]

_OWN_OPTIONS = ("-h", "--help", "-V", "--version")


def _load(name: str) -> click.Command:
    """The function of that name in the module of that name, imported only when it is used."""
    return getattr(import_module(f"rcode_cli.{name}"), name)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _load(cmd_name) if cmd_name in COMMANDS else None

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[CompletionItem]:
        return super().shell_complete(ctx, incomplete) or [CompletionItem(incomplete, type="file")]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing and _lacks_command(args, ctx):
            args = shorthand.spelled_out(args, COMMANDS, _load)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except messages.USER_ERRORS as error:
            messages.error(error)
            ctx.exit(1)


def _lacks_command(args: list[str], context: click.Context) -> bool:
    """Whether rcode was called as gzip and zstd are, which is how tar calls it."""
    if not args:
        return not sys.stdin.isatty()
    if args[0] in COMMANDS or args[0] in _OWN_OPTIONS:
        return False
    if args[0].isalpha() and not os.path.lexists(args[0]):  # more likely a mistyped command
        context.fail(f"No such command or file: {args[0]!r}.")
    return True


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(None, "-V", "--version", package_name="rcode-codec", prog_name="rcode")
@click.pass_context
def rcode(context: click.Context) -> None:
    """A lossless compressor for bits and counts.

    Without a command it works like gzip: "rcode FILE" compresses, -d restores, -t tests and -l
    lists, and with no file it filters standard input.
    """
    from rcode_cli import interrupts

    messages.explain_compiling()
    if context.invoked_subcommand != "bench":  # which must live to clear away its own files
        context.with_resource(interrupts.discarding_unfinished())


def main() -> None:
    # Python leaves None for a stream that the shell has closed. Data must fail there, and
    # messages vanish.
    for name, mode, access in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))
    # As on standard error. On Windows a redirected stream is in a code page that lacks π.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(errors="backslashreplace")
    rcode(prog_name="rcode")
