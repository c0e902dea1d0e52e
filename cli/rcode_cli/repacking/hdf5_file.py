"""Repacks an HDF5 file in three passes: objects and links, values, and a comparison.

Values come after all objects, because a reference may point to any of them.
"""

import contextlib
import math
import secrets
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import h5py
from h5py import h5, h5a, h5d, h5f, h5g, h5l, h5o, h5p, h5r, h5s, h5t, h5z

from rcode.hdf5 import FILTER_ID, Rcode
from rcode_cli.repacking import hdf5_values
from rcode_cli.repacking.common import GZIP_LEVEL, Advance, CannotKeep, Stage, Target
from rcode_cli.repacking.hdf5_values import Element

with contextlib.suppress(ImportError):
    import hdf5plugin  # noqa: F401 (registers the filters that detectors write)

_CHUNK_BYTES = 1 << 20  # for a dataset that had no chunks
_LEAST_BYTES = 4096  # below this, an index of chunks takes more than it saves
_FAILURES = (OSError, RuntimeError, TypeError, ValueError, KeyError)  # as h5py reports them


class _Link(NamedTuple):
    """`address` is that of a hard link's object, and `value` is where any other link points."""

    group: bytes
    name: bytes
    kind: int
    encoding: int
    address: Any
    value: Any

    @property
    def path(self) -> bytes:
        return self.group.rstrip(b"/") + b"/" + self.name


def repack(source: Path, output: Path, target: Target, stage: Stage) -> None:
    with h5py.File(source, "r") as old:
        index = _Index(old.id)
        work = sum(index.sizes.values())
        with h5py.File(_create_like(old.id, output)) as new:
            _copy_objects(index, new.id, target)
            with stage("writing", work) as advance:
                _for_each_object(index, new.id, _Values(index, new.id, advance).copy)
        with source.open("rb") as reader, output.open("r+b") as writer:
            writer.write(reader.read(old.userblock_size))
        with h5py.File(output, "r") as new, stage("comparing", work) as advance:
            _for_each_object(index, new.id, _Values(index, new.id, advance).compare)


@contextlib.contextmanager
def _naming(path: bytes) -> Iterator[None]:
    try:
        yield
    except _FAILURES as error:
        raise CannotKeep(path.decode(errors="replace"), error) from error


def _address(node: Any) -> tuple[int, int]:
    return h5g.get_objinfo(node).objno


class _Index:
    """Every link of a file, parents first, and one path for each object by its address."""

    def __init__(self, file: Any) -> None:
        self.file = file
        self.links: list[_Link] = []
        self.paths = {_address(h5g.open(file, b"/")): b"/"}
        self.types: list[bytes] = []
        self.sizes: dict[bytes, int] = {}
        groups = deque([b"/"])
        while groups:
            for link in _links_of(file, groups.popleft()):
                self.links.append(link)
                if link.address is None or link.address in self.paths:
                    continue
                self.paths[link.address] = link.path
                node = h5o.open(file, link.path)
                if isinstance(node, h5g.GroupID):
                    groups.append(link.path)
                elif isinstance(node, h5d.DatasetID):
                    self.sizes[link.path] = _size_of(node)
                else:
                    self.types.append(link.path)

    def path_of(self, reference: Any) -> bytes:
        try:
            return self.paths[_address(h5r.dereference(reference, self.file))]
        except _FAILURES:
            raise ValueError("it refers to an object that is no longer in the file") from None


def _size_of(dataset: Any) -> int:
    return math.prod(dataset.shape or ()) * dataset.get_type().get_size()


def _links_of(file: Any, path: bytes) -> Iterator[_Link]:
    group = h5g.open(file, path)
    is_ordered = group.get_create_plist().get_link_creation_order()
    names: list[bytes] = []
    group.links.iterate(names.append, idx_type=h5.INDEX_CRT_ORDER if is_ordered else h5.INDEX_NAME)
    for name in names:
        info = group.links.get_info(name)
        link = _Link(path, name, info.type, info.cset, None, None)
        with _naming(link.path):
            if info.type == h5l.TYPE_HARD:
                yield link._replace(address=_address(h5o.open(group, name)))
            elif info.type in (h5l.TYPE_SOFT, h5l.TYPE_EXTERNAL):
                yield link._replace(value=group.links.get_val(name))
            else:
                raise ValueError("it is a link of a user-defined kind")


