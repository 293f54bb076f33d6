"""`pg.function`: Python code, traced into a graph once for each kind of arguments."""

from __future__ import annotations

import copy
import functools
import inspect
import re
import weakref
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Self, overload

import numpy as np

from pixgraph._src.core import context, nest
from pixgraph._src.core.bodies import Built
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.dispatch import apply, convert_input, convert_to_tensor
from pixgraph._src.core.dtypes import as_dtype
from pixgraph._src.core.effects import keeping_order, side_effects
from pixgraph._src.core.foreign import bridged, unwrapped
from pixgraph._src.core.graph import Graph, Operation, graph_for
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.pickling import lasting
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor, Tensor, TensorSpec
from pixgraph._src.runtime import closures
from pixgraph._src.runtime.backends import backend_named
from pixgraph._src.runtime.concrete import SignatureError, Subgraph, conform
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.explanation import Explained
from pixgraph._src.runtime.variables import MADE_IN_A_TRACE, Variable

_REMEMBERED_TRACES = 128
_TENSOR_TYPES = (Tensor, np.ndarray, np.generic)

Arguments = dict[str, Any]  # By parameter name, in the order of the parameters.


class ConcreteFunction(Explained):
    """One trace. It takes tensors that fit its specs, and the Python values it was traced on."""

    def __init__(self, python_function: Callable[..., Any], specs: Arguments, backend: str) -> None:
        self._signature = inspect.signature(python_function)
        self._specs = specs
        self.graph = Graph()
        self.graph.building_function = True
        with self.graph.as_default(), context.without_tapes():
            arguments = {
                name: nest.map_leaves(functools.partial(_placeholder, name), value)
                for name, value in specs.items()
            }
            result = _call(python_function, self._signature, arguments)
            self.structured_outputs = nest.map_leaves(_as_output, result)
        self.graph.finalize()
        self.inputs = [leaf for leaf in nest.leaves(arguments) if isinstance(leaf, SymbolicTensor)]
        nodes = self.graph.get_operations()
        self._branches = any(x._origin and isinstance(x._origin.library, Built) for x in nodes)
        effects = side_effects(nodes)
        environment = Environment(backend=backend)
        self._subgraph = Subgraph(self.inputs, self.structured_outputs, effects, environment)
        self.outputs = list(map(self.graph.as_graph_element, self._subgraph.fetches))

    def __getstate__(self) -> closures.Packed:
        return closures.pack(vars(self))  # Its Python arguments may be lambdas.

    def __setstate__(self, state: closures.Packed) -> None:
        vars(self).update(closures.unpack(state))

    @property
    def structured_input_signature(self) -> tuple[tuple[Any, ...], Arguments]:
        bound = inspect.BoundArguments(self._signature, OrderedDict(self._specs))
        return bound.args, bound.kwargs

    @bridged
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        named = {x.name: name for name, x in self._specs.items() if isinstance(x, TensorSpec)}
        kwargs = {
            key if key in self._specs else named.get(key, key): x for key, x in kwargs.items()
        }
        given = self._signature.bind_partial(*args, **kwargs).arguments
        operands = []
        for name, specs in self._specs.items():
            if name not in given and any(isinstance(x, TensorSpec) for x in nest.leaves(specs)):
                raise TypeError(f"The argument {name!r} is missing.")
            operands += _match(name, specs, given.get(name, specs))
        return self._subgraph.call(operands)


_Traces = OrderedDict[Hashable, ConcreteFunction]  # The one used longest ago comes first.


