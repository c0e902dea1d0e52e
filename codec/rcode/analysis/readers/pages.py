"""The filled lines of a text, which are split off a page at a time and never all held."""

import bisect
import functools
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from rcode.analysis.readers import mapped

PAGE_BYTES = 2**14
MOST_QUOTED_BYTES = 2**24  # of a cell that spans lines

_RELEASED_BYTES = 2**22
_EMPTY = ' \t,;|"\x1a\u00a0\ufeff'
_LINE_END = re.compile(rb"\r\n?|\n")
_CELL = r'(?:"(?:[^"]|"")*"|[^",;\t|]*)'
_OPEN_QUOTE = re.compile(rf'(?:{_CELL}[,;\t|])*+"(?:[^"]|"")*+')


class Page(NamedTuple):
    start: int  # in bytes
    stop: int
    lines_before: int
    filled_before: int


class Pages:
    """Rows of nothing but separators count as empty."""

    def __init__(self, data: mapped.Data) -> None:
        self._data, self._read_bytes = data, 0
        self._pages: list[Page] = []
        start = lines = self.filled = 0
        while start < len(data):
            stop, texts = self._page_from(start)
            self._pages.append(Page(start, stop, lines, self.filled))
            self.filled += sum(1 for text in texts if text.strip(_EMPTY))
            start, lines = stop, lines + len(texts) - 1
        self._firsts = [page.filled_before for page in self._pages]
        self._lines_of = functools.lru_cache(4)(self._lines_of_page)

    def runs(self, start: int, stop: int, of_numbers: bool) -> Iterator[Any]:
        """The texts, or the line numbers, of the filled lines from `start` to `stop`, in runs."""
        while start < stop:
            at = bisect.bisect_right(self._firsts, start) - 1
            first = self._firsts[at]
            run = self._lines_of(at)[of_numbers][start - first : stop - first]
            yield run
            start += len(run)

    def _page_from(self, start: int) -> tuple[int, list[str]]:
        """Where the page ends, which is outside any quoted cell, and its lines."""
        size = PAGE_BYTES
        while True:
            end = _LINE_END.search(self._data, start + size)
            stop = end.end() if end else len(self._data)
            texts, is_open = self._split(start, stop)
            if not is_open or stop == len(self._data) or size > MOST_QUOTED_BYTES:
                return stop, texts
            size = 2 * (stop - start)

    def _split(self, start: int, stop: int) -> tuple[list[str], bool]:
        text = self._data[start:stop].decode("utf-8" if start else "utf-8-sig", "replace")
        self._read_bytes += stop - start
        if self._read_bytes > _RELEASED_BYTES:
            self._read_bytes = 0
            mapped.release(self._data)
        texts = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        return texts, '"' in text and _join_quoted(texts)

    def _lines_of_page(self, at: int) -> tuple[list[str], np.ndarray]:
        page = self._pages[at]
        texts, _ = self._split(page.start, page.stop)
        filled = [bool(text.strip(_EMPTY)) for text in texts]
        numbers = np.flatnonzero(filled) + page.lines_before + 1
        return list(itertools.compress(texts, filled)), numbers


class Paged(Sequence[Any]):
    """The texts or the numbers of some lines. A slice without a step reads nothing."""

    def __init__(self, pages: Pages, places: range, of_numbers: bool) -> None:
        self._pages, self._places, self._of_numbers = pages, places, of_numbers

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        found = self._places[index]
        if not isinstance(found, range):
            return next(self._pages.runs(found, found + 1, self._of_numbers))[0]
        if found.step != 1:
            return [self[at] for at in range(len(self))[index]]
        return Paged(self._pages, found, self._of_numbers)

    def __iter__(self) -> Iterator[Any]:
        runs = self._pages.runs(self._places.start, self._places.stop, self._of_numbers)
        return itertools.chain.from_iterable(runs)


def _join_quoted(texts: list[str]) -> bool:
    """Move the rest of each quoted cell that spans lines up to the line where it begins.

    It returns whether a cell is left open.
    """
    opening = None
    for at, text in enumerate(texts):
        if text.count('"') % 2 == 0:
            continue
        if opening is not None:
            texts[opening : at + 1] = [" ".join(texts[opening : at + 1])] + [""] * (at - opening)
            opening = None
        elif _OPEN_QUOTE.fullmatch(text):
            opening = at
    return opening is not None
