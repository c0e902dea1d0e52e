"""A way to hear of compiling that does not import Numba."""

from collections.abc import Callable

# Called before each kernel that the cache lacks is compiled; the command explains the wait.
on_compile: list[Callable[[], None]] = []
# Called with the cause whenever a compiled kernel could not be kept.
on_unsaved: list[Callable[[Exception], None]] = []
