"""The sorted table, in LevelDB's layout, that is a bundle's index and the whole of a V1 file."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixgraph._src.storage.checkpoints.files import check_room, checksum, read_range
from pixgraph._src.storage.wire import Bytes, read_varint, varints

MAGIC = bytes.fromhex("57fb808b247547db")
FOOTER_SIZE = 48
TRAILER_SIZE = 5  # After each block: how it is stored, and its checksum.
PLAIN, SNAPPY = 0, 1

_MOST_SNAPPY_GROWTH = 22  # At best, 3 bytes stand for 64.
_MOST_KEY_GROWTH = 32  # TensorFlow writes every 16th key whole.
_LARGEST_KEPT_BLOCK = 1 << 20
_ENTRIES_IN_A_BLOCK = 1024


class Handle(NamedTuple):
    """Where a block is in the file."""

    offset: int
    size: int


class Block:
    """Sorted entries. A key borrows its start from the one before it, except at a restart."""

    def __init__(self, data: memoryview) -> None:
        count = int.from_bytes(data[-4:], "little")
        end = len(data) - 4 * (count + 1)
        if end < 0:
            raise ValueError(f"a block of {len(data)} bytes claims {count} restarts")
        self._entries = data[:end]
        self._restarts = np.frombuffer(data[end:-4], "<u4")

    def items(self, position: int = 0) -> Iterator[tuple[bytes, memoryview]]:
        data, key = self._entries, b""
        room = _MOST_KEY_GROWTH * len(data) + _LARGEST_KEPT_BLOCK
        while position < len(data):
            shared, position = read_varint(data, position)
            fresh, position = read_varint(data, position)
            size, position = read_varint(data, position)
            value = position + fresh
            if shared > len(key) or value + size > len(data):
                raise ValueError("an entry does not fit in its block")
            key = key[:shared] + data[position:value]
            if (room := room - len(key)) < 0:
                raise ValueError("a block's keys are far longer than the block")
            position = value + size
            yield key, data[value:position]

    def seek(self, key: bytes) -> tuple[bytes, memoryview] | None:
        """Return the first entry whose key is not below `key`."""
        after = bisect.bisect_right(self._restarts, key, key=self._key_at)
        start = int(self._restarts[after - 1]) if after else 0
        return next((item for item in self.items(start) if item[0] >= key), None)

    def _key_at(self, position: int) -> bytes:
        return next((key for key, _ in self.items(int(position))), b"")


class Table:
    """Reads the index now, and other blocks as they are needed. Damage is a ValueError."""

    def __init__(self, path: Path) -> None:
        self.path = path
        length = path.stat().st_size
        footer = read_range(path, max(length - FOOTER_SIZE, 0), FOOTER_SIZE).tobytes()
        if not footer.endswith(MAGIC):
            raise ValueError("it does not end as a checkpoint does, so it may be truncated")
        _, position = _read_handle(footer)  # That of the metaindex, which is empty.
        self._index = self._read_block(_read_handle(footer, position)[0])
        self._kept: tuple[tuple[Handle, bytes], Block] | None = None

    def get(self, key: bytes) -> memoryview | None:
        handle = self._locate(key)
        found = handle and self._block(handle).seek(key)
        return found[1] if found and found[0] == key else None

    def items(self) -> Iterator[tuple[bytes, memoryview]]:
        end = 0
        for _, value in self._index.items():
            handle, _ = _read_handle(value)
            if handle.offset < end:
                raise ValueError("its blocks overlap")
            end = handle.offset + handle.size
            yield from self._block(handle).items()

    def stamp(self, key: bytes) -> object:
        """Return something that changes with a key's value, without reading the value.

        The file's times alone are too coarse to tell two quick writes apart.
        """
        handle, status = self._locate(key), self.path.stat()
        return self.path, status.st_ino, status.st_mtime_ns, handle and self._identity(handle)

    def _identity(self, handle: Handle) -> tuple[Handle, bytes]:
        return handle, read_range(self.path, handle.offset + handle.size, TRAILER_SIZE).tobytes()

    def _locate(self, key: bytes) -> Handle | None:
        found = self._index.seek(key)
        return _read_handle(found[1])[0] if found else None

    def _block(self, handle: Handle) -> Block:
        """Keep the latest block, since keys tend to be asked for in order."""
        kept, identity = self._kept, self._identity(handle)
        if kept and kept[0] == identity:
            return kept[1]
        block = self._read_block(handle)
        if handle.size <= _LARGEST_KEPT_BLOCK:
            self._kept = identity, block
        return block

    def _read_block(self, handle: Handle) -> Block:
        stored = read_range(self.path, handle.offset, handle.size + TRAILER_SIZE).data
        if checksum(stored[:-4]) != int.from_bytes(stored[-4:], "little"):
            raise ValueError(f"the block at offset {handle.offset} fails its CRC checksum")
        data, kind = stored[: handle.size], stored[handle.size]
        if kind not in (PLAIN, SNAPPY):
            raise ValueError(f"a block has the unknown compression type {kind}")
        return Block(_decompress(data, self.path) if kind == SNAPPY else data)


def table_bytes(entries: Mapping[bytes, bytes]) -> bytes:
    """Return a table of plain blocks, in which each key is written whole."""
    data = bytearray()

    def add_block(items: Sequence[tuple[bytes, bytes]]) -> bytes:
        rows = [varints(0, len(key), len(value)) + key + value for key, value in items]
        restarts = [0, *itertools.accumulate(map(len, rows[:-1]))]
        block = b"".join(rows) + np.array([*restarts, len(restarts)], "<u4").tobytes()
        handle, stored = varints(len(data), len(block)), block + bytes([PLAIN])
        data.extend(stored + checksum(stored).to_bytes(4, "little"))
        return handle

    items, step = sorted(entries.items()), _ENTRIES_IN_A_BLOCK
    blocks = [items[start : start + step] for start in range(0, len(items), step)]
    index = [(block[-1][0], add_block(block)) for block in blocks]
    handles = add_block([]) + add_block(index)
    return bytes(data) + handles.ljust(FOOTER_SIZE - len(MAGIC), b"\0") + MAGIC


def is_table(path: Path) -> bool:
    try:
        return read_range(path, path.stat().st_size - len(MAGIC), len(MAGIC)).tobytes() == MAGIC
    except (OSError, ValueError):
        return False


def _read_handle(data: Bytes, position: int = 0) -> tuple[Handle, int]:
    offset, position = read_varint(data, position)
    size, position = read_varint(data, position)
    return Handle(offset, size), position


def _decompress(data: memoryview, path: Path) -> memoryview:
    import cramjam

    size, _ = read_varint(data, 0)
    if size > _MOST_SNAPPY_GROWTH * len(data):
        raise ValueError(f"a Snappy block of {len(data)} bytes claims to hold {size}")
    check_room(size, path)
    plain = np.empty(size, np.uint8)
    try:
        cramjam.snappy.decompress_raw_into(data, plain.data)
    except cramjam.DecompressionError as error:
        raise ValueError(f"a block does not decompress ({error})") from None
    return plain.data
