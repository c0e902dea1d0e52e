"""The benchmark's results as text, Markdown, CSV or JSON."""

import csv
import io
import json
import re
from collections.abc import Callable
from typing import Any

from rcode.analysis import wording
from rcode_cli.messages import printable
from rcode_corpora.timing import Row, Tables


def _columns(rows: list[Row]) -> list[str]:
    return list(dict.fromkeys(column for row in rows for column in row))


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return printable(value)
    return f"{value:,.0f}" if isinstance(value, int) or abs(value) >= 1000 else f"{value:.4g}"


def _grid(rows: list[Row]) -> tuple[list[list[str]], list[bool]]:
    """The cells under their headings, and which columns hold text. Empty columns are left out."""
    columns = [name for name in _columns(rows) if any(_cell(row.get(name)) for row in rows)]
    cells = [[_cell(row.get(name)) for name in columns] for row in rows]
    is_text = [any(isinstance(row.get(name), str) for row in rows) for name in columns]
    return [[name.replace("_", " ") for name in columns], *cells], is_text


def as_text(tables: Tables) -> str:
    lines = []
    for title, rows in tables.items():
        grid, is_text = _grid(rows)
        alignment = "".join("<" if text else ">" for text in is_text)
        lines += [f"{title}:", wording.table(grid, alignment), ""]
    return "\n".join(lines)


def as_markdown(tables: Tables) -> str:
    lines = []
    for title, rows in tables.items():
        grid, is_text = _grid(rows)
        grid = [[re.sub(r"[\\|`*<\[&]", r"\\\g<0>", cell) for cell in cells] for cells in grid]
        grid.insert(1, ["---" if text else "--:" for text in is_text])
        lines += [f"### {title.capitalize()}", "", *(f"| {' | '.join(row)} |" for row in grid), ""]
    return "\n".join(lines)


def as_csv(tables: Tables) -> str:
    """All tables under one header, with a column that says which one a row is from."""
    rows = [{"table": title, **row} for title, rows in tables.items() for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, _columns(rows), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _inert(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _inert(value: Any) -> Any:
    """Text that no spreadsheet takes for a formula."""
    return re.sub(r"^(?= *[=+@-])", "'", printable(value)) if isinstance(value, str) else value


def as_json(tables: Tables) -> str:
    return json.dumps(tables, indent=2) + "\n"


FORMATS: dict[str, Callable[[Tables], str]] = {
    ".txt": as_text,
    ".md": as_markdown,
    ".csv": as_csv,
    ".json": as_json,
}
