"""The ops that stock TensorFlow 2 lacks, and the same arithmetic in ops that it has."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

from pixgraph._src.core import context, dtypes, interface, user_ops
from pixgraph._src.core.graph import Graph
from pixgraph._src.core.graph_defs import name_in_function
from pixgraph._src.core.registry import OPS, OWN_PREFIX, ops, with_attrs
from pixgraph._src.core.tensor import SymbolicTensor, Tensor
from pixgraph._src.models.editing import Scope, all_nodes, checked_attrs
from pixgraph._src.ops.calculus import cast, widened
from pixgraph._src.ops.image import yiq
from pixgraph._src.proto.graph_pb2 import FunctionDef, GraphDef, NodeDef

# Those of Addons, and pixgraph's own, have a ">" in their names.
_CONTRIB = {
    "AdjustHsvInYiq",
    "BipartiteMatch",
    "EuclideanDistanceTransform",
    "GatherTree",
    "ImageConnectedComponents",
    "ImageProjectiveTransform",
    "Resampler",
    "ResamplerGrad",
}


def is_foreign(op_type: str) -> bool:
    return ">" in op_type or op_type in _CONTRIB


def foreign_ops(graph_def: GraphDef) -> dict[str, str]:
    """Return each op that stock TensorFlow 2 lacks, with the name of one of its nodes."""
    return {x.op: x.name for x in reversed(list(all_nodes(graph_def))) if is_foreign(x.op)}


def listed(nodes: dict[str, str]) -> str:
    return ", ".join(f"{op_type} (node {name!r})" for op_type, name in sorted(nodes.items()))


def warn_of_foreign_ops(graph_def: GraphDef) -> None:
    foreign = foreign_ops(graph_def)
    groups = {
        "only pixgraph has": {x: foreign.pop(x) for x in list(foreign) if x.startswith(OWN_PREFIX)},
        "TensorFlow has only with contrib or Addons": foreign,
        "you supplied, and that TensorFlow may lack": {
            node.op: node.name
            for node in all_nodes(graph_def)
            if user_ops.has_kernel(node.op) and not user_ops.is_built_in(node.op)
        },
    }
    for what, nodes in groups.items():
        if nodes:
            warnings.warn(f"The saved graph needs ops that {what}: {listed(nodes)}.", stacklevel=5)


def rewrite_to_stock_ops(graph_def: GraphDef) -> None:
    """Replace each node that has an exact equivalent. Its result keeps its name."""
    holders: list[GraphDef | FunctionDef] = [graph_def, *graph_def.library.function]
    for holder in holders:
        nodes = holder.node if isinstance(holder, GraphDef) else holder.node_def
        if any(node.op in _EQUIVALENTS for node in nodes):
            scope = Scope(holder)
            has_frames = any(node.op == "Enter" for node in nodes)
            for node in [x for x in nodes if x.op in _EQUIVALENTS]:
                _splice(scope, node, has_frames)


def _splice(scope: Scope, node: NodeDef, has_frames: bool) -> None:
    own = OPS[node.op].interface
    attrs = checked_attrs(node)
    with Graph().as_default() as graph, context.without_tapes():
        arguments = [ops.Placeholder(dtype=x) for x in interface.flat_types(own.inputs, attrs)]
        with graph.name_scope(scope.unused_name(f"{node.name}/stock") + "/"):
            first = ops.Identity(arguments[0]) if has_frames else arguments[0]
            result = with_attrs(_EQUIVALENTS[node.op], attrs)(first, *arguments[1:])
    given = dict(zip((x.op for x in arguments), node.input, strict=False))

    def name_of(tensor: SymbolicTensor) -> str:
        return given.get(tensor.op) or (name_in_function(tensor) if scope.function else tensor.name)

    for new in (x for x in graph.get_operations() if x not in given):
        written = new.node_def
        written.input[:] = map(name_of, new.inputs)
        if has_frames and not new.inputs:  # An edge is what puts a constant in a loop.
            written.input.append(f"^{first.op.name}")
        if new is result.op:
            scope.replace(node, written)
        else:
            scope.add(written)


def _warp(images: Tensor, transforms: Tensor, size: Any = None, **attrs: Any) -> Tensor:
    size = ops.Shape(images)[1:3] if size is None else size
    return ops.ImageProjectiveTransformV3(images, transforms, size, 0.0, **attrs)


def _resample(data: Tensor, warp: Tensor) -> Tensor:
    """A border of zeros takes the place of the tests of each tap."""
    bordered = ops.Pad(widened(data), [[0, 0], [1, 1], [1, 1], [0, 0]])
    batch, rows, columns, channels = ops.Unpack(ops.Shape(bordered), num=4)
    pixels = ops.Reshape(bordered, [batch, rows * columns, channels])
    x, y = ops.Unpack(widened(warp), num=2, axis=-1)
    touches = (x > -1) & (x < cast(columns - 2, x.dtype)) & (y > -1) & (y < cast(rows - 2, y.dtype))
    x, y = (ops.SelectV2(touches, position, 0) for position in (x, y))
    left, top = (ops.Floor(position) + 1 - position for position in (x, y))
    column, row = (cast(ops.Floor(position), dtypes.int32) + 1 for position in (x, y))

    def tap(across: int, down: int) -> Tensor:
        weight = (1 - left if across else left) * (1 - top if down else top)
        places = (row + down) * columns + column + across
        return weight[..., None] * ops.GatherV2(pixels, places, 1, batch_dims=1)

    total = tap(0, 0) + tap(1, 1) + tap(0, 1) + tap(1, 0)
    return cast(ops.SelectV2(touches[..., None], total, 0), data.dtype)


def _adjust_in_yiq(images: Tensor, turn: Tensor, saturation: Tensor, value: Tensor) -> Tensor:
    wide = widened(images)
    value, angle = cast(value, wide.dtype), cast(turn, dtypes.float64)
    chroma = value * cast(saturation, wide.dtype)
    cos, sin = (chroma * cast(wave(angle), wide.dtype) for wave in (ops.Cos, ops.Sin))
    zero = ops.ZerosLike(value)
    change = ops.Reshape([value, zero, zero, zero, cos, -sin, zero, sin, cos], [3, 3])
    to_rgb, to_yiq = (ops.Cast(matrix, DstT=wide.dtype) for matrix in (yiq.TO_RGB, yiq.TO_YIQ))
    matrix = yiq.product(yiq.product(to_rgb, change), to_yiq)
    return cast(yiq.product(wide, ops.Transpose(matrix, [1, 0])), images.dtype)


_EQUIVALENTS: dict[str, Callable[..., Tensor]] = {
    "ImageProjectiveTransform": _warp,
    "Addons>ImageProjectiveTransformV2": _warp,
    "Resampler": _resample,
    "Addons>Resampler": _resample,
    "AdjustHsvInYiq": _adjust_in_yiq,
    "Addons>AdjustHsvInYiq": _adjust_in_yiq,
}
