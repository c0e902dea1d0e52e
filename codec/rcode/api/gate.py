"""The gate of all writers: data passes as an array that is exactly the same, or is refused."""

import itertools
from typing import Any

import numpy as np

from rcode.format.container import dtypes

# Other subclasses keep a mask, a unit or the like, which would be lost.
_PLAIN_ARRAYS = (np.ndarray, np.memmap, np.recarray, np.matrix)
_NESTING = frozenset({list, tuple})
_SCALARS = frozenset({bool, int, float, complex, str, bytes})
_NUMBER_KINDS = "biufc"


def exact_array(data: Any) -> np.ndarray:
    """The values of an array or of anything like one. TypeError says what would be lost."""
    if type(data) is np.ndarray:
        return data
    if not isinstance(data, np.ndarray | np.generic):
        return _converted(data)
    if isinstance(data, np.ma.MaskedArray):
        raise TypeError(
            "a MaskedArray would lose its mask: pass .filled(value), or save the mapping"
            " {'data': array.data, 'mask': numpy.ma.getmaskarray(array)}"
        )
    if isinstance(data, np.ndarray) and type(data) not in _PLAIN_ARRAYS:
        raise _more_than_values(data)
    return np.asarray(data)


def _more_than_values(data: Any) -> TypeError:
    return TypeError(
        f"a {type(data).__name__} holds more than its values, and the rest would be lost:"
        " pass numpy.asarray() of it to store the values alone"
    )


def _converted(data: Any) -> np.ndarray:
    if hasattr(type(data), "compute"):  # Dask's own conversion drops masks
        data = data.compute()
    if isinstance(data, np.ndarray):
        return exact_array(data)
    kind = type(data)
    has_mask = isinstance(getattr(kind, "mask", None), property) and data.mask is not None
    has_palette = hasattr(kind, "getpalette") and data.getpalette()
    if has_mask or has_palette or hasattr(kind, "magnitude"):  # Astropy, Pillow and Pint
        raise _more_than_values(data)
    if not hasattr(data, "__array__") and not hasattr(data, "__array_interface__"):
        return _from_items(data)
    if hasattr(kind, "columns"):
        return _from_table(data)
    _check_column(data)
    return exact_array(np.asanyarray(data))


def _check_column(column: Any) -> None:
    """Columns of pandas, Arrow and Polars may hold what NumPy has no value for."""
    dtype = getattr(column, "dtype", None)
    if hasattr(dtype, "categories"):
        raise TypeError(
            "a categorical column would lose its categories: pass its .cat.codes, and the"
            " categories apart"
        )
    missing = getattr(column, "null_count", 0) if hasattr(type(column), "null_count") else 0
    if hasattr(dtype, "na_value"):
        missing = column.isna().sum()
    if missing() if callable(missing) else missing:
        raise TypeError(
            "missing values have no exact form in NumPy: fill them, and store their mask apart"
        )


def _from_table(table: Any) -> np.ndarray:
    columns = list(table.columns)
    if hasattr(type(table), "items"):  # the names of pandas' columns may repeat
        columns = [column for _, column in table.items()]
    elif columns and isinstance(columns[0], str):
        columns = [table[name] for name in columns]
    parts = [exact_array(column) for column in columns]
    array = np.asarray(table)
    if not all(map(_is_kept, parts, array.T)):
        raise TypeError(
            f"the columns of this {type(table).__name__} share no dtype that holds them all"
            " exactly: pass its .to_records(index=False), or save a mapping of its columns"
        )
    return array


def _from_items(data: Any) -> np.ndarray:
    """A scalar, or sequences of scalars and arrays."""
    try:
        array = np.asarray(data)
    except ValueError:
        raise TypeError(
            "the items differ in shape: pass items of one shape, or save a mapping of them"
        ) from None
    if array.dtype.hasobject:
        raise TypeError(
            f"this {type(data).__name__} converts only to Python objects, not to values: pass an"
            " array of numbers or of strings of a fixed size"
        )
    if not array.size:
        return array
    items, depth = (list(data), 1) if array.ndim else ([data], 0)
    while (types := set(map(type, items))) <= _NESTING:
        items, depth = list(itertools.chain.from_iterable(items)), depth + 1
    converted = array.reshape(len(items), *array.shape[depth:])
    if types <= _SCALARS:
        is_exact = array.dtype.kind in "biu" or types == {float} or _are_equal(items, converted)
    elif types == {array.dtype.type} and array.dtype.kind in _NUMBER_KINDS:
        is_exact = True
    elif not array.ndim:  # an instance of a scalar's subclass
        is_exact = _are_equal(items, converted)
    else:
        parts = map(exact_array, items)
        is_exact = all(_is_kept(part, converted[at, ...]) for at, part in enumerate(parts))
    if not is_exact:
        raise TypeError(
            f"NumPy would change some of these items to make them all {array.dtype}: pass an"
            " array of the dtype that you want, or save a mapping of the items"
        )
    return array


def _are_equal(scalars: list[Any], array: np.ndarray) -> bool:
    """Python compares integers and floats exactly. Only NaN differs from itself."""
    pairs = zip(scalars, array.tolist(), strict=True)
    return all(old == new or (old != old and new != new) for old, new in pairs)


def _is_kept(part: np.ndarray, converted: np.ndarray) -> bool:
    """Whether `converted`, which NumPy made of `part`, still has its values."""
    old, new = part.dtype, converted.dtype
    if dtypes.metadata_of(old) != dtypes.metadata_of(new):
        return False
    if old == new:
        return True
    if old.names and new.names == old.names:
        return all(_is_kept(part[name], converted[name]) for name in old.names)
    if old.kind in _NUMBER_KINDS and new.kind in _NUMBER_KINDS:
        if old.kind not in "iu" or new.kind not in "fc":
            return True  # NumPy's promotion rounds nothing else
        converted = converted.real
        if (converted >= np.float64(np.iinfo(old).max + 1)).any():  # the cast back is undefined
            return False
    elif old.kind != new.kind:
        return False
    return converted.astype(old).tobytes() == part.tobytes()
