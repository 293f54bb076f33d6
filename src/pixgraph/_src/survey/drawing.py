"""A graph in Graphviz's DOT language, with a box for each name scope."""

from __future__ import annotations

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pixgraph._src.compiler.prune import bodies_of, is_call, needed_nodes
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.core.user_ops import has_kernel

_FEW_BOXES = 60
_MANY_BOXES = 200
_MOST_BOXES = 500  # That dot lays out in a few seconds.
_SMALL_SCOPE = 30  # Nodes. It is about one layer, and is left folded.
_DEEPEST = 12
_LONGEST_LABEL = 200
_CALLS = re.compile(r"\b(Stateful)?PartitionedCall(_\d+)?/")


class _Node(NamedTuple):
    path: tuple[str, ...]
    op: str
    reads: list[int]  # Positions in the list of all of these.


def draw(nodes: Sequence[Operation], depth: int | None) -> Iterator[str]:
    """Yield the lines. Names are cut to `depth` parts or, with none, large scopes are opened."""
    flat = _flatten(nodes)
    names = ["/".join(x.path[:n]) for x, n in zip(flat, _depths(flat, depth), strict=True)]
    if depth is None and len(set(names)) > _MOST_BOXES:
        names = [re.sub(r"\d+", "*", name) for name in names]
    boxes: dict[str, list[str]] = defaultdict(list)
    for name, node in zip(names, flat, strict=True):
        boxes[name].append(node.op)
    ids = {name: f"n{number}" for number, name in enumerate(boxes)}

    yield "digraph model {"
    if len(boxes) > _MANY_BOXES:
        yield "  graph [nslimit=1, splines=line];"  # Else long edges can take dot minutes.
    yield '  node [shape=box, fontname="sans-serif"];'
    for name, ops in boxes.items():
        missing = ", ".join(sorted({name for name in ops if not has_kernel(name)}))
        lines = [_CALLS.sub("", name), ops[0] if len(ops) == 1 else f"{len(ops):,} nodes"]
        lines += [f"missing: {missing}"] if missing else []
        label = "\\n".join(map(_escaped, lines))
        style = ', style="rounded,bold"' * (len(ops) > 1) + ", color=red" * bool(missing)
        yield f'  {ids[name]} [label="{label}"{style}];'
    edges = ((names[at], name) for name, node in zip(names, flat, strict=True) for at in node.reads)
    yield from (f"  {ids[a]} -> {ids[b]};" for a, b in dict.fromkeys(edges) if a != b)
    yield "}"


def _flatten(nodes: Sequence[Operation]) -> list[_Node]:
    """Put the nodes of each function below the name of its first call, which is not a level."""
    flat: list[_Node] = []
    positions: dict[Operation, int] = {}
    # A function's arguments are its call's inputs, and the call's outputs are its results.
    same_as: dict[SymbolicTensor, SymbolicTensor] = {}
    waiting: list[tuple[tuple[str, ...], Sequence[Operation]]] = [((), nodes)]
    opened = set()
    while waiting:
        scope, members = waiting.pop()
        for node in members:
            first, *rest = node.name.split("/")
            path = (*scope[:-1], "/".join([*scope[-1:], first]), *rest)
            body = bodies_of(node, "f")[0] if is_call(node) else None
            if body and id(body) not in opened:
                opened.add(id(body))
                same_as.update(zip(body.inputs, node.inputs, strict=False))
                same_as.update(zip(node.outputs, body.outputs, strict=False))
                waiting.append((path, needed_nodes(*body)))
            elif not (scope and node.type == "NoOp"):
                positions[node] = len(flat)
                flat.append(_Node(path, node.type, []))
    for node, position in positions.items():
        for tensor in node.inputs:
            while tensor in same_as:
                tensor = same_as[tensor]
            if tensor.op in positions:
                flat[position].reads.append(positions[tensor.op])
    return flat


def _depths(nodes: Sequence[_Node], fixed: int | None) -> list[int]:
    """Return how many parts of each node's name are shown."""
    depths = [fixed or 1] * len(nodes)

    def scopes(members: Sequence[int], depth: int) -> list[tuple[int, int, list[int]]]:
        found = defaultdict(list)
        for at in members:
            found[nodes[at].path[:depth]].append(at)
        return [(-len(own), depth, own) for own in found.values()]

    closed = [] if fixed else sorted(scopes(range(len(nodes)), 1))
    count = len(closed)
    while closed and len(closed[0][2]) > max(_SMALL_SCOPE, len(nodes) // 5):
        _, depth, members = heapq.heappop(closed)
        inner = scopes(members, depth + 1)
        dominates = len(members) > len(nodes) // 2
        if dominates or count + len(inner) <= _FEW_BOXES:
            count += len(inner) - 1
            for at in members:
                depths[at] = depth + 1
            for scope in inner:
                if depth + 1 < min(_DEEPEST, max(len(nodes[at].path) for at in scope[2])):
                    heapq.heappush(closed, scope)
    return depths


def _escaped(text: str) -> str:
    """Within quotes, DOT still gives a meaning to backslashes and to HTML's entities."""
    text = text if len(text) <= _LONGEST_LABEL else f"...{text[-_LONGEST_LABEL:]}"
    text = "".join(x if x.isprintable() else repr(x)[1:-1] for x in text)
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
