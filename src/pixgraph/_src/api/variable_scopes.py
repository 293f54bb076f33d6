"""TensorFlow 1's way to name variables and to share them: `variable_scope` and `get_variable`."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import inspect
import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from pixgraph._src.api import initializers
from pixgraph._src.api.graph_mode import name_scope_v1
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.dtypes import DTypeLike
from pixgraph._src.core.graph import get_default_graph
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.shapes import ShapeLike, TensorShape
from pixgraph._src.core.tensor import Tensor
from pixgraph._src.runtime.variables import Variable


class _Reuse(enum.Enum):
    AUTO_REUSE = "get a variable if it is there, and else make it"


AUTO_REUSE = _Reuse.AUTO_REUSE
Regularizer = Callable[[Variable], Tensor | None]


@dataclasses.dataclass
class VariableScope:
    """A prefix for variables' names, and the defaults that `get_variable` has under it."""

    name: str = ""
    reuse: bool | _Reuse = False
    initializer: Any = None
    regularizer: Regularizer | None = None
    dtype: DTypeLike = dtypes.float32
    use_resource: bool | None = None
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        self.reuse = True

    def global_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def trainable_variables(self) -> list[Variable]:
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def get_collection(self, name: str) -> list[Any]:
        return get_default_graph().get_collection(name, self._below(""))

    def _below(self, name: str) -> str:
        return f"{self.name}/{name}" if self.name else name


class _Open(threading.local):
    def __init__(self) -> None:
        self.scope = VariableScope()
        self.opened: set[str] = set()  # What a `default_name` has to steer clear of.


@dataclasses.dataclass
class _Store:
    variables: dict[str, Variable] = dataclasses.field(default_factory=dict)
    thread: _Open = dataclasses.field(default_factory=_Open)


def _store() -> _Store:
    held = get_default_graph().get_collection_ref(_Store)
    if not held:
        held.append(_Store())
    store: _Store = held[0]
    return store


def get_variable_scope() -> VariableScope:
    """Return the innermost scope that this thread has entered."""
    return _store().thread.scope


