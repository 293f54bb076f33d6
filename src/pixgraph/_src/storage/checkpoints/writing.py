"""Writing tensor bundles, and putting one in the place of another."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.proto.checkpoint_pb2 import BundleEntryProto, BundleHeaderProto
from pixgraph._src.storage import atomic
from pixgraph._src.storage.checkpoints import naming, slices
from pixgraph._src.storage.checkpoints.checkpoint import VERSION, Values
from pixgraph._src.storage.checkpoints.files import blaming, checksum
from pixgraph._src.storage.checkpoints.table import Table, table_bytes
from pixgraph._src.storage.wire import varints

Entries = dict[bytes, BundleEntryProto]


class Item(NamedTuple):
    """A tensor or, given a `part` such as "200 3 100,50:-", a slice of one."""

    name: str
    dtype: dtypes.DType
    values: Values
    part: str = ""


def index_of(prefix: str | bytes | Path) -> Path:
    """This takes text, since a prefix may end in a slash."""
    return Path(os.fsdecode(prefix) + naming.INDEX)


def write_bundle(index: Path, items: Iterable[Item]) -> None:
    """Write a bundle of one shard. An earlier one stays whole until this one is."""
    entries: Entries = {}
    with atomic.staging(index.parent) as folder:
        staged = Path(folder, index.name)
        with naming.data_file(staged, 0, 1).open("wb") as file:
            for item in items:
                parts, crc = _encoded(item)
                entry = _add_entry(entries, item)
                entry.offset, entry.crc32c = file.tell(), crc
                entry.size = sum(map(file.write, parts))
        _write_index(staged, entries, 1)
        atomic.flush(staged.parent)
        publish_bundle(staged, index)


def merge_bundles(indexes: Sequence[Path], merged: Path) -> None:
    """Make one bundle of several. Their data files become its shards."""
    entries: Entries = {}
    shards: list[Path] = []
    for index in indexes:
        own, count = _read_index(index)
        for key, entry in own.items():
            entry.shard_id += 0 if entry.slices else len(shards)
            if (first := entries.setdefault(key, entry)) is not entry:
                if not (first.slices and entry.slices):
                    raise ValueError(f"two of the checkpoints hold {os.fsdecode(key)!r}.")
                first.slices.extend(entry.slices)
        shards += [naming.data_file(index, shard, count) for shard in range(count)]
    with atomic.staging(merged.parent) as folder:
        staged = Path(folder, merged.name)
        for at, shard in enumerate(shards):
            _link(shard, naming.data_file(staged, at, len(shards)))
        _write_index(staged, entries, len(shards))
        atomic.flush(staged.parent)
        publish_bundle(staged, merged)
    for index in (x for x in indexes if x != merged):
        remove_bundle(index)


def publish_bundle(staged: Path, index: Path) -> None:
    """Move a bundle to its place, such that a whole one is there at every moment.

    The index says how many shards there are, and their names have that number in them. So while
    the old shards are replaced, the new ones serve under the names of a larger count.
    """
    entries, count = _read_index(staged)
    old = data_files(index)
    if index.exists() and count in old.values():
        spare, interim = max(old.values()) + 1, staged.with_name(f"interim-{staged.name}")
        for shard in range(count):
            _link(naming.data_file(staged, shard, count), naming.data_file(interim, shard, spare))
        _write_index(interim, entries, spare)
        atomic.flush(staged.parent)
        _move(interim, index, count, spare)
    _move(staged, index, count, count)
    for path in (path for path, its_count in data_files(index).items() if its_count != count):
        path.unlink()


def copy_bundle(source: Path, index: Path) -> None:
    _, count = _read_index(source)
    index.parent.mkdir(parents=True, exist_ok=True)
    for path in (path for path, its_count in data_files(source).items() if its_count == count):
        suffix = path.name.removeprefix(source.name.removesuffix(naming.INDEX))
        shutil.copyfile(path, index.with_name(index.name.removesuffix(naming.INDEX) + suffix))
    shutil.copyfile(source, index)


def remove_bundle(index: Path) -> None:
    """The index goes first, so that nothing takes what is left for a checkpoint."""
    for path in (index, *data_files(index)):
        path.unlink(missing_ok=True)


def _move(source: Path, index: Path, shards: int, count: int) -> None:
    for shard in range(shards):
        naming.data_file(source, shard, count).replace(naming.data_file(index, shard, count))
    source.replace(index)


def _link(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:  # FAT and many mounted stores have no links.
        shutil.copyfile(source, target)


def data_files(index: Path) -> dict[Path, int]:
    """Return the data files of this prefix, each with the number of shards that its name gives."""
    pattern = re.escape(index.name.removesuffix(naming.INDEX)) + r"\.data-\d{5}-of-(\d{5})"
    found = (re.fullmatch(pattern, name) for name in naming.file_names(index.parent))
    return {index.with_name(x[0]): int(x[1]) for x in found if x}


def _read_index(index: Path) -> tuple[Entries, int]:
    with blaming(index):
        stored = {key: bytes(value) for key, value in Table(index).items()}
        count = BundleHeaderProto.FromString(stored.pop(b"", b"")).num_shards
        return {key: BundleEntryProto.FromString(value) for key, value in stored.items()}, count


def _write_index(index: Path, entries: Mapping[bytes, BundleEntryProto], count: int) -> None:
    header = BundleHeaderProto(num_shards=count, version={"producer": VERSION})
    values = {key: entry.SerializeToString() for key, entry in entries.items()}
    index.write_bytes(table_bytes(values | {b"": header.SerializeToString()}))


def _add_entry(entries: Entries, item: Item) -> BundleEntryProto:
    """Return the entry that is to point at the item's bytes."""

    def described(shape: Sequence[int]) -> BundleEntryProto:
        return BundleEntryProto(
            dtype=dtypes.to_enum(item.dtype), shape=TensorShape(shape).as_proto()
        )

    key, shape = slices.name_key(item.name), item.values.shape
    if not slices.is_name_key(key):
        raise ValueError(f"{item.name!r} cannot be a tensor's name in a checkpoint.")
    whole, box = slices.parse_shape_and_slice(item.part) if item.part else (shape, None)
    if box is not None and slices.shape_of(box) != shape:
        raise ValueError(f"the slice {item.part!r} of {item.name!r} has shape {list(shape)}.")
    if box is not None and whole != shape:
        listing = entries.setdefault(key, described(whole))
        if BundleEntryProto(
            dtype=listing.dtype, shape=listing.shape, size=listing.size
        ) != described(whole):
            raise ValueError(
                f"the slices of {item.name!r} differ in dtype or in their whole shape."
            )
        listing.slices.add(extent=[{"start": axis.start, "length": len(axis)} for axis in box])
        key = slices.slice_key(item.name, tuple((axis.start, len(axis)) for axis in box))
    if key in entries:
        raise ValueError(f"two tensors are named {item.name!r}.")
    return entries.setdefault(key, described(shape))


def _encoded(item: Item) -> tuple[Sequence[bytes | memoryview], int]:
    """Return the bytes to write, and their checksum."""
    if item.dtype is dtypes.string:
        strings = list(item.values.flat)
        lengths = np.array(list(map(len, strings)), "<u4")
        guard, text = checksum(lengths).to_bytes(4, "little"), b"".join(strings)
        return [varints(*lengths.tolist()), guard, text], checksum(lengths, guard, text)
    if item.values.dtype.hasobject:
        raise ValueError(f"{item.name!r} is a {item.dtype.name}, which pixgraph cannot write.")
    data = np.ravel(item.values).view(np.uint8)
    return [data.data], checksum(data)
