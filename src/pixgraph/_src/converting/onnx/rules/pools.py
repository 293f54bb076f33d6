"""The backend's pools, made safe from an optimiser that it turns off and others leave on.

ONNX Runtime takes a Pad with a border of +0 into the pool after it, whose own padding then does not
count towards a maximum. It leaves a border of -0 alone.
"""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

from pixgraph._src.backends.onnx import nodes
from pixgraph._src.backends.onnx.values import Value
from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.rules.table import RULES, by_backend


def _pool(name: str, *arguments: Any, **attrs: Any) -> Traced:
    pooled: Traced = by_backend(name, arguments, attrs)
    (source,) = pooled.value.node.inputs
    if source is None or source.kind != "Pad" or source.attrs["mode"] != "constant":
        return pooled
    images, widths, fill = source.inputs
    if fill is not None and fill.value != 0:
        return pooled
    source = replace(source, inputs=(images, widths, nodes.constant(-0.0, source.dtype)))
    return Traced(Value.of(replace(pooled.value.node, inputs=[source]), pooled.value.order))


_POOLS = ("AvgPool", "AvgPool3D", "MaxPool", "MaxPool3D", "MaxPoolV2")
RULES |= {name: functools.partial(_pool, name) for name in _POOLS}