class Function(Explained):
    """What `pg.function` returns."""

    def __init__(
        self,
        python_function: Callable[..., Any],
        input_signature: Sequence[Any] | None,
        backend: str,
    ) -> None:
        specs = nest.leaves(input_signature or [])
        if not isinstance(input_signature, list | tuple | None) or not all(
            isinstance(spec, TensorSpec) for spec in specs
        ):
            raise TypeError(
                f"input_signature must be a list of TensorSpecs, got {input_signature!r}."
            )
        functools.update_wrapper(self, python_function, updated=())
        self.python_function = python_function
        self.input_signature = None if input_signature is None else tuple(input_signature)
        self._signature = inspect.signature(python_function)
        self._backend = backend
        self._start_untraced()

    def _start_untraced(self) -> None:
        self._traces: _Traces = OrderedDict()
        self._traces_by_instance: dict[int, _Traces] = {}
        self._latest: tuple[Hashable, Subgraph] | None = None  # Of the calls with arrays alone.
        self._lock = new_lock()

    def __reduce__(self) -> str | tuple[Any, ...]:
        """By name if it can be imported, as a Python function. Otherwise by value, untraced."""
        if closures.under_its_name(self) is self:
            return str(vars(self)["__qualname__"])
        own = lasting(self, "_traces", "_traces_by_instance", "_latest", "_lock")
        instance = self.python_function.__self__ if inspect.ismethod(self.python_function) else None
        return object.__new__, (type(self),), closures.pack(own, also_shared=instance)

    def __setstate__(self, state: closures.Packed) -> None:
        vars(self).update(closures.unpack(state))
        self._start_untraced()

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        if instance is None:
            return self
        with self._lock:
            if id(instance) not in self._traces_by_instance:  # By id, as it may not be hashable.
                weakref.finalize(instance, self._traces_by_instance.pop, id(instance))
                self._traces_by_instance[id(instance)] = OrderedDict()
        method = copy.copy(self)
        method._traces, method._latest = self._traces_by_instance[id(instance)], None
        method.python_function = self.python_function.__get__(instance, owner)
        method._signature = inspect.signature(method.python_function)
        return method

    @bridged
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        is_eager, kinds = context.executing_eagerly(), None if kwargs else _kinds_of_arrays(args)
        # Binding and describing the arguments would be a tenth of a short pipeline's time.
        if is_eager and (latest := self._latest) and latest[0] == kinds:
            pairs = zip(args, latest[1].inputs, strict=True)
            return latest[1].call([convert_input(x, fed.dtype) for x, fed in pairs])
        specs, operands = self._describe(args, kwargs)
        if is_eager and not any(isinstance(x, SymbolicTensor) for x in operands):
            trace = self._trace(specs)
            # A default could change.
            if kinds and len(kinds) == len(nest.leaves(specs)) and not trace._branches:
                self._latest = kinds, trace._subgraph
            # A tape cannot follow a condition's node, and can follow its Python.
            if not (trace._branches and context.thread.tapes):
                return trace._subgraph.call(operands)
        # A graph is being built already, and the function's ops can go straight into it. The
        # identities keep `set_shape` from reaching the caller's tensors.
        graph = graph_for(operands)
        start = len(graph._nodes)
        tensors = (apply("Identity", [operand], {}) for operand in operands)
        arguments = nest.map_leaves(
            lambda x: next(tensors) if isinstance(x, TensorSpec) else x, specs
        )
        result = nest.map_leaves(
            _as_output, _call(self.python_function, self._signature, arguments)
        )
        return result if graph.building_function else _after_updates(graph, start, result)

    def get_concrete_function(self, *args: Any, **kwargs: Any) -> ConcreteFunction:
        """Return the trace for these arguments, among which TensorSpecs may stand for tensors."""
        if self.input_signature is not None and not args and not kwargs:
            args = self.input_signature
        given = nest.map_leaves(_as_argument, self._bind(args, kwargs))
        specs = nest.map_leaves(
            lambda x: TensorSpec.from_tensor(x) if isinstance(x, _TENSOR_TYPES) else x, given
        )
        return self._trace(specs | self._declared())

    def _bind(self, args: Sequence[Any], kwargs: Arguments) -> Arguments:
        bound = self._signature.bind(*args, **kwargs)
        bound.apply_defaults()
        return dict(bound.arguments)

    def _declared(self) -> Arguments:
        return dict(self._signature.bind_partial(*self.input_signature or ()).arguments)

    def _describe(self, args: Sequence[Any], kwargs: Arguments) -> tuple[Arguments, list[Any]]:
        """Return the arguments with a spec in place of each tensor, and those tensors."""
        operands: list[Any] = []

        def describe(leaf: Any) -> Any:
            if isinstance(leaf, TensorSpec):
                raise TypeError("A TensorSpec has no value. Pass it to get_concrete_function().")
            if not isinstance(leaf := _as_argument(leaf), _TENSOR_TYPES):
                return leaf
            operands.append(convert_input(leaf, as_dtype(leaf.dtype)))
            return TensorSpec.from_tensor(leaf)

        specs, declared = {}, self._declared() if self.input_signature else {}
        for name, value in self._bind(args, kwargs).items():
            if name in declared:
                specs[name] = declared[name]
                operands += _match(name, declared[name], value)
            else:
                specs[name] = nest.map_leaves(describe, value)
        return specs, operands

    def _trace(self, specs: Arguments) -> ConcreteFunction:
        key = nest.fingerprint(specs, _leaf_key)
        with self._lock:
            if key not in self._traces:
                self._traces[key] = self._new_trace(specs)
                if len(self._traces) > _REMEMBERED_TRACES:
                    self._traces.popitem(last=False)
            self._traces.move_to_end(key)
            return self._traces[key]

    def _new_trace(self, specs: Arguments) -> ConcreteFunction:
        """One that made variables is made again, to see that it now uses those."""
        for _ in range(2):
            trace = ConcreteFunction(self.python_function, specs, self._backend)
            if not (made := trace.graph.get_collection(MADE_IN_A_TRACE)):
                return trace
        raise ValueError(
            f"The function makes a new variable, {made[0].name!r}, on every call, and a trace "
            "would make it only once. Make it outside, or only if it is not there yet."
        )


