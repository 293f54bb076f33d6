"""Finds the nodes that a run needs, in its graph and in the functions that those call."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from pixgraph._src.core import deadlines, dtypes, limits, missing_ops, tensor_proto
from pixgraph._src.core.errors import InvalidArgumentError, NotFoundError, OpError, blame
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.origins import Body
from pixgraph._src.core.registry import OPS, Op
from pixgraph._src.core.tensor import SymbolicTensor


def needed_nodes(
    feeds: Iterable[SymbolicTensor], fetches: Sequence[SymbolicTensor], targets: Sequence[Operation]
) -> list[Operation]:
    """Return what lies between the feeds and the fetches and targets, in the order of the graph.

    That order has each node after its inputs, and keeps stateful nodes as they were written.
    """
    fed = set(feeds)
    needed: set[Operation] = set()
    waiting = [*targets, *(tensor.op for tensor in fetches if tensor not in fed)]
    while waiting:
        node = waiting.pop()
        replaced = node.type in OPS and OPS[node.type].fed and node.outputs[0] in fed
        if node not in needed and not replaced:
            needed.add(node)
            waiting += [tensor.op for tensor in node.inputs if tensor not in fed]
            waiting += node.control_inputs
    return sorted(needed, key=lambda node: node._position)


def is_call(node: Operation) -> bool:
    return node.type in ("PartitionedCall", "StatefulPartitionedCall")


def is_seeded(node: Operation) -> bool:
    """Tell a random op that keeps its place in a stream."""
    return bool(node._attrs.get("seed") or node._attrs.get("seed2"))


def instance_at(site: str, node: Operation) -> str:
    """Return the key of a node's state, where its function is called from `site`.

    TensorFlow copies a function into each caller, and so gives each its own random streams.
    """
    is_own = is_seeded(node) or _function_attrs(node)
    return f"{site}/{node._instance}" if site and is_own else node._instance


def definition_of(node: Operation) -> Op:
    """Return the op of a node that `Needs.check` has let pass."""
    op = node._op
    assert op is not None
    return op


def _function_attrs(node: Operation) -> Sequence[str]:
    return definition_of(node).interface.function_attrs if node._runs else ()


def bodies_of(node: Operation, attr: str) -> list[Body]:
    """Return the function that an attr names, or each of a list of them."""
    origin, value = node._origin or node.graph._origin, node._attrs[attr]
    functions = value if isinstance(value, tuple) else [value]
    if origin is None:
        raise NotFoundError(None, None, f"The graph has no function named {functions[0].name!r}.")
    try:
        bodies = [origin.library.body(function) for function in functions]
    except NotFoundError as error:
        raise blame(error, node.type, node) from None
    for function, body in zip(functions, bodies, strict=True):
        if problem := _misfit(node, attr, body):
            failure = InvalidArgumentError(None, None, f"its function {function.name!r} {problem}.")
            raise blame(failure, node.type, node)
    return bodies


def _misfit(node: Operation, attr: str, body: Body) -> str:
    """Say how a function differs from what its caller passes and expects."""
    match node.type.removeprefix("Stateless").removeprefix("Stateful"):
        case "PartitionedCall" | "If" | "Case":
            takes, gives = node._attrs["Tin"], node._attrs["Tout"]
        case "While":
            takes = node._attrs["T"]
            gives = takes if attr == "body" else [dtypes.unknown]
        case _:
            return ""
    for verb, tensors, wanted in (("takes", body.inputs, takes), ("returns", body.outputs, gives)):
        if len(tensors) != len(wanted):
            return f"{verb} {len(tensors)} values, and not {len(wanted)}"
        for at, (tensor, dtype) in enumerate(zip(tensors, wanted, strict=True)):
            if tensor.dtype is not dtype and dtypes.unknown not in (tensor.dtype, dtype):
                return f"{verb} {tensor.dtype.name} as value {at}, and not {dtype.name}"
    return ""


def called_by(node: Operation) -> list[Body]:
    return [body for name in _function_attrs(node) for body in bodies_of(node, name)]


def check_depth(node: Operation, name: str, depth: int) -> None:
    """Refuse a node that is past the limit `name`, which is one of the two on depth."""
    if depth > getattr(limits.current, name):
        what = "calls" if name == "call_depth" else "conditions and loops"
        raise blame(limits.exceeded(name, f"its {what} nest {depth:,} deep"), node.type, node)


def with_called_nodes(nodes: Iterable[Operation]) -> Iterator[Operation]:
    """Yield the nodes, and once each those of the functions that they call, at any depth."""
    waiting, seen = [(nodes, 0, 0)], set()
    while waiting:
        deadlines.check()
        members, calls, nesting = waiting.pop()
        for node in members:
            yield node
            for body in called_by(node):
                if id(body) not in seen:
                    seen.add(id(body))
                    inside = nesting + (not is_call(node))
                    check_depth(node, "nesting_depth", inside)
                    check_depth(node, "call_depth", calls + 1)
                    waiting.append((needed_nodes(*body), calls + 1, inside))


def _check_constant(node: Operation) -> None:
    rule = definition_of(node).shape_rule
    assert rule
    try:
        tensor_proto.check_usable(node._attrs["value"])
        rule(**node._attrs)
    except (OpError, ValueError) as error:
        raise blame(error, node.type, node) from None


class Needs(NamedTuple):
    """The ops that some nodes come to, each with its first node."""

    ops: dict[str, Operation]

    @classmethod
    def of(cls, nodes: Iterable[Operation]) -> Needs:
        """Raises for a function or a constant that could never run."""
        ops: dict[str, Operation] = {}
        for node in with_called_nodes(nodes):
            ops.setdefault(node.type, node)
            if node.type == "Const":
                _check_constant(node)
        return cls(ops)

    @property
    def missing(self) -> list[str]:
        return sorted(name for name, node in self.ops.items() if not node._runs)

    @property
    def file_ops(self) -> list[str]:
        return sorted(name for name in self.ops if name in OPS and OPS[name].touches_files)

    def check(self) -> None:
        """Raise a NotFoundError that lists every op that pixgraph does not have."""
        if missing := [self.ops[name] for name in self.missing]:
            raise missing_ops.error_for(missing)
