"""What the commands say on standard error."""

import sys
import threading

import click

# Failures that a user's files or options can cause. FormatError is a ValueError.
USER_ERRORS = (ValueError, OSError, MemoryError, ImportError)
ERASE_LINE = "\r\x1b[K"

_unexplained = threading.Lock()  # taken for good by the first thread that compiles


def printable(text: object) -> str:
    """`text` with control characters escaped, so that a file's name cannot steer a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in str(text))


def say(text: str) -> None:
    click.echo(f"rcode: {printable(text)}", err=True)


def error(cause: BaseException, name: object = None) -> None:
    """Explain a failure in one line. `name` is the file that was being worked on."""
    text = "out of memory" if isinstance(cause, MemoryError) else str(cause)
    if isinstance(cause, OSError) and cause.strerror:
        name, text = cause.filename or name, cause.strerror
    say(f"{name}: {text}" if name else text)


def sizes(before: int | None, after: int) -> str:
    if not before:
        return f"{after:,} bytes"
    return f"{before:,} -> {after:,} bytes ({after / before:.1%})"


def explain_compiling(is_wanted: bool = True) -> None:
    """On a terminal, say once why a first run is slow."""
    from rcode.kernels.compiling import on_compile  # late, so that click catches an early Ctrl-C

    on_compile[:] = [_say_compiling] if is_wanted and sys.stderr.isatty() else []


def explain_missing_libraries(is_wanted: bool = True) -> None:
    """Say once what to install, if a file's format needs a library that is not there."""
    from rcode.encoder.files.locating import missing_words, on_missing

    unsaid = threading.Lock()

    def explain(format_name: str, library: str) -> None:
        if unsaid.acquire(blocking=False):
            say(f"{missing_words(format_name, library)}; without it they are coded as bytes")

    on_missing[:] = [explain] * is_wanted


def _say_compiling() -> None:
    if _unexplained.acquire(blocking=False):
        click.echo(ERASE_LINE, err=True, nl=False)  # a progress bar may be there
        say("compiling for this processor; it takes some seconds, and only the first time")
