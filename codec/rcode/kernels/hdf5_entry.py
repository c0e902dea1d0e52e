"""Machine code through which HDF5 calls a filter that is written in Python.

A ctypes callback will not do. If it raises, as it does on Ctrl-C before any `try` is entered, its
caller gets an arbitrary result. And HDF5 may flush a chunk after Python has shut down. Here either
is a failure of the filter, and the chunk's buffer is replaced whole or not at all.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from string import Template
from typing import Any, NamedTuple

from llvmlite import binding

_CODE = Template("""
declare i32 @Py_IsInitialized()
declare i32 @PyGILState_Ensure()
declare void @PyGILState_Release(i32)
declare ptr @PyBytes_FromStringAndSize(ptr, i64)
declare ptr @PyObject_CallFunction(ptr, ptr, ...)
declare i32 @PyObject_GetBuffer(ptr, ptr, i32)
declare void @PyBuffer_Release(ptr)
declare void @Py_DecRef(ptr)
declare void @PyErr_Fetch(ptr, ptr, ptr)
declare void @PyErr_NormalizeException(ptr, ptr, ptr)
declare void @PyErr_Clear()
declare ptr @memcpy(ptr, ptr, i64)

%Py_buffer = type {ptr, ptr, i64, i64, i32, i32, ptr, ptr, ptr, ptr, ptr}
@one_object = constant [2 x i8] c"N\\00"
@three_ids = constant [4 x i8] c"LLL\\00"
@flags_and_objects = constant [4 x i8] c"INN\\00"

; Clears the current exception and hands it to `_raise_in_caller`.
define private void @defer_exception() {
  %type = alloca ptr
  %value = alloca ptr
  %trace = alloca ptr
  call void @PyErr_Fetch(ptr %type, ptr %value, ptr %trace)
  call void @PyErr_NormalizeException(ptr %type, ptr %value, ptr %trace)
  %the_type = load ptr, ptr %type
  %error = load ptr, ptr %value
  %the_trace = load ptr, ptr %trace
  call void @Py_DecRef(ptr %the_type)
  call void @Py_DecRef(ptr %the_trace)
  %none = call ptr (ptr, ptr, ...) @PyObject_CallFunction(ptr $defer, ptr @one_object, ptr %error)
  call void @Py_DecRef(ptr %none)
  call void @PyErr_Clear()
  ret void
}

define i32 @set_local(i64 %properties, i64 %type, i64 %space) {
  %running = call i32 @Py_IsInitialized()
  switch i32 %running, label %run [i32 0, label %too_late]
too_late:
  ret i32 -1
run:
  %gil = call i32 @PyGILState_Ensure()
  %result = call ptr (ptr, ptr, ...) @PyObject_CallFunction(
    ptr $set_local, ptr @three_ids, i64 %properties, i64 %type, i64 %space)
  %has_raised = icmp eq ptr %result, null
  br i1 %has_raised, label %raised, label %done
raised:
  call void @defer_exception()
  br label %done
done:
  %succeeded = icmp eq ptr %result, $true
  %status = select i1 %succeeded, i32 0, i32 -1
  call void @Py_DecRef(ptr %result)
  call void @PyGILState_Release(i32 %gil)
  ret i32 %status
}

; Puts a copy of `view` in the place of HDF5's buffer, and returns its size or 0.
define private i64 @replace(ptr %view, ptr %capacity, ptr %buffer) {
  %bytes = load ptr, ptr %view
  %length = getelementptr %Py_buffer, ptr %view, i32 0, i32 2
  %size = load i64, ptr %length
  switch i64 %size, label %allocate [i64 0, label %failed]
allocate:
  %new = call ptr $allocate(i64 %size, i32 0)
  %is_null = icmp eq ptr %new, null
  br i1 %is_null, label %failed, label %copy
copy:
  call ptr @memcpy(ptr %new, ptr %bytes, i64 %size)
  %old = load ptr, ptr %buffer
  call i32 $free(ptr %old)
  store ptr %new, ptr %buffer
  store i64 %size, ptr %capacity
  ret i64 %size
failed:
  ret i64 0
}

