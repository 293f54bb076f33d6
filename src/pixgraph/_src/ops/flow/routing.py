"""TensorFlow 1's conditions and loops. The compiler gives these ops their meaning."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import DEAD, Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import unchanged


def _with_reference_form(plain: Op) -> None:
    """Register the form that routes a variable itself."""

    def references(arguments: Sequence[str]) -> list[str]:
        return [f"{x.replace(': ', ': Ref(')})" if x.endswith(" T") else x for x in arguments]

    plain.alias(
        f"Ref{plain.name}", inputs=references(plain.inputs), outputs=references(plain.outputs)
    )


@op(
    "Switch",
    ["data: T", "pred: bool"],
    ["output_false: T", "output_true: T"],
    ["T: type"],
    shape=lambda data, pred: (data.shape, data.shape),
    routes=True,
    gives_way=True,
)
def Switch(data: Any, pred: Array) -> tuple[Any, Any]:
    """Send `data` to one output. What reads the other does not run, as far as the next Merge."""
    if pred.size != 1:
        raise ValueError(f"pred must be a scalar, got shape {list(pred.shape)}.")
    return (DEAD, data) if pred else (data, DEAD)


@op(
    "_SwitchN",
    ["data: T", "output_index: int32"],
    ["outputs: num_outs * T"],
    ["num_outs: int >= 1", "T: type"],
    shape=lambda data, _, *, num_outs: [data.shape] * num_outs,
    routes=True,
)
def SwitchN(data: Any, index: Array, *, num_outs: int) -> list[Any]:
    """Send `data` to one output: the last, if `output_index` is out of range. Case becomes this."""
    outputs = [DEAD] * num_outs
    outputs[index.item() if 0 <= index.item() < num_outs else -1] = data
    return outputs


@op(
    "Merge",
    ["inputs: N * T"],
    ["output: T", "value_index: int32"],
    ["T: type", "N: int >= 1"],
    routes=True,
    self_checking=True,
    gives_way=True,
)
def Merge(inputs: list[Any]) -> tuple[Any, Any]:
    """Return the first input that has a value, and its index."""
    alive = ((x, np.array(index, np.int32)) for index, x in enumerate(inputs) if x is not DEAD)
    return next(alive, (DEAD, DEAD))


@Merge.shape
def _(inputs: list[Operand]) -> tuple[Shape, Shape]:
    shapes = [operand.shape for operand in inputs if operand.shape is not None]
    if len(shapes) < len(inputs) or len(set(map(len, shapes))) > 1:
        return None, ()
    return tuple(x[0] if len(set(x)) == 1 else None for x in zip(*shapes, strict=True)), ()


def _forwarder(name: str, summary: str, *attrs: str) -> Op:
    define = op(
        name,
        ["data: T"],
        ["output: T"],
        ["T: type", *attrs],
        shape=unchanged,
        summary=summary,
        routes=True,
    )
    return define(lambda x: x)


Enter = _forwarder(
    "Enter",
    "Pass `data` into the loop `frame_name`: for its first turn or, if `is_constant`, for all.",
    "frame_name: string",
    "is_constant: bool = false",
    "parallel_iterations: int = 10",
)
Exit = _forwarder("Exit", "Pass `data` out of its loop.")
NextIteration = _forwarder("NextIteration", "Pass `data` to the next turn of its loop.")

for _plain in (Switch, Merge, Enter, Exit, NextIteration):
    _with_reference_form(_plain)


@op("LoopCond", ["input: bool"], ["output: bool"], shape=lambda x: x.with_rank(0), routes=True)
def LoopCond(condition: Array) -> Array:
    """Mark `input` as the condition of its loop."""
    return condition


@op(
    "RefIdentity",
    ["input: Ref(T)"],
    ["output: Ref(T)"],
    ["T: type"],
    shape=unchanged,
    self_checking=True,
)
def RefIdentity(variable: Any) -> Any:
    """Return the variable `input` itself."""
    return variable


@op("ControlTrigger", routes=True)
def ControlTrigger() -> None:
    """Do nothing, even if the node's control inputs are in a branch that was not taken."""
