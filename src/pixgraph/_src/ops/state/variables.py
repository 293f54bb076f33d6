"""Making, reading and assigning variables: TensorFlow 1's references, and resources."""

from __future__ import annotations

from collections.abc import MutableMapping
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, handles, shapes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.errors import OutOfRangeError
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.ops.common import INDEX, NUMBERS_OR_QUANTIZED, unchanged
from pixgraph._src.ops.state.cell import LOCKING, Cell, cell_of, reference_update, resource_update

_NAMES = ['container: string = ""', 'shared_name: string = ""']
# The shared_name by which TensorFlow 2 asks for a variable that is shared with nothing.
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


def _declared(*, shape: TensorShape) -> shapes.Shape:
    return shapes.as_shape(shape)


@op(
    "VariableV2",
    [],
    ["ref: Ref(dtype)"],
    ["shape: shape", "dtype: type", *_NAMES],
    shape=_declared,
    stateful=True,
    self_checking=True,
)
def VariableV2(
    *, container: str, shared_name: str, instance: str, resources: MutableMapping[str, Any]
) -> Cell:
    """Return the variable of this `shared_name`, or else this node's own."""
    name = shared_name or instance
    key = f"variable:{container}:{name}"
    cell: Cell = resources.get(key) or resources.setdefault(key, Cell(name))
    return cell


# Its first form could not tell a scalar from an unknown shape.
VariableV2.alias("Variable", shape_rule=lambda *, shape: shapes.as_shape(shape) or None)


@op(
    "VarHandleOp",
    [],
    ["resource: resource"],
    [
        *_NAMES,
        'debug_name: string = ""',
        "dtype: type",
        "shape: shape",
        "allowed_devices: list(string) = []",
    ],
    shape=lambda: (),
    stateful=True,
    self_checking=True,
)
def VarHandleOp(
    *, container: str, shared_name: str, instance: str, resources: MutableMapping[str, Any]
) -> Array:
    """Return a handle of the variable of this `shared_name`, or else of this node's own."""
    if shared_name == ANONYMOUS:
        return handles.box(Cell("Variable"), dtypes.resource)
    cell = VariableV2.kernel(
        container=container, shared_name=shared_name, instance=instance, resources=resources
    )
    return handles.box(cell, dtypes.resource)


@op(
    "TemporaryVariable",
    [],
    ["ref: Ref(dtype)"],
    ["shape: shape", "dtype: type", 'var_name: string = ""'],
    shape=_declared,
    stateful=True,
)
def TemporaryVariable(*, shape: TensorShape, dtype: DType, instance: str) -> Cell:
    """Return a variable that lasts for one run."""
    cell, sizes = Cell(instance), [size or 0 for size in shapes.as_shape(shape) or ()]
    cell.keep(np.zeros(sizes, dtypes.to_numpy(dtype)))
    return cell


@op(
    "DestroyTemporaryVariable",
    ["ref: Ref(T)"],
    ["value: T"],
    ["T: type", "var_name: string"],
    shape=unchanged,
    self_checking=True,
)
def DestroyTemporaryVariable(cell: Cell) -> Array:
    """Return the last value of a temporary variable."""
    return cell.read()


@op(
    "ReadVariableOp",
    ["resource: resource"],
    ["value: dtype"],
    ["dtype: type"],
    stateful=True,
    gives_way=True,
)
def ReadVariableOp(resource: Array, *, dtype: DType) -> Array:
    """Return the value that a variable has now."""
    return cell_of(resource).read(dtypes.to_numpy(dtype))


# A handle's gradient is that of the variable's value.
ReadVariableOp.gradient("resource")(lambda g, resource: g)


@op(
    "IsVariableInitialized",
    ["ref: Ref(dtype)"],
    ["is_initialized: bool"],
    ["dtype: type"],
    shape=lambda _: (),
    self_checking=True,
)
def IsVariableInitialized(variable: Any) -> bool:
    """Tell whether a variable has a value."""
    return cell_of(variable).value is not None


IsVariableInitialized.alias(
    "VarIsInitializedOp", inputs=["resource: resource"], attrs=[], stateful=True
)


@op(
    "VariableShape",
    ["input: resource"],
    ["output: out_type"],
    [f"out_type: {INDEX} = DT_INT32"],
    shape=lambda _: (None,),
    stateful=True,
)
def VariableShape(resource: Array) -> Array:
    """Return the shape of a variable's value."""
    return cell_of(resource).read().shape


@op(
    "DestroyResourceOp",
    ["resource: resource"],
    [],
    ["ignore_lookup_error: bool = true"],
    stateful=True,
)
def DestroyResourceOp(resource: Array, *, resources: MutableMapping[str, Any]) -> None:
    """Forget a variable or a table."""
    held = handles.unbox(resource, object)
    if isinstance(held, Cell):
        held.value = None
        return
    for key in [key for key, item in list(resources.items()) if item is held]:
        resources.pop(key, None)


@op("DisableCopyOnRead", ["resource: resource"], stateful=True)
def DisableCopyOnRead(resource: Array) -> None:
    """Do nothing: reading a variable never copies it."""


@reference_update(
    "Assign",
    ["ref: Ref(T)", "value: T"],
    ["T: type", "validate_shape: bool = true", "use_locking: bool = true"],
    "Give a variable a new value and, unless `validate_shape`, a new shape.",
)
@resource_update(
    "AssignVariableOp",
    ["resource: resource", "value: dtype"],
    ["dtype: type", "validate_shape: bool = false"],
    "Give a variable a new value and, unless `validate_shape`, a new shape.",
)
def _(cell: Cell, value: Array, *, validate_shape: bool) -> None:
    cell.assign(value, same_shape=validate_shape)


def _define_accumulation(name: str, combine: np.ufunc, summary: str) -> None:
    @reference_update(
        name, ["ref: Ref(T)", "value: T"], [f"T: {NUMBERS_OR_QUANTIZED}", LOCKING], summary
    )
    @resource_update(
        f"{name}VariableOp", ["resource: resource", "value: dtype"], ["dtype: type"], summary
    )
    def _(cell: Cell, value: Array) -> None:
        cell.require_shape("value", value)
        cell.keep(combine(cell.read(value.dtype), value))


_define_accumulation("AssignAdd", np.add, "Add `value` to a variable.")
_define_accumulation("AssignSub", np.subtract, "Subtract `value` from a variable.")


@op(
    "CountUpTo",
    ["ref: Ref(T)"],
    ["output: T"],
    ["limit: int", f"T: {INDEX}"],
    shape=lambda _: (),
    self_checking=True,
)
def CountUpTo(variable: Any, *, limit: int) -> Array:
    """Add 1 to a variable that is below `limit`, and return what it held before."""
    cell = cell_of(variable)
    with cell.lock:
        if (count := cell.read()) >= limit:
            raise OutOfRangeError(None, None, f"{cell.name!r} has reached its limit of {limit}.")
        cell.keep(count + 1)
    return count


CountUpTo.alias("ResourceCountUpTo", inputs=["resource: resource"], stateful=True)