define i64 @filter(i32 %flags, i64 %count, ptr %words, i64 %size, ptr %capacity, ptr %buffer) {
  %view = alloca %Py_buffer
  %running = call i32 @Py_IsInitialized()
  switch i32 %running, label %run [i32 0, label %too_late]
too_late:
  ret i64 0
run:
  %gil = call i32 @PyGILState_Ensure()
  %words_size = mul i64 %count, 4
  %parameters = call ptr @PyBytes_FromStringAndSize(ptr %words, i64 %words_size)
  %bytes = load ptr, ptr %buffer
  %chunk = call ptr @PyBytes_FromStringAndSize(ptr %bytes, i64 %size)
  %result = call ptr (ptr, ptr, ...) @PyObject_CallFunction(
    ptr $filter, ptr @flags_and_objects, i32 %flags, ptr %parameters, ptr %chunk)
  %has_raised = icmp eq ptr %result, null
  br i1 %has_raised, label %raised, label %returned
returned:
  %status = call i32 @PyObject_GetBuffer(ptr %result, ptr %view, i32 0)
  call void @Py_DecRef(ptr %result)
  switch i32 %status, label %raised [i32 0, label %viewed]
viewed:
  %new_size = call i64 @replace(ptr %view, ptr %capacity, ptr %buffer)
  call void @PyBuffer_Release(ptr %view)
  call void @PyGILState_Release(i32 %gil)
  ret i64 %new_size
raised:
  call void @defer_exception()
  call void @PyGILState_Release(i32 %gil)
  ret i64 0
}
""")


class FilterEntries(NamedTuple):
    """The addresses of an `H5Z_set_local_func_t` and an `H5Z_func_t`."""

    set_local: int
    filter: int


def library(extension: str) -> ctypes.PyDLL:
    """The HDF5 library that a loaded extension module is linked to."""
    # Windows does not look for a symbol in what a library depends on.
    return ctypes.PyDLL("hdf5.dll" if os.name == "nt" else extension)


def entries(
    hdf5: ctypes.PyDLL,
    set_local: Callable[[int, int, int], bool],
    run_filter: Callable[[int, bytes, bytes], Any],
) -> FilterEntries:
    """Entries that call two functions, and stay valid until the process ends.

    `set_local` takes three HDF5 identifiers and says whether it succeeded. `run_filter` takes the
    flags, the parameters and a chunk, and returns a buffer, which is empty on failure. What either
    raises is a failure too, and is raised again once HDF5 has returned.
    """
    objects = {
        "set_local": set_local,
        "filter": run_filter,
        "defer": _raise_in_caller,
        "true": True,
    }
    code = _CODE.substitute(
        {name: _pointer(id(keep(value))) for name, value in objects.items()},
        allocate=_pointer(hdf5.H5allocate_memory),
        free=_pointer(hdf5.H5free_memory),
    )
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    module = binding.parse_assembly(code)
    module.triple = binding.get_process_triple()
    machine = binding.Target.from_triple(module.triple).create_target_machine(opt=0, jit=True)
    engine = keep(binding.create_mcjit_compiler(module, machine))
    engine.finalize_object()
    return FilterEntries(*map(engine.get_function_address, FilterEntries._fields))


def keep(value: Any) -> Any:
    """Never free `value`, not even as Python shuts down."""
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
    return value


def _pointer(target: Any) -> str:
    return f"inttoptr (i64 {ctypes.cast(target, ctypes.c_void_p).value} to ptr)"


def _raise_in_caller(error: BaseException) -> None:
    """Raise `error` in the Python function that called HDF5, when that function goes on.

    A trace function is the one way to choose the frame. An asynchronous exception would mostly land
    in one of h5py's weak-reference callbacks, and be ignored. Python stops tracing once it raises.
    """

    def raise_error(*_: object) -> None:
        raise error

    caller = sys._getframe(1)
    caller.f_trace = raise_error
    # h5py's own functions may finish first, so that a file that is being closed is closed.
    caller.f_trace_lines = not caller.f_globals.get("__name__", "").startswith("h5py.")
    sys.settrace(lambda *_: None)
