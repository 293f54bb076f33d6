"""Damaged copies of good checkpoints: the error names the file and the cause."""

import re

import forging
import pytest

import pixgraph as pg
from pixgraph._src.proto.checkpoint_pb2 import (
    BundleEntryProto,
    BundleHeaderProto,
    SavedTensorSlices,
)
from pixgraph._src.storage.checkpoints import slices
from pixgraph.errors import DataLossError, InvalidArgumentError, NotFoundError

INDEX = "model.ckpt-7.index"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 99\n"
each_file = pytest.mark.parametrize(
    ("kind", "name"),
    [
        ("sharded", INDEX),
        ("sharded", "model.ckpt-7.data-00001-of-00003"),
        ("snappy", INDEX),
        ("v1", "model.ckpt-7"),
        ("v1_sharded", "model.ckpt-7-00001-of-00002"),
    ],
)


def read_all(folder):
    reader = pg.train.load_checkpoint(folder)
    return [reader.get_tensor(name) for name in reader.get_variable_to_shape_map()]


def flip(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@each_file
@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: b"", "truncated"),
        (flip, "CRC"),
        (lambda data: POINTER, "Git LFS pointer"),
    ],
)
def test_a_damaged_file(kind, name, damage, cause, copy):
    path = copy(kind) / name
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DataLossError, match=f"{re.escape(str(path))} is .*{cause}"):
        read_all(path.parent)


@each_file
def test_a_missing_file(kind, name, copy):
    path = copy(kind) / name
    path.unlink()
    with pytest.raises(NotFoundError, match=re.escape(name.removesuffix(".index"))):
        read_all(path.parent)


def test_a_pointer_in_place_of_the_checkpoint_file(copy):
    path = copy("sharded") / "checkpoint"
    path.write_bytes(POINTER)
    with pytest.raises(DataLossError, match="checkpoint is a Git LFS pointer"):
        read_all(path.parent)


def test_damage_to_one_tensor_spares_the_others(copy):
    path = copy("bundle") / "model.ckpt-7.data-00000-of-00001"
    path.write_bytes(path.read_bytes().replace(b"end\0", b"and\0"))
    assert pg.train.load_variable(path, "title") == b"\0\xff"
    with pytest.raises(DataLossError, match="'naïve' fail their CRC"):
        pg.train.load_variable(path, "naïve")


def setting(**fields):
    return lambda message: message.MergeFrom(type(message)(**fields))


def resize(rows, **fields):
    def change(entry):
        entry.shape.dim[0].size = rows
        setting(**fields)(entry)

    return change


def extent(part, axis, **fields):
    return lambda entry: setting(**fields)(entry.slices[part].extent[axis])


@pytest.mark.parametrize(
    ("name", "change", "error", "cause"),
    [
        ("of/int8", resize(2**50), DataLossError, "has 24 bytes for"),
        ("of/int8", resize(2**50, size=6 * 2**50), DataLossError, "truncated"),
        ("of/int8", resize(-4), DataLossError, "incomplete shape"),
        ("of/int8", setting(offset=-1), DataLossError, "at offset -1"),
        ("of/int8", setting(shard_id=1), DataLossError, "in shard 1 of 1"),
        ("of/int8", setting(dtype=99), pg.errors.UnimplementedError, "dtype is unknown"),
        ("naïve", resize(2**40), DataLossError, "bytes for"),
        ("naïve", resize(1), DataLossError, "do not add up"),
        ("rows", resize(2**50), InvalidArgumentError, "do not cover"),
        ("rows", resize(5), DataLossError, "does not fit"),
        ("rows", extent(0, 0, start=1), InvalidArgumentError, "overlap"),
        ("rows", extent(0, 1, length=1), DataLossError, "that it does not have"),
    ],
)
def test_a_false_entry(name, change, error, cause, copy):
    index = copy("bundle") / INDEX
    forging.edit(index, name.encode(), BundleEntryProto, change)
    with pytest.raises(error, match=cause):
        pg.train.load_variable(index, name)


def test_a_later_version(copy):
    index = copy("bundle") / INDEX
    forging.edit(index, b"", BundleHeaderProto, setting(version={"producer": 3, "min_consumer": 2}))
    with pytest.raises(InvalidArgumentError, match="version 3"):
        read_all(index)