def _for_each_object(index: _Index, new: Any, act: Callable[[bytes, Any, Any], None]) -> None:
    for path in index.paths.values():
        with _naming(path):
            act(path, h5o.open(index.file, path), h5o.open(new, path))


# Objects and links


def _create_like(old: Any, path: Path) -> Any:
    creation, access = h5p.create(h5p.FILE_CREATE), h5p.create(h5p.FILE_ACCESS)
    creation.set_userblock(old.get_create_plist().get_userblock())
    _order_like(h5g.open(old, b"/"), creation)
    access.set_libver_bounds(h5f.LIBVER_V18, h5f.LIBVER_LATEST)  # the first with large attributes
    return h5f.create(bytes(path), h5f.ACC_TRUNC, creation, access)


def _order_like(group: Any, properties: Any) -> Any:
    """A group's own creation properties would bring the old file's addresses with them."""
    old = group.get_create_plist()
    properties.set_link_creation_order(old.get_link_creation_order())
    properties.set_attr_creation_order(old.get_attr_creation_order())
    properties.set_obj_track_times(False)
    return properties


def _copy_objects(index: _Index, new: Any, target: Target) -> None:
    # Named types must exist before their datasets. They get their links with the others, in order.
    early = {path: b"/" + secrets.token_hex(16).encode() for path in index.types}
    for path, name in early.items():
        h5t.open(index.file, path).copy().commit(new, name)
    for link in index.links:
        with _naming(link.path):
            _copy_link(index, link, new, early, target)
    for name in early.values():
        h5g.open(new, b"/").unlink(name)


def _copy_link(
    index: _Index, link: _Link, new: Any, early: dict[bytes, bytes], target: Target
) -> None:
    group, naming = h5g.open(new, link.group), h5p.create(h5p.LINK_CREATE)
    naming.set_char_encoding(link.encoding)
    if link.kind == h5l.TYPE_SOFT:
        group.links.create_soft(link.name, link.value, lcpl=naming)
    elif link.kind == h5l.TYPE_EXTERNAL:
        group.links.create_external(link.name, *link.value, lcpl=naming)
    elif (first := index.paths[link.address]) != link.path or first in early:
        group.links.create_hard(link.name, new, early.get(first, first), lcpl=naming)
    elif isinstance(old := h5o.open(index.file, first), h5g.GroupID):
        h5g.create(group, link.name, naming, _order_like(old, h5p.create(h5p.GROUP_CREATE)))
    else:
        element = _type_in(new, old.get_type(), index, early)
        properties = _dataset_properties(old, target)
        h5d.create(group, link.name, element, old.get_space(), dcpl=properties, lcpl=naming)


def _type_in(new: Any, element: Any, index: _Index, early: dict[bytes, bytes]) -> Any:
    """The new file's named type if `element` is one, or else a copy."""
    path = index.paths.get(_address(element)) if element.committed() else None
    return h5t.open(new, early.get(path, path)) if path else element.copy()


def _dataset_properties(old: Any, target: Target) -> Any:
    properties = old.get_create_plist()
    if properties.get_external_count():
        raise ValueError("its values lie in raw files outside this one")
    filters = [properties.get_filter(number) for number in range(properties.get_nfilters())]
    for number, _, _, name in filters:
        if not h5z.filter_avail(number):
            label = name.decode(errors="replace")
            raise ValueError(f"its filter {number} ({label}) is missing; try installing hdf5plugin")
    if properties.get_layout() == h5d.CHUNKED:
        chunks = properties.get_chunk()
    elif properties.get_layout() == h5d.CONTIGUOUS and old.shape and _size_of(old) >= _LEAST_BYTES:
        most = _CHUNK_BYTES // old.get_type().get_size()
        chunks = hdf5_values.grown([1] * old.rank, old.shape, most)
    else:
        return properties
    if filters:
        properties.remove_filter(h5z.FILTER_ALL)
    properties.set_chunk(chunks)
    properties.set_alloc_time(h5d.ALLOC_TIME_INCR)
    if target.codec == "gzip":
        properties.set_shuffle()
        properties.set_deflate(GZIP_LEVEL)
    else:
        properties.set_filter(FILTER_ID, h5z.FLAG_OPTIONAL, Rcode(target.level).filter_options)
    if any(number == h5z.FILTER_FLETCHER32 for number, *_ in filters):
        properties.set_fletcher32()
    return properties


