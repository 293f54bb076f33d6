"""Attr values: from what a caller passes, from an AttrValue, and back.

Kernels and shape rules see one canonical form: str, int, float, bool, DType, TensorShape, a
read-only array or a NameAttrList, and a tuple of those for a list.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from pixgraph._src.core import dtypes, tensor_proto
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.proto.op_def_pb2 import AttrValue, NameAttrList
from pixgraph._src.proto.tensor_pb2 import TensorProto


class Kind(NamedTuple):
    field: str  # In AttrValue, and in its list.
    parse: Callable[[Any], Any]  # Takes the field's value, or a caller's.
    store: Callable[[Any], Any]


def _text(value: str | bytes) -> str:
    if isinstance(value, str):
        return value
    return bytes.decode(value, errors="surrogateescape")  # Some attrs hold serialised messages.


def _integer(value: Any) -> int:
    if isinstance(value, bool):
        raise TypeError
    return operator.index(value)


def _real(value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError
    return float(np.float32(value))


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise TypeError
    return bool(value)


def _tensor(value: Any) -> Any:
    if isinstance(value, TensorProto):
        return tensor_proto.read_constant(value)
    if isinstance(value, tensor_proto.Abridged):
        return value
    if not isinstance(value, np.ndarray):
        raise TypeError
    tensor_proto.check_usable(value)
    constant = value.copy()
    constant.flags.writeable = False
    return constant


def _function(value: Any) -> NameAttrList:
    return value if isinstance(value, NameAttrList) else NameAttrList(name=_text(value))


KINDS = {
    "string": Kind("s", _text, lambda text: text.encode(errors="surrogateescape")),
    "int": Kind("i", _integer, int),
    "float": Kind("f", _real, float),
    "bool": Kind("b", _boolean, bool),
    "type": Kind("type", dtypes.as_dtype, dtypes.to_enum),
    "shape": Kind("shape", TensorShape, TensorShape.as_proto),
    "tensor": Kind("tensor", _tensor, tensor_proto.make_proto),
    "func": Kind("func", _function, _function),
}


def split_type(attr_type: str) -> tuple[Kind, bool]:
    """Return the kind of an attr type such as "list(int)", and whether it is a list."""
    element = attr_type.removeprefix("list(").removesuffix(")")
    if element not in KINDS:
        raise ValueError(f"{attr_type!r} is not an attr type.")
    return KINDS[element], element != attr_type


def canonical(value: Any, attr_type: str) -> Any:
    """Return the canonical form of a caller's value, or of an AttrValue."""
    kind, is_list = split_type(attr_type)
    if isinstance(value, AttrValue):
        held = value.WhichOneof("value")
        if is_list and held in ("list", None):
            others = {field.name for field, _ in value.list.ListFields()} - {kind.field}
            if not others:
                return tuple(map(kind.parse, getattr(value.list, kind.field)))
        elif not is_list and held == kind.field:
            return kind.parse(getattr(value, kind.field))
        raise TypeError
    if not is_list:
        return kind.parse(value)
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise TypeError
    return tuple(map(kind.parse, value))


def to_proto(value: Any, attr_type: str) -> AttrValue:
    kind, is_list = split_type(attr_type)
    if is_list:
        items: dict[str, Any] = {kind.field: [kind.store(item) for item in value]}
        return AttrValue(list=items)
    return AttrValue(**{kind.field: kind.store(value)})


def public_value(proto: AttrValue) -> Any:
    """Return what `Operation.get_attr` gives: the stored value, with types as DTypes."""
    field = proto.WhichOneof("value")
    if field is None:
        return []
    if field != "list":
        return dtypes.as_dtype(proto.type) if field == "type" else getattr(proto, field)
    if proto.list.type:
        return [dtypes.as_dtype(number) for number in proto.list.type]
    return [item for _, items in proto.list.ListFields() for item in items]