def test_v1_values_must_fill_their_shape(copy):
    path = copy("v1") / "model.ckpt-7"
    key = slices.slice_key("of/int32", (slices.WHOLE_AXIS,) * 2)
    forging.edit(path, key, SavedTensorSlices, lambda saved: saved.data.data.int_val.pop())
    with pytest.raises(DataLossError, match="has 23 values, where its shape needs 24"):
        read_all(path)


def test_an_index_is_not_taken_for_an_empty_v1_file(copy):
    with pytest.raises(DataLossError, match="name it by its prefix"):
        pg.raw_ops.Restore(file_pattern=str(copy("bundle") / INDEX), tensor_name="x", dt=pg.int8)


@pytest.mark.parametrize(
    ("store", "cause"),
    [
        (lambda data: data + b"\7", "compression type 7"),
        (lambda data: forging.varints(2**32 - 1) + data + b"\1", "claims to hold"),
        (lambda data: forging.snappy(data)[:-2] + b"\1", "does not decompress"),
        (lambda data: forging.plain(data[:-1] + b"\x7f"), "restarts"),
        (lambda data: forging.plain(b"\5" + data[1:]), "does not fit"),
    ],
)
def test_a_false_block_with_a_true_checksum(store, cause, copy):
    index = copy("bundle") / INDEX
    forging.write_table(index, forging.read_table(index), store)
    with pytest.raises(DataLossError, match=cause):
        read_all(index)


def test_a_false_footer(copy):
    index = copy("bundle") / INDEX
    data = index.read_bytes()
    index.write_bytes(data[:-48] + forging.varints(0, 0, 0, 2**60).ljust(40, b"\0") + data[-8:])
    with pytest.raises(DataLossError, match=f"but is {len(data)} bytes long"):
        read_all(index)


def test_keys_that_grow_far_past_their_block(copy):
    index = copy("bundle") / INDEX
    rows = b"".join(forging.varints(size, 1, 0) + b"k" for size in range(3000))
    empty = forging.block([(b"", forging.read_table(index)[b""])])
    blocks = iter([empty[:-8] + rows + empty[-8:]])
    forging.write_table(index, {b"z": b""}, lambda data: forging.plain(next(blocks, data)))
    with pytest.raises(DataLossError, match="keys are far longer"):
        pg.train.list_variables(index)


def test_an_index_that_lists_one_block_again_and_again(copy):
    index = copy("bundle") / INDEX
    first = forging.block([(b"", forging.read_table(index)[b""])])
    again = forging.block([(key, forging.varints(0, len(first))) for key in (b"a", b"b")])
    blocks = iter([first, forging.block([]), again])
    forging.write_table(index, {b"z": b""}, lambda _: forging.plain(next(blocks)))
    with pytest.raises(DataLossError, match="its blocks overlap"):
        pg.train.list_variables(index)


@pytest.mark.parametrize("kind", ["bundle", "v1", "v1_snappy"])
@pytest.mark.parametrize("name", ["of/int32", "rows"])
def test_the_limit_on_bytes(kind, name, copy):
    folder = copy(kind)
    size = pg.train.load_variable(folder, name).nbytes
    pg.config.set_limits(tensor_bytes=size)
    assert pg.train.load_variable(folder, name).nbytes == size
    pg.config.set_limits(tensor_bytes=size - 1)
    with pytest.raises(pg.errors.ResourceExhaustedError, match=f"'{name}' in .*{size:,} bytes"):
        pg.train.load_variable(folder, name)


def test_a_snappy_block_is_measured_before_it_is_unpacked(copy):
    index = copy("bundle") / INDEX
    stored = forging.varints(2**25) + bytes(2**21) + b"\1"
    forging.write_table(index, {b"": b""}, lambda _: stored)
    pg.config.set_limits(tensor_bytes=2**24)
    with pytest.raises(pg.errors.ResourceExhaustedError, match=f"{INDEX} would take 33,554,432"):
        read_all(index)


def test_a_graph_that_is_larger_than_any_can_be(tmp_path):
    with (tmp_path / "saved_model.pb").open("wb") as file:
        file.truncate(2**31)  # Which takes no room on the disk.
    with pytest.raises(DataLossError, match="has 2,147,483,648 bytes"):
        pg.load(tmp_path)
