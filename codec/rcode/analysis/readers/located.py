"""Picks the array that a report is about, among all that a TIFF, HDF5, zip or like file holds."""

import posixpath
import re
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from rcode.analysis.readers import mapped, matrices
from rcode.analysis.readers.contents import Contents, Entry
from rcode.analysis.readers.numbers import Numbers, extent, find_column, listed
from rcode.encoder.files.finds import HEAP_REFERENCE, SPARSE_PARTS
from rcode.encoder.files.joining import grouped, natural_order

Column = str | int | None

MAIN_SHARE = 0.99

_SPREADSHEET_MARKS = {"[Content_Types].xml", "mimetype"}
_SCIPY_PARTS = {*SPARSE_PARTS, "format", "shape", "row", "col"}
_STEP_VALUES = 2**22


class Candidate(NamedTuple):
    """Like arrays or a single one, the arrays of a sparse matrix, or the passes of an image."""

    name: str
    kind: Literal["arrays", "matrix", "passes", "member"]
    entries: list[Entry]

    @property
    def rank(self) -> tuple[bool, int]:
        """Numbers come before text and bytes, and larger before smaller."""
        arrays = [entry.array for entry in self.entries if entry.array]
        has_numbers = any(
            array.dtype.kind in "biufV" and array.dtype != HEAP_REFERENCE for array in arrays
        )
        return has_numbers, sum(entry.nbytes for entry in self.entries)


def read(
    data: mapped.Data,
    column: Column,
    read_member: Callable[[mapped.Data, Column], tuple[Numbers, Column]],
) -> tuple[Numbers, Column]:
    """The array that `column` names, or else the largest; and `column` if it is unused."""
    contents = Contents(data)
    entries = contents.entries()
    if _SPREADSHEET_MARKS & {entry.name for entry in entries}:
        raise ValueError("the archive is a spreadsheet or a document: save it as CSV")
    if not entries or not any(entry.origin.formats for entry in entries):
        return read_member(data, column)
    candidates = _candidates(entries)
    chosen, column, is_named = _chosen(candidates, entries, column)
    first, others = chosen.entries[0], 0 if is_named else len(candidates) - 1
    place = " in ".join(
        filter(None, [chosen.name and repr(chosen.name), *first.origin.formats[::-1]])
    )
    notes = [f"the largest of {others + 1:,}, among which --column picks"] * (others > 0)
    if chosen.kind == "member":
        numbers, column = read_member(contents.member(first), column)
        return numbers._replace(
            description="; ".join([numbers.description, f"from {place}", *notes])
        ), column

    if chosen.kind == "matrix":
        values, notes = (
            _matrix(contents, chosen.entries),
            ["a sparse matrix with its zeros", *notes],
        )
    else:
        values = (_image if chosen.kind == "passes" else _stack)(contents, chosen.entries)
        field = ""
        if column is not None and (names := values.dtype.names):
            field, column = names[find_column(column, names, len(names))], None
            values, notes = values[field], [f"only field {field!r} is used", *notes]
        assert first.array
        values, notes = _unscaled(values, *first.array.scalings.get(field, (1, 0)), notes)
    return Numbers(
        values, "; ".join([f"data: {extent(values)} of {values.dtype.name}, {place}", *notes])
    ), column


def _candidates(entries: list[Entry]) -> list[Candidate]:
    found = [Candidate(entry.name, "member", [entry]) for entry in entries if not entry.array]
    single = []
    for folder in grouped(
        (entry for entry in entries if entry.array), lambda entry: posixpath.dirname(entry.name)
    ):
        names = {posixpath.basename(entry.name) for entry in folder}
        if names >= {*SPARSE_PARTS} or names >= {"format", "shape", "data"}:
            parts = [entry for entry in folder if posixpath.basename(entry.name) in _SCIPY_PARTS]
            found.append(Candidate(posixpath.dirname(folder[0].name), "matrix", parts))
            folder = [entry for entry in folder if entry not in parts and entry.name != "_is_array"]
        single += folder
    for group in grouped(single, _likeness):
        group.sort(key=lambda entry: natural_order(entry.name))
        is_interlaced = group[0].array and group[0].array.interlacing
        name = (
            group[0].name
            if is_interlaced or len(group) == 1
            else re.sub(r"\d+", "#", group[0].name)
        )
        found.append(Candidate(name, "passes" if is_interlaced else "arrays", group))
    return sorted(found, key=lambda candidate: candidate.entries[0].number)


