"""The lines that a user has to write for an op that pixgraph lacks."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pixgraph._src.core import attrs as attr_values, dtypes, op_spec
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.errors import MissingOpError
from pixgraph._src.core.identifiers import identifier, snake_case
from pixgraph._src.core.interface import Argument, Interface
from pixgraph._src.proto.op_def_pb2 import AttrValue

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation

_MOST_SHOWN = 3


def error_for(nodes: Sequence[Operation]) -> MissingOpError:
    """`nodes` has one node of each op."""
    listed = ", ".join(
        f"{x.type if x.type.isprintable() else repr(x.type)} (node {x.name!r})" for x in nodes
    )
    message = f"This needs ops that pixgraph does not have: {listed}."
    return MissingOpError(None, None, message + advice(list(map(_lines_for, nodes))))


def advice(definitions: Sequence[list[str]]) -> str:
    """Return the rest of an error's message, from the lines for each op."""
    more = ", and likewise for the other ops" * (len(definitions) > _MOST_SHOWN)
    lines = ["import pixgraph as pg"]
    for definition in definitions[:_MOST_SHOWN]:
        lines += ["", *definition]
    request = f"Fill this in{more}. Run it first, or pass its file as --plugin:"
    return "\n".join(["", request, "", *(line and f"    {line}" for line in lines)])


def _lines_for(node: Operation) -> list[str]:
    if node._interface:
        return kernel_lines(node._interface)
    inputs, outputs, attrs = _guessed_specs(node)
    specs = [f"    {key}={_text(own)}," for key, own in (inputs, outputs, attrs) if own]
    return [
        f"# The file has no OpDef for this op, so this one is guessed from the node {node.name!r}.",
        "@pg.register_op(",
        f"    {_text(node.type)},",
        *specs,
        ")",
        *_function(Interface(op_spec.parse(node.type, inputs[1], outputs[1], attrs[1]))),
    ]


def kernel_lines(own: Interface) -> list[str]:
    return [f"@pg.register_kernel({_text(own.name)})", *_function(own)]


def _function(own: Interface) -> list[str]:
    names: list[str] = []
    passed = [name for name in own.attrs if name not in own.inferred_attrs]
    for name in [*passed, *(argument.name for argument in own.inputs)]:
        names.append(identifier(name, names))
    keywords, inputs = names[: len(passed)], names[len(passed) :]
    parameters = ", ".join([*inputs, *["*"] * bool(keywords), *keywords])
    results = " and ".join(_described(argument) for argument in own.outputs) or "nothing"
    return [
        f"def {identifier(snake_case(own.name), ['pg'])}({parameters}):",
        f"    return ...  # From NumPy arrays, compute {results}.",
    ]


def _described(argument: Argument) -> str:
    kind = argument.dtype.name if argument.dtype else argument.type_attr or argument.type_list_attr
    return f"{identifier(argument.name)} ({'list of ' * argument.is_list}{identifier(kind)})"


def _guessed_specs(node: Operation) -> list[tuple[str, list[str]]]:
    """A type attr stands for each tensor of its type, and N for all the inputs."""
    stored = {
        name: value
        for name, value in sorted(node.node_def.attr.items())
        if name.isidentifier() and name.isascii() and not name.startswith("_")
    }
    kinds = {name: _kind(value) for name, value in stored.items()}
    types = [name for name in sorted(kinds, key=len) if kinds[name] == "type"]

    def spelt(dtype: DType, fallback: str) -> str:
        if dtype is dtypes.unknown:
            return fallback
        return next((x for x in types if stored[x].type == dtype.as_datatype_enum), dtype.name)

    usual = types[0] if types else "float32"
    taken = [spelt(x.dtype, usual) for x in node.inputs]
    inputs = [f"input_{at}: {kind}" for at, kind in enumerate(taken)]
    if "N" in stored and stored["N"].i == len(taken) and len(set(taken)) == 1:
        inputs = [f"inputs: N * {taken[0]}"]
    unused = [name for name in types if name not in taken]
    given = [spelt(x.dtype, [*unused, *taken, usual][0]) for x in node.outputs]
    ports = [port for port, _ in node._ports if port.isidentifier() and port.isascii()]
    names = ports if len(set(ports)) == len(given) else [f"output_{at}" for at in range(len(given))]
    outputs = [f"{name}: {kind}" for name, kind in zip(names, given, strict=False)]
    attrs = [f"{name}: {kind}" for name, kind in kinds.items()]
    return [("inputs", inputs), ("outputs", outputs), ("attrs", attrs)]


def _kind(value: AttrValue) -> str:
    is_list = value.WhichOneof("value") in ("list", None)
    held = {field.name for field, _ in (value.list if is_list else value).ListFields()}
    element = next((name for name, kind in attr_values.KINDS.items() if kind.field in held), "int")
    return f"list({element})" if is_list else element


def _text(value: str | list[str]) -> str:
    printable = "".join(value).isprintable()
    return json.dumps(value, ensure_ascii=False) if printable else repr(value)
