"""Rules for the library's source that the linter does not know."""

import ast
import re
from collections import defaultdict
from pathlib import Path

LIBRARY = Path(__file__).parent.parent / "codec"
SOURCES = {path.relative_to(LIBRARY): path.read_bytes() for path in LIBRARY.rglob("*.py")}


def test_no_class_name_has_two_meanings():
    homes = defaultdict(list)
    for path, source in SOURCES.items():
        for name in re.findall(rb"^class _?(\w+)", source, re.MULTILINE):
            homes[name.decode()].append(str(path))
    del homes["Rcode"]  # the codec itself, as each host library's users spell it
    assert not {name: paths for name, paths in homes.items() if len(paths) > 1}


def is_shift(node):
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.LShift | ast.RShift)


def bare_shifts(source):
    """The lines where a shift meets another operator with no parentheses between them."""
    lines = source.splitlines(keepends=True)
    for node in ast.walk(ast.parse(source)):
        if not isinstance(node, ast.BinOp | ast.Compare):
            continue
        for inner in ast.iter_child_nodes(node):
            if isinstance(inner, ast.BinOp) and (is_shift(node) or is_shift(inner)):
                before = (
                    b"".join(lines[: inner.lineno - 1])
                    + lines[inner.lineno - 1][: inner.col_offset]
                )
                after = b"".join(lines[inner.end_lineno - 1 :])[inner.end_col_offset :]
                if not (before.rstrip().endswith(b"(") and after.lstrip().startswith(b")")):
                    yield inner.lineno


def test_no_shift_relies_on_precedence():
    assert sorted(bare_shifts(b"a << b + 1\n(a << b) + 1\nf(a >> 1 & 3)\na < 1 << b")) == [1, 3, 4]
    assert not [f"{path}:{line}" for path, text in SOURCES.items() for line in bare_shifts(text)]
