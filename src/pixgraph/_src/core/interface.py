"""An OpDef in the form that calls are checked against."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pixgraph._src.core import attrs as attr_values, dtypes, tensor_proto
from pixgraph._src.core.dtypes import DType
from pixgraph._src.proto.op_def_pb2 import OpDef

Attrs: TypeAlias = Mapping[str, Any]

_NO_DEFAULT = object()


class Argument(NamedTuple):
    """An input or output: one tensor, or a list of them."""

    name: str
    dtype: DType | None
    type_attr: str
    number_attr: str
    type_list_attr: str
    is_ref: bool

    @classmethod
    def parse(cls, arg: OpDef.ArgDef) -> Argument:
        dtype = dtypes.as_dtype(arg.type) if arg.type else None
        return cls(arg.name, dtype, arg.type_attr, arg.number_attr, arg.type_list_attr, arg.is_ref)

    @property
    def is_list(self) -> bool:
        return bool(self.number_attr or self.type_list_attr)

    def types(self, attrs: Attrs) -> list[DType]:
        """Return the dtype of each of its tensors."""
        if self.type_list_attr:
            return list(attrs[self.type_list_attr])
        dtype: DType = self.dtype or attrs[self.type_attr]
        count: int = attrs[self.number_attr] if self.number_attr else 1
        return [dtype] * count


class Attr(NamedTuple):
    name: str
    type: str
    default: Any
    allowed: tuple[Any, ...]
    minimum: int | None

    @classmethod
    def parse(cls, attr: OpDef.AttrDef) -> Attr:
        default = _NO_DEFAULT
        if attr.HasField("default_value"):
            default = attr_values.canonical(attr.default_value, attr.type)
        list_type = attr.type if attr.type.startswith("list(") else f"list({attr.type})"
        allowed = attr_values.canonical(attr.allowed_values, list_type)
        return cls(
            attr.name, attr.type, default, allowed, attr.minimum if attr.has_minimum else None
        )

    @property
    def has_default(self) -> bool:
        return self.default is not _NO_DEFAULT

    def allows(self, value: Any) -> bool:
        return not self.allowed or value in self.allowed

    def check(self, given: Any) -> Any:
        """Return the canonical form of a value, if the OpDef allows it."""
        try:
            value = attr_values.canonical(given, self.type)
        except TypeError:
            shown = " ".join(repr(given).split())[:80] or "no value"
            raise TypeError(f"attr {self.name} must be of type {self.type}, got {shown}.") from None
        is_list = isinstance(value, tuple)
        for item in value if is_list else (value,):
            if self.allows(item):
                continue
            if isinstance(item, DType):
                names = ", ".join(dtype.name for dtype in self.allowed)
                raise TypeError(f"{self.name} must be one of {names}; got {item.name}.")
            raise ValueError(f"attr {self.name} must be one of {self.allowed}, got {item!r}.")
        if self.minimum is not None and (size := len(value) if is_list else value) < self.minimum:
            what = f"the length of attr {self.name}" if is_list else f"attr {self.name}"
            raise ValueError(f"{what} must be at least {self.minimum}, got {size}.")
        return value


class Interface:
    def __init__(self, op_def: OpDef) -> None:
        self.op_def = op_def
        self.name = op_def.name
        self.inputs = tuple(map(Argument.parse, op_def.input_arg))
        self.outputs = tuple(map(Argument.parse, op_def.output_arg))
        self.attrs = {attr.name: Attr.parse(attr) for attr in op_def.attr}
        self.has_list_inputs = any(argument.is_list for argument in self.inputs)
        self.has_references = any(argument.is_ref for argument in self.inputs + self.outputs)
        self.function_attrs = [a.name for a in op_def.attr if a.type in ("func", "list(func)")]
        self.has_one_output = len(self.outputs) == 1 and not self.outputs[0].is_list

    @property
    def inferred_attrs(self) -> set[str]:
        """The attrs that follow from the inputs, so that a caller does not pass them."""
        names = {
            name for a in self.inputs for name in (a.type_attr, a.number_attr, a.type_list_attr)
        }
        return names - {""}

    def extends(self, older: Interface) -> bool:
        """Tell whether every call of `older` is one of this op, as with a later version of it."""

        def unnamed(own: Interface) -> list[list[Argument]]:
            return [[x._replace(name="") for x in side] for side in (own.inputs, own.outputs)]

        types = {(name, attr.type) for name, attr in self.attrs.items()}
        return (
            unnamed(self) == unnamed(older)
            and all((name, attr.type) in types for name, attr in older.attrs.items())
            and all(attr.has_default or name in older.attrs for name, attr in self.attrs.items())
        )

    def complete(self, given: Attrs) -> dict[str, Any]:
        """Return every attr of the op, checked and canonical, with defaults filled in."""
        attrs = {}
        for name, attr in self.attrs.items():
            if given.get(name) is not None or (name in given and not attr.has_default):
                attrs[name] = attr.check(given[name])
            elif attr.has_default:
                attrs[name] = attr.default
            else:
                raise ValueError(f"attr {name} is missing, and has no default.")
            if attr.type == "tensor" and self.name != "Const":  # Which may never be needed.
                attrs[name] = tensor_proto.usable(attrs[name])
            elif attr.type == "list(tensor)":
                attrs[name] = tuple(map(tensor_proto.usable, attrs[name]))
        return attrs


def checked(op_def: OpDef) -> Interface:
    """Return the interface of an OpDef that a user wrote, or say what is wrong with it."""
    if not op_def.name:
        raise ValueError("an op must have a name.")
    for what, parts in (
        ("input", op_def.input_arg),
        ("output", op_def.output_arg),
        ("attr", op_def.attr),
    ):
        names = [part.name for part in parts]
        if "" in names or len(set(names)) < len(names):
            raise ValueError(f"each {what} must have a name of its own, got {names}.")
    for attr in op_def.attr:
        try:
            attr_values.split_type(attr.type)
            Attr.parse(attr)
        except TypeError:
            problem = f"its default and its allowed values must be of type {attr.type}"
            raise ValueError(f"attr {attr.name!r}: {problem}.") from None
        except ValueError as error:
            raise ValueError(f"attr {attr.name!r}: {error}") from None
    types = {attr.name: attr.type for attr in op_def.attr}
    for arg in (*op_def.input_arg, *op_def.output_arg):
        if sum(map(bool, (arg.type, arg.type_attr, arg.type_list_attr))) != 1:
            raise ValueError(f"{arg.name!r} must have one of type, type_attr and type_list_attr.")
        links = (
            (arg.type_attr, "type"),
            (arg.number_attr, "int"),
            (arg.type_list_attr, "list(type)"),
        )
        for name, kind in links:
            if name and types.get(name) != kind:
                raise ValueError(f"{arg.name!r} needs an attr {name!r} of type {kind}.")
    try:
        return Interface(op_def)
    except TypeError as error:  # A dtype from a later TensorFlow.
        raise ValueError(str(error)) from None


def count(arguments: Sequence[Argument], attrs: Attrs) -> int:
    """Return how many tensors there are, without listing them: an attr may claim any number."""
    total = 0
    for x in arguments:
        if x.number_attr:
            total += max(attrs[x.number_attr], 0)
        else:
            total += len(attrs[x.type_list_attr]) if x.type_list_attr else 1
    return total


def flat_types(arguments: Sequence[Argument], attrs: Attrs) -> list[DType]:
    return [dtype for argument in arguments for dtype in argument.types(attrs)]


def flat_references(arguments: Sequence[Argument], attrs: Attrs) -> list[bool]:
    return [argument.is_ref for argument in arguments for _ in argument.types(attrs)]


def flat_names(arguments: Sequence[Argument], attrs: Attrs) -> list[str]:
    return [
        f"{argument.name}[{index}]" if argument.is_list else argument.name
        for argument in arguments
        for index in range(len(argument.types(attrs)))
    ]


def positions(arguments: Sequence[Argument], attrs: Attrs) -> list[int | slice]:
    """Return where each argument is in the flat list of a node's inputs or outputs."""
    found: list[int | slice] = []
    start = 0
    for argument in arguments:
        count = len(argument.types(attrs))
        found.append(slice(start, start + count) if argument.is_list else start)
        start += count
    return found


def grouped(arguments: Sequence[Argument], attrs: Attrs, flat: Sequence[Any]) -> list[Any]:
    """Return a value for each argument, which for a list argument is a list."""
    values = list(flat)
    return [values[where] for where in positions(arguments, attrs)]


def flatten(arguments: Sequence[Argument], result: Any) -> list[Any]:
    """Flatten what a kernel or a rule returns: one value, or a tuple of one for each output."""
    if not arguments:
        return []
    values = (result,) if len(arguments) == 1 else result
    return [
        item
        for argument, value in zip(arguments, values, strict=True)
        for item in (value if argument.is_list else (value,))
    ]