def _likeness(entry: Entry) -> object:
    """Files in an archive whose names differ only in numbers are one stack."""
    array, formats = entry.array, entry.origin.formats
    assert array
    if array.interlacing:
        return entry.name
    is_inner = formats[-1] in ("HDF5", "FITS") and not entry.name.endswith("/PRIMARY")
    if is_inner or formats == ("zip", "npy") or array.obstacle:
        return entry.number
    return (
        re.sub(r"\d+", "", entry.name),
        array.dtype,
        entry.shape,
        array.is_transposed,
        str(array.scalings),
    )


def _chosen(
    candidates: list[Candidate], entries: list[Entry], column: Column
) -> tuple[Candidate, Column, bool]:
    """The candidate, `column` if it is unused, and whether the user named it."""
    if column is not None:
        names = {candidate.name for candidate in candidates}
        singles = [
            Candidate(entry.name, "arrays" if entry.array else "member", [entry])
            for entry in entries
            if entry.name not in names
        ]
        wanted = str(column).strip().strip("/")
        for fold in (str, str.casefold, lambda name: posixpath.basename(name).casefold()):
            found = [
                candidate
                for candidate in candidates + singles
                if wanted and fold(candidate.name) == fold(wanted)
            ]
            if len(found) > 1:
                raise ValueError(f"{column!r} may be {listed([repr(one.name) for one in found])}")
            if found and (not wanted.isdecimal() or len(candidates) > 1):
                return found[0], None, True
            if "/" in wanted and fold is str.casefold:
                break
    ranked = sorted(candidates, key=lambda candidate: candidate.rank, reverse=True)
    is_main = column is None and ranked[0].rank[1] > MAIN_SHARE * sum(
        entry.nbytes for entry in entries
    )
    # NumPy's archives have arrays of equal standing, unless the others are a few scalars.
    if (
        len(candidates) > 1
        and not is_main
        and all(entry.origin.formats == ("zip", "npy") for entry in entries)
    ):
        names_in_order = [candidate.name for candidate in candidates]
        if column is None:
            raise ValueError(
                f"pick an array with --column: {listed(list(map(repr, names_in_order)))}"
            )
        return candidates[find_column(column, names_in_order, len(candidates), "array")], None, True
    array = ranked[0].entries[0].array
    if (
        len(ranked) > 1
        and array
        and not array.dtype.names
        and column is not None
        and not str(column).isdecimal()
    ):
        known = listed([repr(one.name) for one in ranked])
        raise ValueError(f"there is no array {column!r}: give one of {known}")
    return ranked[0], column, False


def _stack(contents: Contents, entries: list[Entry]) -> np.ndarray:
    values, array = contents.stacked(entries), entries[0].array
    assert array
    if array.dtype == HEAP_REFERENCE:
        raise ValueError(f"{entries[0].name!r} holds strings or lists, which are not numbers")
    if array.is_transposed:
        values = values.transpose(0, *range(values.ndim - 1, 0, -1))
    if array.origin.formats[-1] in ("TIFF", "DICOM"):  # whose locators give every possible axis
        return np.atleast_1d(values.squeeze())
    return values if len(entries) > 1 else values[0]


def _image(contents: Contents, passes: list[Entry]) -> np.ndarray:
    image = None
    for entry in passes:
        assert entry.array
        assert entry.array.interlacing
        size, (top, left, down, across) = entry.array.interlacing
        values = contents.stacked([entry])[0]
        image = np.zeros(size + values.shape[2:], values.dtype) if image is None else image
        image[top::down, left::across] = values
    assert image is not None
    return image


def _matrix(contents: Contents, entries: list[Entry]) -> np.ndarray:
    arrays = {posixpath.basename(entry.name): contents.stacked([entry])[0] for entry in entries}
    for entry in entries:
        if entry.array and entry.array.matrix:
            arrays["format"], arrays["shape"] = map(np.array, entry.array.matrix)
    arrays.setdefault("format", np.array("csc"))  # as 10x Genomics writes it
    return matrices.from_scipy(arrays)


def _unscaled(
    values: np.ndarray, factor: float, offset: float, notes: list[str]
) -> tuple[np.ndarray, list[str]]:
    """The stored values. Only FITS's way to store the other kind of integer is undone."""
    kind, sign = values.dtype.kind, 2 ** (8 * values.itemsize - 1)
    if (kind, factor, offset) in (("i", 1, sign), ("u", 1, -sign)):
        dtype, flat = (
            np.dtype(f"{'i' if kind == 'u' else 'u'}{values.itemsize}"),
            values.reshape(-1),
        )
        steps = (flat[start : start + _STEP_VALUES] for start in range(0, flat.size, _STEP_VALUES))
        flipped = (step.astype(f"u{values.itemsize}") ^ sign for step in steps)
        return mapped.joined(flipped, dtype).reshape(values.shape), notes
    return values, [f"as stored, before the factor {factor} and the offset {offset}"] * (
        (factor, offset) != (1, 0)
    ) + notes
