"""Silences a library's remarks on a damaged file, which is restored all the same."""

import contextlib
import logging
import re
import threading
import warnings
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def quiet(library: str) -> Iterator[None]:
    """Unlike `warnings.catch_warnings`, this may run on several threads at once."""
    thread, logger = threading.get_ident(), logging.getLogger(library)

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    rules: Any = warnings.filters
    rule = ("ignore", None, Warning, re.compile(rf"{library}\b|rcode\.encoder\.files"), 0)
    rules.insert(0, rule)
    logger.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        logger.removeFilter(is_from_elsewhere)
        with contextlib.suppress(ValueError):  # the filters have been reset
            rules.remove(rule)
