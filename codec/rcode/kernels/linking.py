"""Makes Numba compile a kernel and all that it calls as one unit, to save time.

Left alone, Numba optimises each function and makes machine code of it, and then links its IR into
the caller and does both again. Here only what Python can call gets that far.

This leans on Numba's internals: the steps of `JITCodeLibrary`, the code generator's
`_library_class` and engine, the typing context's `resolve_function_type`, a dispatcher's
`get_call_template`, and the three prefixes of symbols below. What it replaces in Numba, it replaces
only while a kernel compiles, when Numba's lock keeps every other thread from compiling.
"""

import gc
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from llvmlite import binding
from numba import types
from numba.core import codegen, compiler, errors, registry, targetconfig

_PYTHON_WRAPPER = "_ZN7cpython"
_C_WRAPPER = "cfunc."
_ENVIRONMENT = "_ZN08NumbaEnv"


class KernelCompiler(compiler.Compiler):
    """Numba's compiler, with savings that also reach the NumPy functions that a kernel calls."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        generator, typing = self.state.targetctx.codegen(), self.state.typingctx
        with ExitStack() as undo:
            if generator._library_class is not _Library:  # else another kernel is calling this one
                undo.callback(vars(generator).pop, "_library_class", None)
                generator._library_class = _Library
                undo.callback(vars(typing).pop, "resolve_function_type", None)
                typing.resolve_function_type = _remembering(typing.resolve_function_type)
            if gc.isenabled():  # it would search the growing IR again and again
                undo.callback(gc.enable)
                gc.disable()
            return super().compile_extra(function)


class Callee(registry.CPUDispatcher):
    """A function that is compiled for the types of constant arguments, and not for each value."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # A body that needs the value, as a vector's width or a tuple's index, fails without it.
        with suppress(errors.TypingError, AttributeError):
            return super().get_call_template(tuple(map(types.unliteral, arguments)), keywords)
        return super().get_call_template(arguments, keywords)


class _Library(codegen.JITCodeLibrary):
    """One function's IR. Unless Python can call it, it is only kept to be linked into others."""

    _is_only_linked = False  # as for a kernel that comes from the cache

    def add_ir_module(self, module: Any) -> None:
        """Numba adds the function, then any wrapper for Python, then any wrapper for C."""
        if not _has_symbol(module, _C_WRAPPER):
            self._is_only_linked = not _has_symbol(module, _PYTHON_WRAPPER)
        elif self._is_only_linked:
            return
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:  # Numba sets up the passes for these too
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if not self._is_only_linked:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_only_linked:
            super()._finalize_final_module()
            return
        # The one thing that must exist now: the global in which Numba puts the Python constants.
        for symbol in self._final_module.global_variables:
            name = symbol.name
            if name.startswith(_ENVIRONMENT) and not self._codegen._engine.is_symbol_defined(name):
                module = self._codegen._create_empty_module(name)
                self._codegen._add_module(binding.parse_assembly(f"{module}\n{symbol}"))
        self._finalized = True


def _has_symbol(module: Any, prefix: str) -> bool:
    return any(name.startswith(prefix) for name in module.globals)


def _remembering(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """Numba tries every signature of `+` at each use, in each round of inference."""
    signatures: dict[Any, Any] = {}

    def remembered(function: Any, arguments: Any, keywords: Any) -> Any:
        if keywords or not all(isinstance(argument, types.Type) for argument in arguments):
            return resolve(function, arguments, keywords)
        may_allocate = getattr(targetconfig.ConfigStack.top_or_none(), "nrt", None)
        key = function, tuple(arguments), may_allocate
        if key not in signatures:
            signatures[key] = resolve(function, arguments, keywords)
        return signatures[key]

    return remembered
