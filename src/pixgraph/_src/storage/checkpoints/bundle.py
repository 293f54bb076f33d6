"""Tensor bundles: an index of entries, each of which points into one of the data files."""

from __future__ import annotations

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from pixgraph._src.core import dtypes, limits
from pixgraph._src.proto.checkpoint_pb2 import BundleEntryProto, BundleHeaderProto
from pixgraph._src.storage.checkpoints import naming, slices
from pixgraph._src.storage.checkpoints.checkpoint import (
    Checkpoint,
    Piece,
    Spec,
    Values,
    check_version,
)
from pixgraph._src.storage.checkpoints.files import (
    blaming,
    checksum,
    read_range,
    size_of,
    truncated,
)
from pixgraph._src.storage.checkpoints.table import Table
from pixgraph._src.storage.wire import read_varint


class Bundle(Checkpoint):
    def __init__(self, prefix: Path, index: Path, admit: Callable[[Path], object]) -> None:
        super().__init__(prefix)
        self._admit = admit
        admit(index)
        with blaming(index):
            self._index = Table(index.absolute())
            value = self._index.get(b"")
            if value is None:
                raise ValueError("it has no header")
            header = BundleHeaderProto.FromString(bytes(value))
        check_version(index, header.version)
        self._shard_count = header.num_shards
        self._byte_order = ">" if header.endianness == header.BIG else "<"

    def check_lengths(self) -> None:
        with blaming(self._index.path):
            entries = [BundleEntryProto.FromString(bytes(x)) for k, x in self._index.items() if k]
        last = {x.shard_id: x for x in sorted(entries, key=lambda x: x.offset) if x.size}
        for shard, entry in last.items():
            path = naming.data_file(self._index.path, shard, self._shard_count)
            with blaming(path):
                if (length := size_of(path)) < entry.offset + entry.size:
                    raise truncated(entry.offset, entry.size, length)

    def _list(self) -> Iterator[tuple[str, Spec]]:
        with blaming(self._index.path):
            for key, value in self._index.items():
                if slices.is_name_key(key):
                    entry = BundleEntryProto.FromString(bytes(value))
                    name = key.decode(errors="surrogateescape")
                    yield name, Spec.from_proto(entry.dtype, entry.shape)

    def _find(self, name: str) -> tuple[Spec, list[Piece]] | None:
        key = slices.name_key(name)
        with blaming(self._index.path):
            entry = self._entry(key) if slices.is_name_key(key) else None
            if entry is None:
                return None
            spec = Spec.from_proto(entry.dtype, entry.shape)
            if not entry.slices:
                read = functools.partial(self._read, name, entry, spec)
                return spec, [Piece(tuple(map(range, spec.shape)), read)]
            return spec, [self._slice(name, spec, slices.from_proto(x)) for x in entry.slices]

    def _entry(self, key: bytes) -> BundleEntryProto | None:
        value = self._index.get(key)
        return None if value is None else BundleEntryProto.FromString(bytes(value))

    def _slice(self, name: str, whole: Spec, extents: slices.Extents) -> Piece:
        box = slices.to_box(extents, whole.shape)
        spec = Spec(whole.dtype, slices.shape_of(box))

        def read() -> Values:
            with blaming(self._index.path):
                entry = self._entry(slices.slice_key(name, extents))
                if entry is None or Spec.from_proto(entry.dtype, entry.shape) != spec:
                    raise ValueError(f"it lists a slice of {name!r} that it does not have")
            return self._read(name, entry, spec)

        return Piece(box, read)

    def _read(self, name: str, entry: BundleEntryProto, spec: Spec) -> Values:
        count, is_string = math.prod(spec.shape), spec.dtype is dtypes.string
        with blaming(self._index.path):
            if not 0 <= entry.shard_id < self._shard_count:
                raise ValueError(f"{name!r} is in shard {entry.shard_id} of {self._shard_count}")
            if (entry.size < count) if is_string else (entry.size != count * spec.dtype.size):
                raise ValueError(f"{name!r} has {entry.size} bytes for {count} {spec.dtype.name}s")
        path = naming.data_file(self._index.path, entry.shard_id, self._shard_count)
        self._admit(path)
        with blaming(path):
            if entry.size <= size_of(path):  # A greater claim is damage.
                limits.check_bytes(max(entry.size, count * is_string * 8), f"{name!r} in {path}")
            data = read_range(path, entry.offset, entry.size)
            if is_string:
                values, crc = _decode_strings(data.data, count, self._byte_order)
            else:
                crc = checksum(data)
                values = _decode_numbers(data, spec.dtype, self._byte_order)
            if crc != entry.crc32c:
                raise ValueError(f"the bytes of {name!r} fail their CRC checksum")
            return values.reshape(spec.shape)


def _decode_numbers(data: Values, dtype: dtypes.DType, byte_order: str) -> Values:
    words = data.view(f"{byte_order}u{dtype.real_dtype.size}")
    if not words.dtype.isnative:
        words.byteswap(inplace=True)
    return data.view(dtypes.to_numpy(dtype))


def _decode_strings(data: memoryview, count: int, byte_order: str) -> tuple[Values, int]:
    """Return the strings, and the checksum, which takes their varint lengths as uint32s."""
    lengths, position = [], 0
    for _ in range(count):
        length, position = read_varint(data, position)
        lengths.append(length)
    # Four bytes guard the lengths alone. They count towards the checksum of the whole.
    bounds = list(itertools.accumulate(lengths, initial=position + 4))
    if bounds[-1] != len(data):
        raise ValueError(f"the lengths of {count} strings do not add up to {len(data)} bytes")
    strings = np.fromiter((bytes(data[a:b]) for a, b in itertools.pairwise(bounds)), object, count)
    return strings, checksum(np.array(lengths).astype(f"{byte_order}u4"), data[position:])
