"""The error for ops that have no kernel, which shows the lines to write."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from pixgraph._src.core.errors import MissingOpError
from pixgraph._src.core.identifiers import identifier, snake_case
from pixgraph._src.core.interface import Argument, Interface
from pixgraph._src.core.undescribed import Undescribed

if TYPE_CHECKING:
    from pixgraph._src.core.graph import Operation

_MOST_SHOWN = 3


def error_for(nodes: Sequence[Operation]) -> MissingOpError:
    """`nodes` has one node of each op."""
    listed = ", ".join(
        f"{x.type if x.type.isprintable() else repr(x.type)} (node {x.name!r})" for x in nodes
    )
    interfaces = [node._interface or Undescribed(node) for node in nodes]
    return error(f"This needs ops that pixgraph does not have: {listed}.", interfaces)


def error(problem: str, interfaces: Sequence[Interface]) -> MissingOpError:
    more = ", and likewise for the other ops" * (len(interfaces) > _MOST_SHOWN)
    lines = [problem, f"Fill this in{more}. Run it first, or pass its file as --plugin:", ""]
    lines.append("    import pixgraph as pg")
    for own in interfaces[:_MOST_SHOWN]:
        lines += ["", *(f"    {line}" for line in _definition(own))]
    return MissingOpError(None, None, "\n".join(lines))


def _definition(own: Interface) -> list[str]:
    passed = [name for name in own.attrs if name not in own.inferred_attrs]
    passed = own.settings if isinstance(own, Undescribed) else passed
    names: list[str] = []
    for name in [*passed, *(argument.name for argument in own.inputs)]:
        names.append(identifier(name, names))
    keywords, inputs = names[: len(passed)], names[len(passed) :]
    parameters = ", ".join([*inputs, *["*"] * bool(keywords), *keywords])
    return [
        f"@pg.register_kernel({_quoted(own.name)})",
        f"def {identifier(snake_case(own.name), ['pg'])}({parameters}):",
        f"    return ...  # From NumPy arrays, compute {_results(own)}.",
    ]


def _results(own: Interface) -> str:
    if not isinstance(own, Undescribed):
        return " and ".join(map(_described, own.outputs)) or "nothing"
    if own.ports:
        return f"a dict with {' and '.join(map(_quoted, own.port_names))}"
    return "the output" if own.has_one_output else "a tuple of the outputs"


def _described(argument: Argument) -> str:
    kind = argument.dtype.name if argument.dtype else argument.type_attr or argument.type_list_attr
    return f"{identifier(argument.name)} ({'list of ' * argument.is_list}{identifier(kind)})"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)
