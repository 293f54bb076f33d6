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
from collections.abc import Sequence

from google.protobuf import text_format

from pixgraph._src.core import attrs, dtypes
from pixgraph._src.proto.op_def_pb2 import OpDef

_DTYPE_GROUPS = {
    "floats": "half bfloat16 float double",
    "complexes": "complex64 complex128",
    "signed": "int8 int16 int32 int64",
    "unsigned": "uint8 uint16 uint32 uint64",
    "quantized": "qint8 quint8 qint16 quint16 qint32",
}
_ARGUMENT = r"(?P<name>\w+): (?P<ref>Ref\()?(?:(?P<number>\w+) \* )?(?P<type>\w+)(?(ref)\))"
_ATTR = (
    r"(?P<name>\w+): (?P<list>list\()?(?P<type>\{.*?\}|\w+)(?(list)\))"
    r"(?: >= (?P<minimum>-?\d+))?(?: = (?P<default>.+))?"
)


def parse(
    name: str, inputs: Sequence[str], outputs: Sequence[str], attr_specs: Sequence[str]
) -> OpDef:
    attr_defs = [_parse_attr(spec) for spec in attr_specs]
    attr_types = {attr.name: attr.type for attr in attr_defs}
    return OpDef(
        name=name,
        input_arg=[_parse_argument(spec, attr_types) for spec in inputs],
        output_arg=[_parse_argument(spec, attr_types) for spec in outputs],
        attr=attr_defs,
    )


def _match(pattern: str, spec: str) -> re.Match[str]:
    match = re.fullmatch(pattern, spec)
    if match is None:
        raise ValueError(f"Cannot read the op spec {spec!r}.")
    return match


def _parse_argument(spec: str, attr_types: dict[str, str]) -> OpDef.ArgDef:
    match = _match(_ARGUMENT, spec)
    argument = OpDef.ArgDef(
        name=match["name"], number_attr=match["number"], is_ref=bool(match["ref"])
    )
    if match["type"] not in attr_types:
        argument.type = dtypes.to_enum(dtypes.as_dtype(match["type"]))
    elif attr_types[match["type"]] == "type":
        argument.type_attr = match["type"]
    else:
        argument.type_list_attr = match["type"]
    return argument


def _parse_attr(spec: str) -> OpDef.AttrDef:
    match = _match(_ATTR, spec)
    attr = OpDef.AttrDef(name=match["name"], type=match["type"])
    if attr.type.startswith("{'"):
        attr.allowed_values.list.s.extend(
            s.encode() for s in ast.literal_eval(f"[{attr.type[1:-1]}]")
        )
        attr.type = "string"
    elif attr.type.startswith("{"):
        for word in re.findall(r"\w+", attr.type):
            names = _DTYPE_GROUPS.get(word, word).split()
            attr.allowed_values.list.type.extend(dtypes.to_enum(dtypes.as_dtype(n)) for n in names)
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
