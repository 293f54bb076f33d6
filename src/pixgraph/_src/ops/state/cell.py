"""The storage behind a variable, of either kind."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes, handles
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.errors import FailedPreconditionError
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import Rule, op, with_attrs
from pixgraph._src.ops.common import unchanged

LOCKING = "use_locking: bool = false"


class Cell:
    """An update replaces the array and never writes to it, so a read is a snapshot at no cost."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.value: Array | None = None
        self.trainable = False  # For saving, which meets a cell without its Variable.
        self.lock = new_lock()  # Held from a read to the write that depends on it.

    def __getstate__(self) -> tuple[str, Array | None, bool]:
        return self.name, self.value, self.trainable

    def __setstate__(self, state: tuple[str, Array | None, bool]) -> None:
        self.name, self.value, self.trainable = state
        self.lock = new_lock()
        if self.value is not None:
            self.keep(self.value)

    def read(self, dtype: np.dtype[Any] | None = None) -> Array:
        value = self.value
        if value is None:
            message = f"the variable {self.name!r} is uninitialized. Restore or initialize it."
            raise FailedPreconditionError(None, None, message)
        if dtype is not None and value.dtype != dtype:
            held, wanted = (dtypes.of_numpy(x).name for x in (value.dtype, dtype))
            raise ValueError(f"the variable {self.name!r} holds {held}, and not {wanted}.")
        return value

    def keep(self, value: Array) -> None:
        """Take over an array that nothing else refers to."""
        value = np.asarray(value)
        value.flags.writeable = False
        self.value = value

    def assign(self, value: Array, *, same_shape: bool) -> None:
        with self.lock:
            if same_shape and self.value is not None:
                self.require_shape("value", value)
            self.keep(np.array(value, order="C"))

    def require_shape(self, name: str, other: Array) -> None:
        if other.shape != (shape := self.read().shape):
            raise ValueError(
                f"{name} must have the shape {list(shape)} of the variable {self.name!r}, "
                f"got {list(other.shape)}."
            )


def cell_of(variable: Any) -> Cell:
    """Return the cell that a reference is, or that a resource holds."""
    return variable if isinstance(variable, Cell) else handles.unbox(variable, Cell)


def reference_update(
    name: str, inputs: Sequence[str], attrs: Sequence[str], summary: str, output: str = "output_ref"
) -> Callable[[Rule], Rule]:
    """Define an op that applies a function to a reference's cell, and passes the reference on."""

    def define(update: Rule) -> Rule:
        outputs = [f"{output}: Ref(T)"]

        @op(name, inputs, outputs, attrs, shape=unchanged, summary=summary, self_checking=True)
        def _(cell: Cell, *others: Any, **attrs: Any) -> Cell:
            with cell.lock:
                with_attrs(update, attrs)(cell, *others)
            return cell

        return update

    return define


def resource_update(
    name: str, inputs: Sequence[str], attrs: Sequence[str], summary: str
) -> Callable[[Rule], Rule]:
    """Define an op that applies a function to a resource's cell."""

    def define(update: Rule) -> Rule:
        @op(name, inputs, [], attrs, summary=summary, stateful=True)
        def _(resource: Array, *others: Any, **attrs: Any) -> None:
            cell = cell_of(resource)
            with cell.lock:
                with_attrs(update, attrs)(cell, *others)

        return update

    return define
