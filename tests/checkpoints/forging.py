"""Rewrites checkpoints in ways that today's TensorFlow does not, or that no writer should."""

import itertools
import os
import struct

import cramjam
import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.proto.checkpoint_pb2 import BundleEntryProto, BundleHeaderProto
from pixgraph._src.storage.checkpoints import table
from pixgraph._src.storage.checkpoints.files import checksum


def varints(*numbers):
    data = bytearray()
    for number in numbers:
        while number > 127:
            data.append(number & 127 | 128)
            number >>= 7
        data.append(number)
    return bytes(data)


def block(items):
    data, restarts, previous = bytearray(), [0], b""
    for count, (key, value) in enumerate(items):
        if count and count % 4 == 0:
            restarts, previous = [*restarts, len(data)], b""
        shared = len(os.path.commonprefix([previous, key]))  # noqa: RUF071
        data += varints(shared, len(key) - shared, len(value)) + key[shared:] + value
        previous = key
    return bytes(data) + struct.pack(f"<{len(restarts) + 1}I", *restarts, len(restarts))


def plain(data):
    return data + bytes([table.PLAIN])


def snappy(data):
    return bytes(cramjam.snappy.compress_raw(data)) + bytes([table.SNAPPY])


def read_table(path):
    return {key: bytes(value) for key, value in table.Table(path).items()}


def write_table(path, entries, store=plain, per_block=9):
    data = bytearray()

    def add(items):
        stored = store(block(items))
        handle = varints(len(data), len(stored) - 1)
        data.extend(stored + struct.pack("<I", checksum(stored)))
        return handle

    items = iter(sorted(entries.items()))
    groups = iter(lambda: list(itertools.islice(items, per_block)), [])
    index = [(group[-1][0], add(group)) for group in groups]
    handles = add([]) + add(index)
    path.write_bytes(data + handles.ljust(40, b"\0") + table.MAGIC)


def edit(path, key, kind, change):
    """Change one message in a table, and keep the table's checksums right."""
    entries = read_table(path)
    message = kind.FromString(entries[key])
    change(message)
    write_table(path, entries | {key: message.SerializeToString()})


def make_big_endian(index, shard):
    """Convert a bundle of one shard, less its strings."""
    entries, data = {}, bytearray(shard.read_bytes())
    for key, value in read_table(index).items():
        if not key:
            message = BundleHeaderProto.FromString(value)
            message.endianness = message.BIG
        else:
            message = BundleEntryProto.FromString(value)
            dtype = dtypes.as_dtype(message.dtype)
            if dtype is dtypes.string:
                continue
            where = slice(message.offset, message.offset + message.size)
            data[where] = np.frombuffer(data[where], f"u{dtype.real_dtype.size}").byteswap().data
            message.crc32c = checksum(data[where])
        entries[key] = message.SerializeToString()
    write_table(index, entries)
    shard.write_bytes(data)