# Values


def _attributes(node: Any) -> Iterator[tuple[bytes, Any]]:
    is_ordered = node.get_create_plist().get_attr_creation_order()
    names: list[bytes] = []
    h5a.iterate(node, names.append, index_type=h5.INDEX_CRT_ORDER if is_ordered else h5.INDEX_NAME)
    return ((name, h5a.open(node, name)) for name in names)


class _Values:
    """Copies or compares all that one object holds."""

    def __init__(self, index: _Index, new: Any, advance: Advance) -> None:
        self._index = index
        self._new = new
        self._new_index = _Index(new)
        self._advance = advance

    def copy(self, path: bytes, old: Any, new: Any) -> None:
        if comment := h5g.open(self._index.file, b"/").get_comment(path):
            h5g.open(self._new, b"/").set_comment(path, comment)
        for name, attribute in _attributes(old):
            stored = _type_in(self._new, attribute.get_type(), self._index, {})
            copied = h5a.create(new, name, stored, attribute.get_space())
            if attribute.shape is not None:
                element = Element(attribute.get_type())
                copied.write(self._moved(element.read_attribute(attribute)), element.in_memory)
        if path in self._index.sizes and old.get_create_plist().get_layout() != h5d.VIRTUAL:
            element = Element(old.get_type())
            for region in self._regions(path, old, new, element):
                element.write(new, region, self._moved(element.read(old, region)))

    def compare(self, path: bytes, old: Any, new: Any) -> None:
        for name, attribute in _attributes(old):
            if attribute.shape is not None:
                read = Element(attribute.get_type()).read_attribute
                what = f"its attribute {name.decode(errors='replace')}"
                self._check(read(attribute), read(h5a.open(new, name)), what)
        if path in self._index.sizes:
            element = Element(old.get_type())
            is_virtual = old.get_create_plist().get_layout() == h5d.VIRTUAL
            what = "this virtual dataset, beside other files," if is_virtual else "the dataset"
            for region in self._regions(path, old, new, element):
                self._check(element.read(old, region), element.read(new, region), what)

    def _regions(self, path: bytes, old: Any, new: Any, element: Element) -> Iterator[Any]:
        properties, left = new.get_create_plist(), self._index.sizes[path]
        chunks = properties.get_chunk() if properties.get_layout() == h5d.CHUNKED else None
        item_size = old.get_type().get_size()
        for region in hdf5_values.stored_regions(old, element, chunks):
            yield region
            done = item_size * math.prod(side.stop - side.start for side in region)
            self._advance(done)
            left -= done
        self._advance(left)

    def _moved(self, values: Any) -> Any:
        hdf5_values.replace_references(values, self._new_reference)
        return values

    def _new_reference(self, reference: Any) -> Any:
        path = self._index.path_of(reference)
        if not isinstance(reference, h5py.RegionReference):
            return h5r.create(self._new, path, h5r.OBJECT)
        region = h5r.get_region(reference, self._index.file)
        return h5r.create(self._new, path, h5r.DATASET_REGION, region)

    def _check(self, old: Any, new: Any, what: str) -> None:
        if _comparable(old, self._index) != _comparable(new, self._new_index):
            raise ValueError(f"{what} would read differently")


def _comparable(values: Any, index: _Index) -> Any:
    def identify(reference: Any) -> Any:
        is_region = isinstance(reference, h5py.RegionReference)
        region = _selected(h5r.get_region(reference, index.file)) if is_region else None
        return index.path_of(reference), region

    return hdf5_values.comparable(values, identify)


def _selected(space: Any) -> Any:
    if space.get_select_type() == h5s.SEL_POINTS:
        return space.get_select_elem_pointlist().tolist()
    if space.get_select_type() == h5s.SEL_HYPERSLABS:
        return space.get_select_hyper_blocklist().tolist()
    return space.get_select_type()
