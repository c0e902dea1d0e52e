"""The Python examples of each page run in order, in one fresh process, in an empty folder."""

import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
EXAMPLE = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def examples_of(page):
    """One script in which each line has the number that it has on the page."""
    script = ""
    for example in EXAMPLE.finditer(page):
        script += "\n" * (page.count("\n", 0, example.start(2)) - script.count("\n"))
        script += textwrap.dedent(example[2])
    return script


SCRIPTS = {
    path.relative_to(ROOT).as_posix(): script
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
    if (script := examples_of(path.read_text(encoding="utf-8")))
}


def test_examples_keep_their_line_numbers():
    page = "# Title\n```python\na = 1\n```\n```sh\nls\n```\n- item\n  ```python\n  b = a\n  ```\n"
    assert examples_of(page) == "\n\na = 1\n" + "\n" * 6 + "b = a\n"


@pytest.mark.parametrize("page", SCRIPTS)
def test_the_examples_run(page, tmp_path):
    script, folder = tmp_path / "examples.py", tmp_path / "empty"
    script.write_text(SCRIPTS[page], encoding="utf-8")
    folder.mkdir()
    run = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
