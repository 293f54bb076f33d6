"""The ops that make lookup tables, fill them and look keys up in them."""

from __future__ import annotations

import codecs
from collections.abc import Callable, MutableMapping, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, handles
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op, with_attrs
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.files import read_whole
from pixgraph._src.ops.strings.editing import as_bytes
from pixgraph._src.ops.strings.numbers import parse_numbers
from pixgraph._src.ops.table_kinds import DenseTable, MutableTable, StaticTable, Table
from pixgraph._src.storage.access import UNRESTRICTED, FileAccess
from pixgraph._src.storage.formats import refuse_pointer

_REFERENCE, _RESOURCE = "table_handle: Ref(string)", "table_handle: resource"
_SHARING = [
    'container: string = ""',
    'shared_name: string = ""',
    "use_node_name_sharing: bool = false",
]
_DTYPES = ["key_dtype: type", "value_dtype: type"]
_VALUE_SHAPE = "value_shape: shape = {}"
_WHOLE_LINE, _LINE_NUMBER = -2, -1


def _define_table(
    name: str, kind: type[Table], what: str, inputs: Sequence[str] = (), attrs: Sequence[str] = ()
) -> None:
    """Define the three ops that make one kind of table."""

    def new(*reserved_keys: Array, **attrs: Any) -> Table:
        shape = attrs["value_shape"].as_list() if "value_shape" in attrs else []
        return kind(attrs["key_dtype"], attrs["value_dtype"], tuple(shape), reserved_keys)

    def shared(
        *reserved_keys: Array, resources: MutableMapping[Any, Any], instance: Any, **attrs: Any
    ) -> Table:
        table, names = new(*reserved_keys, **attrs), (attrs["container"], attrs["shared_name"])
        table.names = names
        found: Table = resources.setdefault(("table", *names) if names[1] else instance, table)
        found.check_dtypes(table.key_dtype, table.value_dtype)
        return found

    def boxed(make: Rule) -> Rule:
        return lambda *keys, **attrs: handles.box(make(*keys, **attrs), dtypes.resource)

    for op_name, kernel, own_inputs, handle, sharing in [
        (name, shared, inputs[:1], _REFERENCE, _SHARING),
        (f"{name}V2", boxed(shared), inputs, _RESOURCE, _SHARING),
        (f"Anonymous{name}", boxed(new), inputs, _RESOURCE, []),
    ]:
        op(
            op_name,
            own_inputs,
            [handle],
            [*sharing, *_DTYPES, *attrs],
            shape=(lambda *_: (2,)) if handle == _REFERENCE else (lambda *_: ()),
            summary=f"Return the handle of a table {what}.",
            stateful=True,
            self_checking=True,
        )(kernel)


_define_table("HashTable", StaticTable, "that is filled once")
_define_table("MutableHashTable", MutableTable, "of scalars that can change")
_define_table(
    "MutableHashTableOfTensors", MutableTable, "of vectors that can change", attrs=[_VALUE_SHAPE]
)
_define_table(
    "MutableDenseHashTable",
    DenseTable,
    "that can change, with reserved keys",
    ["empty_key: key_dtype", "deleted_key: key_dtype"],
    [_VALUE_SHAPE, "initial_num_buckets: int = 131072", "max_load_factor: float = 0.8"],
)


def _table_op(
    name: str,
    inputs: Sequence[str],
    outputs: Sequence[str],
    attrs: Sequence[str],
    *,
    has_v1: bool = True,
    **options: Any,
) -> Callable[[Rule], Op]:
    """Define an op for both kinds of handle. Its kernel gets the table, which checks shapes."""

    def define(kernel: Rule) -> Op:
        def unboxing(
            handle: Array, *arrays: Array, files: FileAccess = UNRESTRICTED, **attrs: Any
        ) -> Any:
            return with_attrs(kernel, attrs, files=files)(handles.unbox(handle, Table), *arrays)

        shared: dict[str, Any] = {"summary": kernel.__doc__, "self_checking": True, **options}
        if has_v1:
            op(name, [_REFERENCE, *inputs], outputs, attrs, **shared)(kernel)
        v2 = op(f"{name}V2", [_RESOURCE, *inputs], outputs, attrs, stateful=True, **shared)
        return v2(unboxing)

    return define


def _found_shape(handle: Operand, keys: Operand, default: Operand) -> Shape:
    return keys.shape if default.shape == () else None  # Only the table knows its values' shape.


_IN_OUT = ["Tin: type", "Tout: type"]


