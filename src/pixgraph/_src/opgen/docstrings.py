"""A wrapper's documentation, in NumPy's style."""

from __future__ import annotations

import textwrap
from typing import Any

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.interface import Argument, Attr
from pixgraph._src.opgen.wrappers import Part, Wrapper

_WIDTH = 84


def document(wrapper: Wrapper) -> str:
    own = wrapper.interface

    def arguments(parts: list[Part], declared: tuple[Argument, ...]) -> list[str]:
        return [_entry(x, _tensors(y, wrapper)) for x, y in zip(parts, declared, strict=True)]

    attrs = [_entry(part, _values(wrapper.attr(part))) for part in wrapper.passed_attrs]
    sections = {
        "Parameters": [*arguments(wrapper.inputs, own.inputs), *attrs, "name : str, optional"],
        "Type and size attrs": [
            _entry(part, own.attrs[part.original].type)
            for part in wrapper.attrs
            if part.text and part.original in own.inferred_attrs
        ],
        "Returns": arguments(wrapper.outputs, own.outputs),
    }
    paragraphs = [wrapper.text.strip() or f"Apply the op {own.name}."]
    paragraphs += [
        "\n".join([title, "-" * len(title), *entries])
        for title, entries in sections.items()
        if entries
    ]
    return "\n\n".join(paragraphs) + "\n"


def _entry(part: Part, kind: str) -> str:
    head = textwrap.fill(f"{part.name} : {kind}", _WIDTH, subsequent_indent="    ")
    return f"{head}\n{textwrap.indent(part.text, '    ')}".rstrip()


def _tensors(argument: Argument, wrapper: Wrapper) -> str:
    what = "list of tensors" if argument.is_list else "tensor"
    if argument.dtype:
        return f"{what} of {argument.dtype.name}"
    if not argument.type_attr:
        return what
    own = wrapper.interface
    name = next(part.name for part in wrapper.attrs if part.original == argument.type_attr)
    allowed = own.attrs[argument.type_attr].allowed
    first = next((a for a in own.inputs if a.type_attr == argument.type_attr), None)
    choices = f": {', '.join(map(_show, allowed))}" if allowed and first is argument else ""
    return f"{what} of type {name}{choices}"


def _values(attr: Attr) -> str:
    choices = ", ".join(map(_show, attr.allowed))
    kind = f"{'list' if attr.type.startswith('list') else 'one'} of {choices}"
    return (kind if choices else attr.type) + ", optional" * attr.has_default


def _show(value: Any) -> str:
    return value.name if isinstance(value, DType) else repr(value)
