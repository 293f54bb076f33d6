"""Checkpoints of both formats. An input is one block, put in a table with the right checksums.

Its first byte picks the format, and how the block is stored. With the top bit set, the rest is the
whole table instead.
"""

import contextlib
import shutil
import struct
import sys
from pathlib import Path

TESTS = Path(__file__).resolve().parents[1] / "tests"
sys.path.append(str(TESTS / "checkpoints"))

import forging  # noqa: E402

import pixgraph as pg  # noqa: E402
from pixgraph._src.storage.checkpoints import open_checkpoint, table  # noqa: E402
from pixgraph._src.storage.checkpoints.files import checksum  # noqa: E402

DATA = TESTS / "data" / "checkpoints"
V1, SNAPPY, WHOLE = 1, 2, 0x80


def seeds():
    for kind in ("bundle", "sharded"):
        for shard in (DATA / kind).glob("*.data-*"):
            shutil.copyfile(shard, f"bundle{shard.suffix}")
    for path in sorted([*DATA.glob("*/*.index"), *DATA.glob("v1*/model*")]):
        how = 0 if path.suffix == ".index" else V1
        yield bytes([how | WHOLE]) + path.read_bytes()
        header, *entries = forging.read_table(path).items()
        groups = [entries[at : at + 4] for at in range(0, len(entries), 3)]
        for group in [*groups, [x for x in entries if len(x[1]) < 200]]:
            block = forging.block([header, *group])
            yield bytes([how]) + block
            yield bytes([how | SNAPPY]) + forging.snappy(block)[:-1]


def table_around(block, storage):
    data = bytearray()

    def add(stored):
        handle = forging.varints(len(data), len(stored) - 1)
        data.extend(stored + struct.pack("<I", checksum(stored)))
        return handle

    index = forging.block([(b"\xff" * 8, add(block + bytes([storage])))])
    handles = add(forging.plain(forging.block([]))) + add(forging.plain(index))
    return data + handles.ljust(40, b"\0") + table.MAGIC


def run(data):
    how, rest = int.from_bytes(data[:1]), data[1:]
    storage = table.SNAPPY if how & SNAPPY else table.PLAIN
    path = Path("v1.ckpt" if how & V1 else "bundle.index")
    path.write_bytes(rest if how & WHOLE else table_around(rest, storage))
    prefix = path if how & V1 else path.with_suffix("")
    checkpoint = open_checkpoint(prefix)
    with contextlib.suppress(pg.errors.OpError):
        checkpoint.check_lengths()
    pg.train.load_checkpoint(prefix).debug_string()
    for name, spec in checkpoint.specs.items():
        first_row = ":".join(["0,1", *"-" * (len(spec.shape) - 1)])
        for part in ("", " ".join([*map(str, spec.shape), first_row])):
            with contextlib.suppress(pg.errors.OpError):
                checkpoint.read(name, part)
