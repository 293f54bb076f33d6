"""The short text form of an OpDef, which follows that of TensorFlow's op registrations.

An argument is "name: T" (a type attr or a list(type) attr), "name: float" or "name: N * T".
"name: Ref(T)" is a TensorFlow 1 variable itself, and not its value.
An attr is "name: TYPE [>= MINIMUM] [= DEFAULT]". TYPE is an attr type, a set of dtypes such as
"{floats, int32}" or a set of strings such as "{'SAME', 'VALID'}", or a list of such a set.
DEFAULT is in text format.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from google.protobuf import text_format

from pixgraph._src.core import attrs, dtypes
from pixgraph._src.proto.op_def_pb2 import OpDef
from pixgraph._src.proto.tensor_pb2 import DataType

T = TypeVar("T")

_DTYPE_GROUPS = {
    "floats": "half bfloat16 float double",
    "complexes": "complex64 complex128",
    "signed": "int8 int16 int32 int64",
    "unsigned": "uint8 uint16 uint32 uint64",
    "quantized": "qint8 quint8 qint16 quint16 qint32",
}
_REALS = " ".join(_DTYPE_GROUPS[group] for group in ("floats", "signed", "unsigned"))
_DTYPE_GROUPS |= {  # TensorFlow's names, for the specs that users copy from their C++.
    "realnumbertype": _REALS,
    "quantizedtype": _DTYPE_GROUPS["quantized"],
    "numbertype": f"{_REALS} {_DTYPE_GROUPS['complexes']} {_DTYPE_GROUPS['quantized']}",
}
_ARGUMENT = r"(?P<name>\w+) *: *(?P<ref>Ref\()?(?:(?P<number>\w+) *\* *)?(?P<type>\w+)(?(ref)\))"
_ATTR = (
    r"(?P<name>\w+) *: *(?P<list>list\()?(?P<type>\{.*?\}|\w+)(?(list)\))"
    r"(?: *>= *(?P<minimum>-?\d+))?(?: *= *(?P<default>.+))?"
)


def parse(
    name: str, inputs: Sequence[str], outputs: Sequence[str], attr_specs: Sequence[str]
) -> OpDef:
    attr_defs = [_read(_ATTR, spec, _parse_attr) for spec in attr_specs]
    attr_types = {attr.name: attr.type for attr in attr_defs}
    return OpDef(
        name=name,
        input_arg=[_read(_ARGUMENT, spec, _parse_argument, attr_types) for spec in inputs],
        output_arg=[_read(_ARGUMENT, spec, _parse_argument, attr_types) for spec in outputs],
        attr=attr_defs,
    )


def _read(pattern: str, spec: str, build: Callable[..., T], *context: object) -> T:
    try:
        if not (match := re.fullmatch(pattern, spec.strip())):
            raise ValueError(
                'Write one such as "images: T", or "radius: int >= 1 = 3" for an attr.'
            )
        return build(match, *context)
    except (SyntaxError, TypeError, ValueError, text_format.ParseError) as error:
        raise ValueError(f"cannot read the spec {spec!r}. {error}") from None


def _parse_argument(match: re.Match[str], attr_types: dict[str, str]) -> OpDef.ArgDef:
    argument = OpDef.ArgDef(
        name=match["name"], number_attr=match["number"], is_ref=bool(match["ref"])
    )
    if match["type"] not in attr_types:
        argument.type = _dtype(match["type"])
    elif attr_types[match["type"]] == "type":
        argument.type_attr = match["type"]
    else:
        argument.type_list_attr = match["type"]
    return argument


def _dtype(name: str) -> DataType:
    try:
        return dtypes.to_enum(dtypes.as_dtype(name))
    except TypeError:
        raise ValueError(f"{name!r} is neither a dtype nor a type attr of the op.") from None


def _parse_attr(match: re.Match[str]) -> OpDef.AttrDef:
    attr = OpDef.AttrDef(name=match["name"], type=match["type"])
    if re.match(r"""\{ *['"]""", attr.type):
        attr.allowed_values.list.s.extend(map(str.encode, ast.literal_eval(f"[{attr.type[1:-1]}]")))
        attr.type = "string"
    elif attr.type.startswith("{") or attr.type in _DTYPE_GROUPS:
        for word in re.findall(r"\w+", attr.type):
            names = _DTYPE_GROUPS.get(word, word).split()
            attr.allowed_values.list.type.extend(map(_dtype, names))
        attr.type = "type"
    if match["list"]:
        attr.type = f"list({attr.type})"
    if match["minimum"]:
        attr.has_minimum, attr.minimum = True, int(match["minimum"])
    kind, is_list = attrs.split_type(attr.type)
    if match["default"]:
        text = f"{kind.field}: {match['default']}"
        text_format.Parse(f"list {{ {text} }}" if is_list else text, attr.default_value)
    return attr
