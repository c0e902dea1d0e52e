"""Functions and small objects that run alike in Python and inside kernels.

The papers' formulas are written once, as methods of frozen dataclasses. Python calls them to
set a model up. A kernel that is handed such an object is compiled for its class alone.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import extending, types
from numba.core import imputils
from numba.core.typing import templates

from rcode.kernels.jit import HELPER_OPTIONS, INLINE_OPTIONS
from rcode.kernels.sources import source_digest, source_of

Function = TypeVar("Function", bound=Callable[..., Any])

_exposed: set[str] = set()
_inlined: set[str] = set()


def shared(function: Function) -> Function:
    """Let kernels call a plain function. Like a `jit.helper`, it makes and returns no array."""
    return extending.register_jitable(**HELPER_OPTIONS)(function)


def shared_inline(function: Function) -> Function:
    """Like `shared`, but always inlined: for the few functions on a path that is timed."""
    return extending.register_jitable(**INLINE_OPTIONS)(function)


def inlined(method: Function) -> Function:
    """Always inline this method of a record, and those that override it."""
    _inlined.add(method.__name__)
    return method


@dataclasses.dataclass(frozen=True)
class Record:
    """A dataclass whose fields, methods and class constants a kernel can use.

    Kernels see every number in a field as a float. Among all records, methods of one name take
    the same number of arguments, and no field has the name of a method.
    """

    def __init_subclass__(cls) -> None:
        source_of(cls.__module__)  # while the file is still the one that was loaded
        for name, member in vars(cls).items():
            if inspect.isfunction(member) and not name.startswith("__") and name not in _exposed:
                _expose_method(name, member)

    @functools.cached_property
    def _numba_type_(self) -> Any:
        values = ((field.name, getattr(self, field.name)) for field in dataclasses.fields(self))
        return _RecordType(type(self), {name: _type_of(value) for name, value in values})


def _type_of(value: Any) -> Any:
    return types.float64 if type(value) is int else numba.typeof(value)


class _RecordType(types.Type):
    def __init__(self, record_class: type, members: dict[str, Any]) -> None:
        self.record_class = record_class
        self.members = members
        # A kernel need not import the classes that it is compiled for, so their source is here.
        name = f"{record_class.__name__}_{source_digest(record_class.__module__)}"
        super().__init__(f"{name}({', '.join(map(str, members.values()))})")


@extending.register_model(_RecordType)
class _RecordModel(extending.models.StructModel):
    def __init__(self, manager: Any, record: _RecordType) -> None:
        super().__init__(manager, record, list(record.members.items()))


@extending.unbox(_RecordType)
def _unbox(record: _RecordType, source: Any, api: Any) -> Any:
    native = api.context.make_helper(api.builder, record)
    for name, member in record.members.items():
        value = api.pyapi.object_getattr_string(source, name)
        setattr(native, name, api.unbox(member, value).value)
        api.pyapi.decref(value)
    return extending.NativeValue(native._getvalue())


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = _RecordType

    def generic_resolve(self, record: _RecordType, name: str) -> Any:
        if name in record.members:
            return record.members[name]
        constant = getattr(record.record_class, name, None)
        return numba.typeof(constant) if isinstance(constant, bool | float) else None


@extending.lower_getattr_generic(_RecordType)
def _lower_attribute(context: Any, builder: Any, record: _RecordType, value: Any, name: str) -> Any:
    if name not in record.members:
        constant = getattr(record.record_class, name)
        return context.get_constant(numba.typeof(constant), constant)
    member = getattr(context.make_helper(builder, record, value), name)
    return imputils.impl_ret_borrowed(context, builder, record.members[name], member)


def _expose_method(name: str, example: Callable[..., Any]) -> None:
    _exposed.add(name)
    options = INLINE_OPTIONS if name in _inlined else HELPER_OPTIONS

    @extending.overload_method(_RecordType, name, strict=False, jit_options=options)
    @functools.wraps(example)  # Numba lays out a call by this signature
    def implementation(record: _RecordType, *arguments: Any) -> Any:
        return getattr(record.record_class, name, None)
