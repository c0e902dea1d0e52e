"""Command lines as gzip and zstd take them, with no command's name, and as tar writes them."""

import getopt
from collections.abc import Callable
from pathlib import Path

import click

_MODES = {
    "-z": "compress",
    "--compress": "compress",
    "-d": "decompress",
    "--decompress": "decompress",
    "-t": "test",
    "--test": "test",
    "-l": "info",
    "--list": "info",
}


def spelled_out(
    args: list[str], names: list[str], load: Callable[[str], click.Command]
) -> list[str]:
    """`args` with one of the commands' `names` first."""
    options = {name: _options(load(name)) for name in _MODES.values()}
    known = dict.fromkeys(_MODES, False)
    for takes_value in options.values():
        known |= takes_value
    short = "".join(flag[1] + ":" * value for flag, value in known.items() if len(flag) == 2)
    long = [flag[2:] + "=" * value for flag, value in known.items() if len(flag) > 2]
    try:
        given, files = getopt.gnu_getopt(args, short + "h", [*long, "help"])
    except getopt.GetoptError as error:
        hint = "; the smaller level is --level max" if error.opt.isdigit() else ""
        raise click.UsageError(error.msg + hint) from None

    modes = [_MODES[flag] for flag, _ in given if flag in _MODES]
    name = modes[-1] if modes else "compress"
    # `tar -I "rcode --level max"` adds -d to the same words, so another command's options pass.
    idle = set(known).difference(options[name]) if name != "compress" else set(_MODES)
    if not modes and files and files[0] in names and not Path(files[0]).exists():
        name, *files = files  # its options came first
    words = [name]
    for flag, value in given:
        if flag not in idle:
            words += [flag, value] if known.get(flag) else [flag]
    return [*words, "--", *files]


def _options(command: click.Command) -> dict[str, bool]:
    """Each way to write an option, and whether a value follows it."""
    return {
        flag: not option.is_flag
        for option in command.params
        if isinstance(option, click.Option)
        for flag in (*option.opts, *option.secondary_opts)
    }