@_table_op(
    "LookupTableFind",
    ["keys: Tin", "default_value: Tout"],
    ["values: Tout"],
    _IN_OUT,
    shape=_found_shape,
)
def LookupTableFind(table: Table, keys: Array, default: Array) -> Array:
    """Return the value of each key, or `default_value` where the table lacks it."""
    return table.find(keys, default)


@_table_op("LookupTableInsert", ["keys: Tin", "values: Tout"], [], _IN_OUT)
def LookupTableInsert(table: Table, keys: Array, values: Array) -> None:
    """Set the value of each key."""
    table.insert(keys, values)


@_table_op("LookupTableRemove", ["keys: Tin"], [], ["Tin: type"], has_v1=False)
def LookupTableRemove(table: Table, keys: Array) -> None:
    """Remove those of `keys` that the table has."""
    table.remove(keys)


@_table_op("LookupTableImport", ["keys: Tin", "values: Tout"], [], _IN_OUT)
def LookupTableImport(table: Table, keys: Array, values: Array) -> None:
    """Make `keys` and `values` all that the table holds."""
    table.load(keys, values)


@_table_op("InitializeTable", ["keys: Tkey", "values: Tval"], [], ["Tkey: type", "Tval: type"])
def InitializeTable(table: Table, keys: Array, values: Array) -> None:
    """Fill a table with `keys` and `values`."""
    table.load(keys, values)


@_table_op(
    "LookupTableExport",
    [],
    ["keys: Tkeys", "values: Tvalues"],
    ["Tkeys: type", "Tvalues: type"],
    shape=lambda _: ((None,), None),
)
def LookupTableExport(table: Table, *, Tkeys: DType, Tvalues: DType) -> tuple[Array, Array]:
    """Return all the keys of a table, and their values."""
    table.check_dtypes(Tkeys, Tvalues)
    return table.export()


@_table_op("LookupTableSize", [], ["size: int64"], [], shape=lambda _: ())
def LookupTableSize(table: Table) -> int:
    """Return how many keys a table has."""
    return table.size


@_table_op(
    "InitializeTableFromTextFile",
    ["filename: string"],
    [],
    [
        "key_index: int >= -2",
        "value_index: int >= -2",
        "vocab_size: int >= -1 = -1",
        r'delimiter: string = "\t"',
        "offset: int = 0",
    ],
    touches_files=True,
)
def InitializeTableFromTextFile(
    table: Table,
    filename: Array,
    *,
    key_index: int,
    value_index: int,
    vocab_size: int,
    delimiter: str,
    offset: int,
    files: FileAccess = UNRESTRICTED,
) -> None:
    """Fill a table from a file's lines. An index is a column, -1 the line's number or -2 all."""
    if len(as_bytes(delimiter)) != 1:
        raise ValueError(f"delimiter must be one byte, got {delimiter!r}.")
    path = files.readable(filename.item())
    refuse_pointer(path)
    content = read_whole(path)
    try:
        lines = _lines(content, vocab_size)
        keys, values = (
            _column(lines, index, as_bytes(delimiter), offset, dtype)
            for index, dtype in [(key_index, table.key_dtype), (value_index, table.value_dtype)]
        )
    except ValueError as error:
        raise ValueError(f"in {path}, {error}") from None
    table.load(keys, values)


def _lines(content: bytes, count: int) -> list[bytes]:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # No key would be found.
        raise ValueError("line 1 is UTF-16 text. Save the file as UTF-8.")
    # TensorFlow drops a carriage return wherever it stands.
    lines = (
        content.removeprefix(codecs.BOM_UTF8).replace(b"\r", b"").removesuffix(b"\n").split(b"\n")
    )
    if len(lines) < count:
        raise ValueError(f"there are {len(lines)} lines, but vocab_size is {count}.")
    lines = lines[: None if count < 0 else count]
    if b"" in lines:
        raise ValueError(f"line {lines.index(b'') + 1} is empty.")
    return lines


def _column(lines: list[bytes], index: int, delimiter: bytes, offset: int, dtype: DType) -> Array:
    if index == _LINE_NUMBER:
        return np.arange(offset, offset + len(lines), dtype=np.int64)
    if index != _WHOLE_LINE:
        rows = [line.split(delimiter) for line in lines]
        if short := next((n for n, row in enumerate(rows, 1) if len(row) <= index), None):
            raise ValueError(f"line {short} has fewer than {index + 1} columns.")
        lines = [row[index] for row in rows]
    column = np.fromiter(lines, object)
    if dtype is dtypes.string:
        return column
    # Of the numbers that it reads, TensorFlow adds the offset to int32 ones alone.
    return parse_numbers(column, dtype) + (offset if dtype is dtypes.int32 else 0)
