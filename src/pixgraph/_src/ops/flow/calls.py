"""TensorFlow 2's conditions, loops and calls. Each function attr arrives as a callable."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, handles, limits, shapes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape, TensorShape

_TYPES = ["Tin: list(type) >= 0", "Tout: list(type) >= 0"]
_SHAPES = "output_shapes: list(shape) = []"


def _declared(*_: Any, output_shapes: Sequence[TensorShape], **attrs: Any) -> list[Shape]:
    count = len(attrs["Tout"] if "Tout" in attrs else attrs["T"])
    known = len(output_shapes) == count
    return list(map(shapes.as_shape, output_shapes)) if known else [None] * count


@op("ToBool", ["input: T"], ["output: bool"], ["T: type"], shape=lambda _: (), self_checking=True)
def ToBool(x: Array) -> Array:
    """Tell whether a scalar is neither zero nor empty, or whether another tensor has elements."""
    return x.size > 0 if x.ndim else x.astype(bool)


@op(
    "StatefulPartitionedCall",
    ["args: Tin"],
    ["output: Tout"],
    [
        *_TYPES,
        "f: func",
        *(f'{hint}: string = ""' for hint in ("config", "config_proto", "executor_type")),
    ],
    stateful=True,
)
def Call(arguments: list[Array], *, f: Kernel) -> Sequence[Array]:
    """Call `f`, a function of the graph's library."""
    return f(*arguments)


@op(
    "If",
    ["cond: Tcond", "input: Tin"],
    ["output: Tout"],
    ["Tcond: type", *_TYPES, "then_branch: func", "else_branch: func", _SHAPES],
    shape=_declared,
    stateful=True,
    self_checking=True,
    gives_way=True,
)
def If(
    condition: Array, arguments: list[Array], *, then_branch: Kernel, else_branch: Kernel
) -> Sequence[Array]:
    """Call one of two functions on `input`."""
    return (then_branch if ToBool.kernel(condition) else else_branch)(*arguments)


@op(
    "Case",
    ["branch_index: int32", "input: Tin"],
    ["output: Tout"],
    [*_TYPES, "branches: list(func) >= 1", _SHAPES],
    shape=_declared,
    stateful=True,
    self_checking=True,
)
def Case(index: Array, arguments: list[Array], *, branches: list[Kernel]) -> Sequence[Array]:
    """Call one of `branches` on `input`: the last, if `branch_index` is out of range."""
    return branches[index.item() if 0 <= index.item() < len(branches) else -1](*arguments)


@op(
    "While",
    ["input: T"],
    ["output: T"],
    ["T: list(type) >= 0", "cond: func", "body: func", _SHAPES, "parallel_iterations: int = 10"],
    shape=_declared,
    stateful=True,
    self_checking=True,
)
def While(values: Sequence[Array], *, cond: Kernel, body: Kernel) -> Sequence[Array]:
    """Replace the values by what `body` makes of them, for as long as `cond` holds."""
    while ToBool.kernel(*cond(*values)):
        values = body(*values)
    return values


Call.alias("PartitionedCall", stateful=False)
for _stateful in (If, Case, While):
    _stateful.alias(f"Stateless{_stateful.name}", stateful=False)


@op(
    "FakeParam",
    [],
    ["output: dtype"],
    ["dtype: type", "shape: shape"],
    shape=lambda *, shape: shapes.as_shape(shape),
)
def FakeParam(*, dtype: DType, shape: TensorShape) -> Array:
    """Stand for a result that only the other branch has, and that nothing will read."""
    sizes = [size or 0 for size in shapes.as_shape(shape) or ()]
    limits.check_array(sizes, dtypes.to_numpy(dtype))
    return np.full(sizes, b"" if dtype is dtypes.string else 0, dtypes.to_numpy(dtype))


@op(
    "DeviceIndex",
    [],
    ["index: int32"],
    ["device_names: list(string)"],
    shape=lambda: (),
    stateful=True,
)
def DeviceIndex(*, device_names: Sequence[str]) -> int:
    """Return where "CPU" is among `device_names`, or else their count."""
    return [*device_names, "CPU"].index("CPU")


class Optional(tuple[Array, ...]):
    """What a branch keeps for its gradient. It is empty if the branch was not taken."""

    def zeros_like(self) -> Optional:
        return Optional(map(handles.zeros_like, self))

    def plus(self, other: Optional) -> Optional:
        return Optional(map(handles.add, self, other))


@op("OptionalNone", [], ["optional: variant"], shape=lambda: ())
def OptionalNone() -> Array:
    """Return an optional that holds nothing."""
    return handles.box(Optional())


@op(
    "OptionalFromValue",
    ["components: Toutput_types"],
    ["optional: variant"],
    ["Toutput_types: list(type) >= 1"],
    shape=lambda _: (),
    self_checking=True,
)
def OptionalFromValue(components: list[Array]) -> Array:
    """Return an optional that holds `components`."""
    return handles.box(Optional(components))


@op("OptionalHasValue", ["optional: variant"], ["has_value: bool"], shape=lambda x: x.with_rank(0))
def OptionalHasValue(optional: Array) -> bool:
    """Tell whether an optional holds anything."""
    return bool(handles.unbox(optional, Optional))


@op(
    "OptionalGetValue",
    ["optional: variant"],
    ["components: output_types"],
    ["output_types: list(type) >= 1", "output_shapes: list(shape) >= 1"],
)
def OptionalGetValue(optional: Array) -> Sequence[Array]:
    """Return what an optional holds."""
    if not (components := handles.unbox(optional, Optional)):
        raise ValueError("the optional holds nothing.")
    return components


@OptionalGetValue.shape
def _(optional: Operand, *, output_shapes: Sequence[TensorShape]) -> list[Shape]:
    optional.with_rank(0)
    return list(map(shapes.as_shape, output_shapes))
