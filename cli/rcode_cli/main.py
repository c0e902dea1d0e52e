"""The entry point: finds the command, and turns every failure into one line."""

import os
import signal
import sys
from importlib import import_module
from types import FrameType
from typing import Any

import click

from rcode_cli import messages

# Each is the function of that name in the module of that name, imported only when it is used.
COMMANDS: list[str] = []


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(import_module(f"rcode_cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except messages.USER_ERRORS as error:
            messages.error(error)
            ctx.exit(1)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(None, "-V", "--version", package_name="rcode-codec", prog_name="rcode")
def rcode() -> None:
    """A lossless compressor for bits and counts."""


def main() -> None:
    rcode()
