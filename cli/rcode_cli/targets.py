"""Where outputs go: beside their inputs, or into a folder that mirrors them."""

import os
import stat
from pathlib import Path

from rcode_cli import messages
from rcode_cli.sources import SUFFIX, Entry, is_compressed


class Targets:
    """A folder that is the only input becomes `output_dir`. One of several keeps its name there."""

    def __init__(self, output_dir: str | None, has_several: bool, is_quiet: bool) -> None:
        self._root = Path(output_dir) if output_dir else None
        self._has_several, self._is_quiet = has_several, is_quiet
        self._owners: dict[str, Path] = {}

    def of(self, entry: Entry, beside: Path) -> Path:
        """No two inputs get the same, or -f and --rm would lose one of them."""
        target = beside
        if self._root and entry.folder:
            target = self._mirrored(self._root, entry.folder, beside)
        elif self._root:
            _create(self._root)
            target = self._root / beside.name
        source = Path(entry.name)
        owner = self._owners.setdefault(_identity(target), source)
        if owner is not source and _identity(owner) != _identity(source):
            raise ValueError(f"its output, {target}, is also that of {owner}")
        return target

    def mirror(self, top: str, folder: Path, skipped: list[Path]) -> bool:
        """Create a folder's twin, even if it stays empty, and name what the twin will lack."""
        assert self._root
        if folder != Path(top) and self._root.exists() and folder.samefile(self._root):
            return False
        # The names in a private folder stay private.
        _create(self._mirrored(self._root, top, folder), folder.stat().st_mode)
        for path in () if self._is_quiet else skipped:
            messages.say(f"{path}: left out, since {_reason(path)}")
        return True

    def _mirrored(self, root: Path, top: str, path: Path) -> Path:
        name = Path(os.path.abspath(top)).name if self._has_several else ""  # noqa: PTH100
        return root / name / path.relative_to(top)


def _identity(path: Path) -> str:
    return os.path.normcase(path.parent.resolve() / path.name)


def _create(folder: Path, like: int = 0o777) -> None:
    if not folder.is_dir():
        if not folder.parent.is_dir():
            _create(folder.parent)
        folder.mkdir(stat.S_IMODE(like) | stat.S_IRWXU, exist_ok=True)


def _reason(path: Path) -> str:
    if path.is_symlink():
        return "it is a link"
    if not path.is_file():
        return "it is not a regular file"
    return f"its name {'ends' if is_compressed(path) else 'does not end'} in {SUFFIX}"
