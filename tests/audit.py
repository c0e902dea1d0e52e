"""Decodes the frozen files, and lists the arithmetic on the way that machines may round apart.

It needs a process of its own, in order to see the tables that are built on import or kept.
"""

import ast
import functools
import importlib.util
import json
import re
import sys
from pathlib import Path

_CALLED = re.compile(r"^declare [^@]*@\"?([\w.]+)", re.MULTILINE)
# Integer work, the operations that IEEE 754 rounds exactly, and Numba's and Python's runtimes.
_EXACT = re.compile(
    r"sqrtf?$|_?Py|NRT_|numba_(gil|do_raise|unpickle|runtime|adapt|extract)"
    r"|llvm\.(mem|lifetime|assume|expect|prefetch|trap|experimental\.noalias|is\.fpclass|masked"
    r"|x86\.(atomic|avx2\.permd|avx512\.(vpermi2var\.d|mask\.(expand|compress)))"
    r"|[su](min|max|cmp|add|sub|mul)|abs|ct[ltp]|fsh[lr]|bswap|bitreverse"
    r"|vector\.reduce\.(add|and|x?or|[su]m)|sqrt|fabs|floor|ceil|trunc|l?l?rint|copysign)"
)
_LOOSE = re.compile(r"= (?:tail )?\w+ (fast|reassoc|contract|afn|arcp|nnan|ninf|nsz)\b|= (frem) ")
_INEXACT = re.compile(
    r"((np|math)\.(log|exp(m1|2)?$|pow|float_power|l?gamma|erf|cbrt|hypot|(a|arc)?(sin|cos|tan))"
    r"|pow$|scipy\.special)"
)
_EXACT_POWER = re.compile(r"(2|10|256|2\.0) \*\* ")
# These raise Python's integers to powers, which is exact.
WHOLE_POWERS = {
    "bit_mixtures.py: <module>",
    "coding.py: _laws",
    "counters.py: _last_step",
    "scan.py: _paths",
    "snml.py: <module>",
}


def faults_in_ir(ir):
    """Calls of libm, fused multiply-adds and fast-math flags."""
    calls = {name for name in _CALLED.findall(ir) if not _EXACT.match(name)}
    return sorted(calls | {"".join(flag) for flag in _LOOSE.findall(ir)})


def ir_of(kernel):
    # `inspect_llvm` has nothing to show of a kernel that came from the cache.
    return [str(each.library._get_module_for_linking()) for each in kernel.overloads.values()]


def faults_in_python(scope):
    """Inexact functions and powers in a module, class or function, but not in those it defines."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.Attribute | ast.Name) and _INEXACT.match(ast.unparse(node)):
            yield ast.unparse(node)
        is_power = isinstance(node, ast.BinOp | ast.AugAssign) and isinstance(node.op, ast.Pow)
        if is_power and not _EXACT_POWER.match(ast.unparse(node)):
            yield ast.unparse(node)
        if not isinstance(node, ast.FunctionDef):
            yield from faults_in_python(node)


@functools.cache
def scopes_in(path):
    """A file's module and functions, by their first lines as code objects give them."""
    tree = ast.parse(Path(path).read_bytes())
    functions = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
    return {("<module>", 1): tree} | {
        (node.name, (node.decorator_list or [node])[0].lineno): node for node in functions
    }


def code_run_by_decoding():
    codes = set()
    sys.settrace(lambda frame, *_: codes.add(frame.f_code))
    import rcode

    for path in Path(__file__).with_name("frozen").glob("*.rcd"):
        rcode.decompress(path.read_bytes(), threads=1)
    sys.settrace(None)
    return codes


def audit():
    """The faults of each Python function and each kernel that decoding runs."""
    package = str(Path(importlib.util.find_spec("rcode").origin).parent)
    python, kernels = {}, {}
    for code in code_run_by_decoding():
        if code.co_filename.startswith(package):
            scope = scopes_in(code.co_filename).get((code.co_name, code.co_firstlineno))
            name = f"{Path(code.co_filename).name}: {code.co_name}"
            found = faults_in_python(scope) if scope else ()
            python.setdefault(name, []).extend(
                fault for fault in found if not (name in WHOLE_POWERS and "**" in fault)
            )
    for module in [module for name, module in sys.modules.items() if name.startswith("rcode.")]:
        for name, kernel in vars(module).items():
            for ir in ir_of(kernel) if hasattr(kernel, "overloads") else ():
                kernels.setdefault(f"{kernel.__module__}.{name}", []).extend(faults_in_ir(ir))
    return {"python": python, "kernels": kernels}


if __name__ == "__main__":
    print(json.dumps(audit()))