@overload
def function(
    func: Callable[..., Any],
    input_signature: Sequence[Any] | None = None,
    *,
    jit_compile: bool | None = None,
    backend: str | None = None,
) -> Function: ...
@overload
def function(
    func: None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    jit_compile: bool | None = None,
    backend: str | None = None,
) -> Callable[[Callable[..., Any]], Function]: ...
def function(
    func: Callable[..., Any] | None = None,
    input_signature: Sequence[Any] | None = None,
    *,
    jit_compile: bool | None = None,
    backend: str | None = None,
) -> Any:
    """Trace a function into a graph, and run that graph on later calls.

    It is traced again for each new shape or dtype of its tensors and arrays, and for each new value
    of its other arguments. With an `input_signature`, a list of TensorSpecs, one trace serves all
    that fits. Python's side effects happen only while tracing, and its `if` and `while` cannot
    depend on a tensor.

    `backend` is "auto", "reference" for the portable kernels alone, or "xla", which
    `jit_compile=True` selects too. The default is the variable PIXGRAPH_BACKEND, or else "auto". A
    function that is called while another is traced becomes part of that one, and runs on its
    backend. `explain(*inputs)` on the result shows what ran where.

    >>> @pg.function
    ... def brightest(image):
    ...     print("tracing")
    ...     return pg.reduce_max(image)
    >>> int(brightest(np.uint8([3, 9]))), int(brightest(np.uint8([7, 1])))
    tracing
    (9, 7)
    """
    backend = backend_named(backend, jit_compile)
    if func is None:
        return functools.partial(Function, input_signature=input_signature, backend=backend)
    return Function(func, input_signature, backend)


def _as_argument(leaf: Any) -> Any:
    """What lends its pixels to NumPy and cannot key a trace, as Pillow's images, is an array."""
    leaf = unwrapped(leaf)
    is_known = isinstance(leaf, (*_TENSOR_TYPES, Hashable))
    return leaf if is_known or not hasattr(type(leaf), "__array_interface__") else np.asarray(leaf)


def _kinds_of_arrays(args: Sequence[Any]) -> tuple[Hashable, ...] | None:
    arrays = [x._array if type(x) is EagerTensor else x for x in args]
    kinds = tuple([(x.dtype, x.shape) for x in arrays if type(x) is np.ndarray])
    return kinds if len(kinds) == len(args) else None


def _leaf_key(leaf: Any) -> Any:
    if isinstance(leaf, float | slice | set):
        return type(leaf), repr(leaf)  # Equality would mix up 0.0 and -0.0, and never find NaN.
    if not isinstance(leaf, Hashable):
        raise TypeError(
            f"pg.function cannot tell whether a {type(leaf).__name__} has changed since it was "
            "traced. Pass its parts, or make it hashable."
        )
    return type(leaf), leaf


def _as_output(leaf: Any) -> Tensor | None:
    return None if leaf is None or isinstance(leaf, Operation) else convert_to_tensor(leaf)


def _after_updates(graph: Graph, start: int, result: Any) -> Any:
    """A session runs only what is fetched, so have the result wait for the nodes from `start`."""
    if len(graph._nodes) == start:
        return result
    variables = [x for x in graph.get_collection(GraphKeys.VARIABLES) if isinstance(x, Variable)]
    initializers = {variable.initializer for variable in variables}
    edges, last = keeping_order(
        [x for x in graph.get_operations()[start:] if x not in initializers]
    )
    if not last:
        return result
    for node, earlier in edges.items():
        node.control_inputs[:] = dict.fromkeys([*node.control_inputs, *earlier])
    if result is None:
        return last[0]
    with graph.as_default(), graph.control_dependencies(last):
        return nest.map_leaves(lambda x: x if x is None else apply("Identity", [x], {}), result)


def _match(name: str, specs: Any, value: Any) -> list[Any]:
    """Return the tensors of an argument that must have the structure of `specs`."""
    if isinstance(specs, TensorSpec):
        return [conform(value, specs, repr(name))]
    if isinstance(specs, dict) and isinstance(value, dict) and specs.keys() == value.keys():
        return [x for key in specs for x in _match(name, specs[key], value[key])]
    if (
        isinstance(specs, list | tuple)
        and isinstance(value, list | tuple)
        and len(specs) == len(value)
    ):
        return [x for pair in zip(specs, value, strict=True) for x in _match(name, *pair)]
    if isinstance(specs, dict | list | tuple) or _leaf_key(specs) != _leaf_key(value):
        raise SignatureError(f"Input {name!r} must be like {specs!r}, got {value!r}.")
    return []


def _placeholder(name: str, leaf: Any) -> Any:
    if not isinstance(leaf, TensorSpec):
        return leaf
    label = re.sub(r"\W", "_", leaf.name or name, flags=re.ASCII)
    return apply("Placeholder", [], {"dtype": leaf.dtype, "shape": leaf.shape}, label)


def _call(callee: Callable[..., Any], signature: inspect.Signature, arguments: Arguments) -> Any:
    bound = inspect.BoundArguments(signature, OrderedDict(arguments))
    return callee(*bound.args, **bound.kwargs)
