"""Checkpoints that TensorFlow wrote, against the values that it was given."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import contents
import forging
import ml_dtypes
import numpy as np
import pytest
from recordings import DATA, schema_of

import pixgraph as pg
from pixgraph._src.ops.restoring import RestoreSlice, RestoreV2
from pixgraph._src.proto import checkpoint_pb2
from pixgraph._src.storage.access import FileAccess
from pixgraph._src.storage.checkpoints import (
    bundle,
    files,
    find_checkpoint,
    open_checkpoint,
    slices,
    table,
)

FOLDER = DATA / "checkpoints"
OLD, NEW = contents.tensors(contents.V1_DTYPES), contents.tensors(contents.BUNDLE_DTYPES)
SAVED = {
    **dict.fromkeys(["v1", "v1_sharded", "v1_snappy", "sharded"], OLD),
    **dict.fromkeys(["bundle", "snappy"], NEW),
    "big_endian": {name: value for name, value in NEW.items() if value.dtype != object},
}
each_format = pytest.mark.parametrize("kind", ["v1_sharded", "sharded"])


def prefix_of(kind):
    return str(find_checkpoint(FOLDER / kind))


def restore(prefix, name, dtype, part=""):
    (tensor,) = pg.raw_ops.RestoreV2(
        prefix=str(prefix), tensor_names=[name], shape_and_slices=[part], dtypes=[dtype]
    )
    return tensor.numpy()


def assert_equal(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


def test_fields_are_tensorflows():
    kinds = checkpoint_pb2.DESCRIPTOR.message_types_by_name.values()
    schema = {name: fields for kind in kinds for name, fields in schema_of(kind).items()}
    assert schema == json.loads((FOLDER / "message_fields.json").read_text())


@pytest.mark.parametrize("kind", SAVED)
def test_every_tensor_comes_back_fresh(kind):
    checkpoint = open_checkpoint(find_checkpoint(FOLDER / kind))
    assert checkpoint.specs == {name: (x.dtype, x.shape) for name, x in SAVED[kind].items()}
    for name, value in SAVED[kind].items():
        checkpoint.read(name)[...] = 1
        assert_equal(checkpoint.read(name), value)


def test_rare_dtypes():
    reader = pg.train.load_checkpoint(FOLDER / "rare_dtypes")
    grid = contents.GRID
    assert_equal(reader.get_tensor("bfloat16"), grid.astype(ml_dtypes.bfloat16))
    assert_equal(reader.get_tensor("float8_e5m2"), (grid % 8).astype(ml_dtypes.float8_e5m2))
    assert_equal(reader.get_tensor("qint8")["qint8"], grid.astype("int8"))
    with pytest.raises(pg.errors.UnimplementedError, match="its dtype is variant"):
        reader.get_tensor("variant")


@each_format
@pytest.mark.parametrize(
    ("name", "part"),
    [
        ("rows", "100,8200:-"),
        ("rows", "99,8202:0,1"),
        ("tiles", "0,2:1,5"),
        ("tiles", "-:5,1"),
        ("tiles", "2,0:-"),
        ("words", "1,2"),
        ("of/int16", "1,2:3,2"),
    ],
)
def test_any_slice_can_be_read(kind, name, part, session):
    want, spec = contents.cut(OLD[name], part), contents.shape_and_slice(OLD[name], part)
    (new,) = pg.raw_ops.RestoreV2(
        prefix=prefix_of(kind), tensor_names=[name], shape_and_slices=[spec], dtypes=[want.dtype]
    )
    old = pg.raw_ops.RestoreSlice(
        file_pattern=prefix_of(kind), tensor_name=name, shape_and_slice=spec, dt=want.dtype
    )
    for tensor in (new, old):
        assert_equal(session.run(tensor), want)


@each_format
def test_whole_tensors_by_op(kind, session):
    prefix = pg.compat.v1.placeholder(pg.string, [])
    several = pg.raw_ops.RestoreV2(
        prefix=prefix,
        tensor_names=["tiles", "naïve"],
        shape_and_slices=["", ""],
        dtypes=[pg.float32, pg.string],
    )
    one = pg.raw_ops.Restore(file_pattern=prefix, tensor_name="rows", dt=pg.uint8)
    results = session.run([*several, one], {prefix: prefix_of(kind)})
    for name, result in zip(["tiles", "naïve", "rows"], results, strict=True):
        assert_equal(result, OLD[name])


@each_format
@pytest.mark.parametrize(
    ("name", "dtype", "part", "error", "cause"),
    [
        ("tile", pg.float32, "", pg.errors.NotFoundError, "Key tile not found.*names: .*'tiles'"),
        ("", pg.float32, "", pg.errors.NotFoundError, "not found"),
        ("tiles", pg.int32, "", pg.errors.InvalidArgumentError, "int32, but .* as float32"),
        ("tiles", pg.float32, "4 7 -:-", pg.errors.InvalidArgumentError, r"saved as \[4, 6\]"),
        ("tiles", pg.float32, "4 6 3,2:-", pg.errors.InvalidArgumentError, "does not fit"),
        ("tiles", pg.float32, "4 6 -", pg.errors.InvalidArgumentError, "does not fit"),
        ("tiles", pg.float32, "4 6", pg.errors.InvalidArgumentError, "must look like"),
    ],
)
def test_a_wrong_request_is_explained(kind, name, dtype, part, error, cause):
    with pytest.raises(error, match=cause):
        restore(prefix_of(kind), name, dtype, part)


def test_a_model_reads_only_where_it_may():
    prefix, access = np.array(prefix_of("v1").encode(), object), FileAccess()
    name = np.array([b"step"], object)
    with pytest.raises(pg.errors.PermissionDeniedError):
        RestoreV2.kernel(prefix, name, np.array([b""], object), dtypes=[pg.int64], files=access)
    with pytest.raises(pg.errors.PermissionDeniedError):
        RestoreSlice.kernel(prefix, name, dt=pg.int64, files=access)
    access.allow_beside(FOLDER / "saved_model.pb")
    assert RestoreSlice.kernel(prefix, name, dt=pg.int64, files=access) == OLD["step"]


@pytest.fixture
def sizes_read(monkeypatch):
    sizes = []

    def read_range(path, offset, size):
        sizes.append(size)
        return files.read_range(path, offset, size)

    for module in (bundle, table):
        monkeypatch.setattr(module, "read_range", read_range)
    return sizes


@pytest.mark.parametrize(("kind", "file"), [("v1", ""), ("bundle", ".index")])
def test_a_slice_is_read_without_the_rest(kind, file, copy, sizes_read):
    prefix = copy(kind) / "model.ckpt-7"
    path = prefix.with_name(prefix.name + file)
    forging.write_table(path, forging.read_table(path), per_block=1)
    sizes_read.clear()
    assert_equal(restore(prefix, "rows", pg.uint8, "8400 1 8350,9:-"), OLD["rows"][8350:8359])
    assert sum(sizes_read) < 3000  # The middle slice alone is 8200 bytes.


def test_a_long_index_is_searched_and_not_read(copy, sizes_read):
    index = copy("bundle") / "model.ckpt-7.index"
    entries = forging.read_table(index)
    entries |= {b"copy%d" % i: entries[b"step"] for i in range(10_000)}
    forging.write_table(index, entries, per_block=100)
    for name in ("copy0", "copy5555", "copy9999"):
        sizes_read.clear()
        assert pg.train.load_variable(index, name) == OLD["step"]
        assert sum(sizes_read) < index.stat().st_size / 10
    assert len(pg.train.list_variables(index)) == 10_000 + len(NEW)


def test_a_v1_listing_is_read_once(copy, sizes_read):
    path = copy("v1") / "model.ckpt-7"
    entries = forging.read_table(path)
    forging.write_table(path, entries, per_block=1)
    restore(path, "step", pg.int64)
    sizes_read.clear()
    restore(path, "step", pg.int64)
    listing_size = len(forging.block([(b"", entries[b""])])) + table.TRAILER_SIZE
    assert sizes_read
    assert listing_size not in sizes_read


def test_an_open_reader_sees_new_values(copy):
    path = copy("v1") / "model.ckpt-7"
    data = forging.read_table(path)
    forging.write_table(path, data, per_block=99)
    reader = pg.train.load_checkpoint(path)
    assert reader.get_tensor("words")[2] == b"ccc"
    forging.write_table(path, {k: v.replace(b"ccc", b"ddd") for k, v in data.items()}, per_block=99)
    assert reader.get_tensor("words")[2] == b"ddd"


def test_a_rewritten_checkpoint_is_never_stale(copy):
    path = copy("v1") / "model.ckpt-7"
    entries = forging.read_table(path)
    renamed = {k.replace(b"step", b"stop"): v.replace(b"step", b"stop") for k, v in entries.items()}
    for name, content in [("step", entries), ("stop", renamed)]:
        forging.write_table(path, content)
        os.utime(path, ns=(0, 0))  # Nothing but the bytes tells the two apart.
        assert restore(path, name, pg.int64) == OLD["step"]


@each_format
def test_threads_share_a_reader_that_holds_no_file(kind, copy):
    folder = copy(kind)
    reader, names = pg.train.load_checkpoint(folder), list(OLD) * 10
    with ThreadPoolExecutor(4) as pool:
        for name, value in zip(names, pool.map(reader.get_tensor, names), strict=True):
            assert np.array_equal(np.array(value, OLD[name].dtype), OLD[name])
    shutil.rmtree(folder)
    with pytest.raises(pg.errors.NotFoundError, match="Cannot read"):
        list(map(reader.get_tensor, OLD))


def test_slice_keys_sort_as_their_parts_do():
    starts = [0, 63, 64, 8191, 8192, 2**20, 2**48, 2**55, 2**62, 2**63 - 1]
    keys = [slices.slice_key(name, ((x, 1),)) for name in ("a", "a\0", "a\1") for x in starts]
    assert keys == sorted(set(keys))
    assert slices.slice_key("p", ((100, 100), (0, 3))).hex() == "007000010102c064c0648083"


def test_the_reader_returns_what_tensorflows_does():
    reader = pg.compat.v1.train.NewCheckpointReader(prefix_of("sharded"))
    assert (reader.has_tensor(b"tiles"), reader.has_tensor("tile")) == (True, False)
    assert type(reader.get_tensor("step")) is np.int64
    assert reader.get_tensor("title") == b"\x00\xff"
    assert reader.get_variable_to_shape_map()["tiles"] == [4, 6]
    assert reader.get_variable_to_dtype_map()["of/float16"] is pg.float16
    assert b"\nstep (DT_INT64) []\ntiles (DT_FLOAT) [4,6]\n" in reader.debug_string()
    listed = pg.train.list_variables(FOLDER / "v1")
    assert listed == [(name, list(OLD[name].shape)) for name in sorted(OLD)]
    assert pg.train.load_variable(FOLDER / "v1", "step:0") == OLD["step"]
