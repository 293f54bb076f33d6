"""Lookup tables against Python's dict. differential/test_handles.py has TensorFlow's word."""

import numpy as np
import pytest

import pixgraph as pg
from pixgraph._src.core.registry import OPS, ops

v1 = pg.compat.v1
TYPES = {"key_dtype": pg.int64, "value_dtype": pg.float32}
PROBES = np.arange(20).reshape(4, 5)
RESERVED = np.int64(-1), np.int64(-2)


def spellings(name):
    return [name, f"{name}V2", f"Anonymous{name}"]


class Table:
    """Calls the ops for one table's kind of handle, each in a run of the same session."""

    def __init__(self, name, *inputs, **attrs):
        self.session = v1.Session(graph=pg.Graph())
        with self.session.graph.as_default():
            self.handle = OPS[name](*inputs[: len(OPS[name].inputs)], **attrs)
        self.suffix = "V2" if self.handle.dtype == "resource" else ""
        if name.startswith("Anonymous"):  # Each run would make a new one.
            self.session, self.handle = None, OPS[name](*inputs, **attrs)

    def __call__(self, name, *inputs, **attrs):
        op = OPS[name + self.suffix]
        if self.session is None:
            return op(self.handle, *inputs, **attrs)
        with self.session.graph.as_default():
            return self.session.run(op(self.handle, *inputs, **attrs))


def assert_holds(table, expected, default):
    found = [[expected.get(key, default) for key in row] for row in PROBES]
    np.testing.assert_array_equal(table("LookupTableFind", PROBES, default), found)
    assert table("LookupTableSize") == len(expected)


@pytest.mark.parametrize("name", spellings("HashTable"))
@pytest.mark.parametrize("fill", ["InitializeTable", "LookupTableImport"])
def test_static_table(name, fill):
    table, keys, values = Table(name, **TYPES), np.int64([7, 3, 19, 3]), np.float32([1, 2, 3, 2])
    with pytest.raises(pg.errors.FailedPreconditionError, match="not initialized"):
        table("LookupTableFind", PROBES, -1.0)
    with pytest.raises(pg.errors.FailedPreconditionError, match="key 3 is given two"):
        table(fill, keys, np.float32([1, 2, 3, 4]))
    table(fill, keys, values)
    assert_holds(table, dict(zip(keys, values, strict=True)), np.float32(-1))
    with pytest.raises(pg.errors.UnimplementedError, match="cannot be changed"):
        table("LookupTableInsert", keys, values)
    with pytest.raises(pg.errors.InvalidArgumentError, match="maps int64 to float32"):
        table("LookupTableFind", "cat", -1.0)


@pytest.mark.parametrize(
    ("name", "inputs", "attrs"),
    [
        *((x, (), {}) for x in spellings("MutableHashTable")),
        *((x, (), {"value_shape": [2]}) for x in spellings("MutableHashTableOfTensors")),
        *((x, RESERVED, {"value_shape": [2]}) for x in spellings("MutableDenseHashTable")),
    ],
)
def test_mutable_table(name, inputs, attrs):
    types = {"value_dtype": pg.float32} if inputs else TYPES
    table, shape = Table(name, *inputs, **attrs, **types), attrs.get("value_shape", [])
    rng, expected = np.random.default_rng(0), {}
    for step in ["Insert", "Insert", "Remove", "Import", "Insert"]:
        keys, values = rng.integers(20, size=9), rng.random((9, *shape), np.float32)
        if step != "Remove":
            table(f"LookupTable{step}", keys, values)
            expected = (expected if step == "Insert" else {}) | dict(zip(keys, values, strict=True))
        elif table.suffix:
            table("LookupTableRemove", keys)
            expected = {key: value for key, value in expected.items() if key not in keys}
        assert_holds(table, expected, np.full(shape, -1, np.float32))
    if not inputs:
        keys, values = map(np.asarray, table("LookupTableExport", Tkeys="int64", Tvalues="float32"))
        np.testing.assert_equal(dict(zip(keys, values, strict=True)), expected)


@pytest.mark.parametrize("name", spellings("HashTable"))
def test_labels_from_a_file(name, tmp_path):
    (tmp_path / "labels").write_bytes(b"n01,cat\r\nn02,dog\r\nn03,owl\r\n")
    table = Table(name, key_dtype=pg.int64, value_dtype=pg.string)
    attrs = {"key_index": -1, "value_index": 1, "vocab_size": 2, "delimiter": ",", "offset": 1}
    table("InitializeTableFromTextFile", str(tmp_path / "labels"), **attrs)
    found = table("LookupTableFind", np.arange(4), "?")
    assert np.asarray(found).tolist() == [b"?", b"cat", b"dog", b"?"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\t1\n\nb\t2", "line 2 is empty"),
        ("a\t1\nb", "line 2 has fewer than 2 columns"),
        ("a\tone", "b'one' cannot be read as int64"),
    ],
)
def test_bad_label_file(tmp_path, text, message):
    (tmp_path / "labels").write_text(text)
    table = ops.AnonymousHashTable(key_dtype=pg.string, value_dtype=pg.int64)
    with pytest.raises(pg.errors.InvalidArgumentError, match=f"labels, {message}"):
        ops.InitializeTableFromTextFileV2(
            table, str(tmp_path / "labels"), key_index=0, value_index=1
        )
