"""What the commands say on standard error."""

import click

# Failures that a user's files or options can cause. FormatError is a ValueError.
USER_ERRORS = (ValueError, OSError, MemoryError, ImportError)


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