def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: object = None,
    initializer: Any = None,
    regularizer: Regularizer | None = None,
    *,
    reuse: bool | _Reuse | None = None,
    dtype: DTypeLike | None = None,
    use_resource: bool | None = None,
    auxiliary_name_scope: bool = True,
    custom_getter: None = None,
    partitioner: None = None,
) -> contextlib.AbstractContextManager[VariableScope]:
    """Open a scope for `get_variable`, below the present one or, given a scope, that one again.

    With `reuse=True` its variables must exist, and with AUTO_REUSE they may. Inner scopes inherit
    that, and the other arguments. For a name of None, `default_name` is used, with a number if it
    was used before. A name scope is opened too, unless `auxiliary_name_scope` is false.
    """
    if custom_getter is not None or partitioner is not None:
        raise NotImplementedError("pixgraph has no custom getters and no partitioned variables.")
    if name_or_scope is None and default_name is None:
        raise TypeError("Give variable_scope a name, a scope or a default_name.")
    given = {
        "initializer": initializer,
        "regularizer": regularizer,
        "reuse": reuse or None,
        "dtype": dtype,
        "use_resource": use_resource,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    return context.Reopening(
        lambda: _opened(name_or_scope, default_name or "", changes, auxiliary_name_scope)
    )


@contextlib.contextmanager
def _opened(
    name_or_scope: str | VariableScope | None,
    default_name: str,
    changes: dict[str, Any],
    auxiliary_name_scope: bool,
) -> Iterator[VariableScope]:
    thread = _store().thread
    outer, opened_before = thread.scope, set(thread.opened)
    if isinstance(name_or_scope, VariableScope):
        label = name_or_scope.name.rpartition("/")[2]
        scope = dataclasses.replace(name_or_scope, **changes)
    else:
        label = default_name if name_or_scope is None else name_or_scope
        scope = dataclasses.replace(outer, name=outer._below(label), **changes)
    if name_or_scope is None:
        numbered = (f"{scope.name}_{n}" if n else scope.name for n in itertools.count())
        scope.name = next(name for name in numbered if name not in thread.opened)

    unchanged = get_default_graph()._ambient.scope
    with name_scope_v1(label if label and auxiliary_name_scope else unchanged) as prefix:
        if not isinstance(name_or_scope, VariableScope):
            scope.original_name_scope = prefix
        thread.scope = scope
        thread.opened.add(scope.name)
        try:
            yield scope
        finally:
            # Opening this scope again gives the scopes below it the names that they had.
            thread.scope = outer
            kept = {name for name in thread.opened if not name.startswith(f"{scope.name}/")}
            thread.opened = opened_before if isinstance(name_or_scope, VariableScope) else kept


def get_variable(
    name: str,
    shape: ShapeLike | int = None,
    dtype: DTypeLike | None = None,
    initializer: Any = None,
    regularizer: Regularizer | None = None,
    trainable: bool | None = None,
    collections: Sequence[str] | None = None,
    *,
    validate_shape: bool = True,
    use_resource: bool | None = None,
) -> Variable:
    """Make the variable of this name in the present scope or, if that reuses, return it.

    `initializer` is a value, or a function of a shape and a dtype. Floats default to Glorot's
    uniform one, and other dtypes to zeros. What `regularizer` makes of a new variable joins the
    collection REGULARIZATION_LOSSES. With eager execution, each call makes a new variable.

    >>> tf = pg.compat.v1
    >>> with tf.Graph().as_default(), tf.variable_scope("conv1", reuse=tf.AUTO_REUSE):
    ...     bias = tf.get_variable("bias", [8])
    ...     bias.name, tf.get_variable("bias") is bias
    ('conv1/bias:0', True)
    """
    store, scope = _store(), get_variable_scope()
    name, wanted = scope._below(name), TensorShape([shape] if isinstance(shape, int) else shape)
    initializer = scope.initializer if initializer is None else initializer
    is_value = initializer is not None and not (callable(initializer) and _asks(initializer))
    if is_value:
        dtype = getattr(initializer, "dtype", None) if dtype is None else dtype
    else:
        dtype = dtypes.as_dtype(scope.dtype if dtype is None else dtype)
    if name in store.variables:
        return _reused(store.variables[name], scope, wanted, dtype)
    if scope.reuse is True:
        where = ", which eager execution never keeps" if context.executing_eagerly() else ""
        raise ValueError(
            f"Variable {name} does not exist, or was not made by get_variable{where}. "
            "To make it here, pass reuse=AUTO_REUSE to its scope."
        )
    if not is_value and not wanted.is_fully_defined():
        raise ValueError(f"The shape of the new variable {name} must be known, got {wanted}.")

    # A variable's name follows its variable scope, whatever the name scope is.
    with get_default_graph()._outermost.name_scope(None):
        variable = Variable(
            initializer if is_value else lambda: _initial_value(initializer, wanted, dtype),
            trainable,
            validate_shape=validate_shape,
            name=name,
            dtype=dtype,
            shape=wanted if is_value and shape is not None else None,
            collections=collections,
            use_resource=scope.use_resource if use_resource is None else use_resource,
        )
    if not context.executing_eagerly():
        store.variables[name] = variable
        _regularize(variable, regularizer or scope.regularizer)
    return variable


def _reused(
    variable: Variable, scope: VariableScope, shape: TensorShape, dtype: DTypeLike | None
) -> Variable:
    name = variable.name.removesuffix(":0")
    if not scope.reuse:
        raise ValueError(
            f"Variable {name} already exists. To share it, pass reuse=True or reuse=AUTO_REUSE to "
            "its scope."
        )
    if not shape.is_compatible_with(variable.shape):
        raise ValueError(
            f"Cannot share {name}, of shape {variable.shape}, as one of shape {shape}."
        )
    if dtype is not None and variable.dtype != dtype:
        wanted = dtypes.as_dtype(dtype).name
        raise ValueError(f"Cannot share {name}, of {variable.dtype.name}, as one of {wanted}.")
    return variable


def _asks(initializer: Callable[..., Any]) -> bool:
    """Tell a function of a shape from one of nothing, which stands for its value."""
    return isinstance(initializer, type) or bool(inspect.signature(initializer).parameters)


def _initial_value(initializer: Any, shape: TensorShape, dtype: Any) -> Any:
    if initializer is None:
        floats = dtype.is_floating
        initializer = (
            initializers.glorot_uniform_initializer if floats else initializers.zeros_initializer
        )
    if isinstance(initializer, type):
        initializer = initializer()
    if "partition_info" in inspect.signature(initializer).parameters:
        return initializer(shape.as_list(), dtype=dtype, partition_info=None)
    return initializer(shape.as_list(), dtype=dtype)


def _regularize(variable: Variable, regularizer: Regularizer | None) -> None:
    if regularizer is None:
        return
    graph = get_default_graph()._outermost
    scope = f"{variable.name.removesuffix(':0')}/Regularizer/"
    with graph.as_default(), graph.control_dependencies(None), graph.name_scope(scope):
        if (loss := regularizer(variable)) is not None:
            graph.add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
