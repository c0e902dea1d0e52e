"""The lines of a text that hold something, each with its number."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from rcode.analysis.readers.mapped import Data
from rcode.analysis.readers.numbers import counted
from rcode.analysis.readers.pages import Paged, Pages

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 2**17
LEAST_SAMPLE_LINES = 5
MAIN_SECTION = 0.9  # the share of the lines that makes one section of a file its data

_COMMENT = re.compile(r"\s*(%|#(?![A-Z/0]+[!?]|N/A))")  # but no spreadsheet's #DIV/0!
_HEADING = re.compile(r"\$\w+:|\[[^\W\d][\w ]*\]|<<[\w ]+>>")  # as instruments write them


class Lines(NamedTuple):
    """`total` counts the lines of the whole file that are not empty."""

    texts: Sequence[str]
    numbers: Sequence[int]
    total: int

    def cut(self, start: int, stop: int) -> "Lines":
        return Lines(self.texts[start:stop], self.numbers[start:stop], self.total)

    def sample(self) -> list[str]:
        """Evenly spaced lines. Comments are among them only if there is little else."""
        length = len(self.texts[len(self.texts) // 2]) + 1
        count = min(SAMPLE_LINES, max(SAMPLE_CHARACTERS // length, LEAST_SAMPLE_LINES))
        texts = list(self.texts[:: max(len(self.texts) // count, 1)])
        uncommented = [text for text in texts if not is_comment(text)]
        return uncommented if len(uncommented) > 1 else texts

    def skipped(self, used: int) -> list[str]:
        """A note on the file's other lines, if there are any."""
        return [f"{counted(self.total - used, 'other line')} skipped"] * (used < self.total)

    def span(self) -> str:
        first, last = self.numbers[0], self.numbers[-1]
        return f"line {first}" if first == last else f"lines {first}–{last}"


def is_comment(line: str) -> bool:
    return bool(_COMMENT.match(line))


def split_lines(data: Data) -> Lines:
    pages = Pages(data)
    if not pages.filled:
        raise ValueError("the file is empty")
    places = range(pages.filled)
    return Lines(Paged(pages, places, False), Paged(pages, places, True), pages.filled)


def main_section(lines: Lines) -> Lines:
    """The section that holds nearly all of a file with headings, such as a spectrum's $DATA."""
    headings = [
        at
        for at, text in enumerate(lines.texts)
        if text[0] in "$[<" and _HEADING.fullmatch(text.strip())
    ]
    bounds = itertools.pairwise([-1, *headings, len(lines.texts)])
    heading, stop = max(bounds, key=lambda pair: pair[1] - pair[0])
    return (
        lines.cut(heading + 1, stop) if stop - heading - 1 >= MAIN_SECTION * lines.total else lines
    )
