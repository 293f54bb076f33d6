"""Part of a graph as a Python callable. Traced functions and models' signatures are both this."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pixgraph._src.compiler import inlining, loops
from pixgraph._src.compiler.prune import Needs, is_call
from pixgraph._src.core import composite, context, nest, shapes
from pixgraph._src.core.composite import Spec
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.dispatch import apply, convert_input
from pixgraph._src.core.effects import side_effects
from pixgraph._src.core.graph import Graph, Operation, add_constant, graph_for
from pixgraph._src.core.kernels import Kernel
from pixgraph._src.core.pickling import lasting
from pixgraph._src.core.shapes import TensorShape
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor, Tensor, TensorSpec
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.variables import VARIABLE_OPS, stand_ins


class SignatureError(TypeError, ValueError):
    """An argument does not fit. TensorFlow has raised both of the base classes for this."""


def conform(value: Any, spec: TensorSpec, label: str) -> Any:
    """Return an argument as an array or a tensor that fits `spec`."""
    try:
        operand = convert_input(value, spec.dtype)
    except (TypeError, ValueError) as error:
        raise SignatureError(f"Input {label}: {error}") from None
    if not spec.shape.is_compatible_with(operand.shape):
        got = shapes.describe(shapes.as_shape(operand.shape))
        wanted = shapes.describe(shapes.as_shape(spec.shape))
        is_single = spec.shape.is_compatible_with(TensorShape([1]).concatenate(operand.shape))
        hint = " For a batch of one, pass value[None]." * is_single
        raise SignatureError(f"Input {label} must have shape {wanted}, got {got}.{hint}")
    return operand


def conform_parts(value: Any, spec: Spec, name: str) -> list[Any]:
    """Return the tensors of an argument that may be sparse or ragged."""
    if isinstance(spec, TensorSpec):
        return [conform(value, spec, repr(name))]
    try:
        parts = zip(composite.split(spec, value), composite.parts_of(spec), strict=True)
    except TypeError as error:
        raise SignatureError(f"Input {name!r}: {error}") from None
    return [conform(part, own, f"{name!r} ({own.name})") for part, own in parts]


class Subgraph:
    """What lies between `inputs` and a structure of `outputs`, with `targets` run on each call."""

    def __init__(
        self,
        inputs: Sequence[SymbolicTensor],
        outputs: Any,
        targets: Sequence[Operation],
        environment: Environment,
    ) -> None:
        self.inputs = list(inputs)
        self.outputs = outputs
        self.fetches = [leaf for leaf in nest.leaves(outputs) if leaf is not None]
        self._targets = targets
        self._environment = environment

    def __getstate__(self) -> dict[str, Any]:
        return lasting(self)

    @cached_property
    def nodes(self) -> list[Operation]:
        return self._environment.needed_nodes(self.inputs, self.fetches, self._targets)

    @property
    def in_order(self) -> list[Operation]:
        """The nodes as they run, which is how they have to be added to a function."""
        fed = {*self.inputs, *self._environment.presets}
        return list(loops.flattened(loops.schedule(self.nodes, fed, [])))

    @cached_property
    def needs(self) -> Needs:
        return Needs.of(self.nodes)

    @cached_property
    def run(self) -> Kernel:
        return self._environment.compile(self.inputs, self.fetches, self._targets)

    def call(self, operands: Sequence[Any]) -> Any:
        """Run or, by the rule that ops follow, add the nodes to the graph being built."""
        if not context.executing_eagerly() or any(isinstance(x, SymbolicTensor) for x in operands):
            results: Any = iter(self._inline(operands))
        elif context.thread.tapes:
            results = iter(self._opened._run_on_tape(operands))
        else:
            results = map(EagerTensor, self.run(*_arrays(operands)))
        return nest.map_leaves(lambda leaf: None if leaf is None else next(results), self.outputs)

    def _inline(self, operands: Sequence[Any]) -> list[SymbolicTensor]:
        self.needs.check()
        graph = graph_for(operands)
        feeds = self._environment.presets | dict(zip(self.inputs, operands, strict=True))
        given = {
            fed: graph._capture(x)
            if isinstance(x, SymbolicTensor)
            else add_constant(graph, x, fed.op.name)
            for fed, x in feeds.items()
        }
        with graph.as_default():
            variables = stand_ins(self.nodes, self._environment)
        nodes = [node for node in self.in_order if node not in variables]
        given = {node.outputs[0]: x for node, x in variables.items()} | given
        tensors = inlining.inline(graph, nodes, given, self._environment)
        return [tensors[tensor] for tensor in self.fetches]

    @cached_property
    def _opened(self) -> Subgraph:
        """The same as a tape can follow it, with no calls, and with handles for variables."""
        if not any(is_call(x) or x.type in VARIABLE_OPS for x in self.nodes):
            return self
        graph = Graph()
        graph.building_function = True
        with graph.as_default(), context.without_tapes():
            inputs = [
                apply("Placeholder", [], {"dtype": x.dtype, "shape": x.shape}) for x in self.inputs
            ]
            outputs = self._inline(inputs)
        return Subgraph(inputs, outputs, side_effects(graph.get_operations()), self._environment)

    @cached_property
    def _every_output(self) -> tuple[list[SymbolicTensor], Kernel]:
        read = {x for node in self.nodes for x in (*node.inputs, *node.outputs)}
        tensors = list(read.union(self.fetches))
        return tensors, self._environment.compile(self.inputs, tensors, self._targets)

    def _run_on_tape(self, operands: Sequence[Any]) -> list[Tensor]:
        """Keep what lies between the nodes too, and show each node to the tapes."""
        given = [x if isinstance(x, Tensor) else EagerTensor(x) for x in operands]
        self.needs.check()
        if inlining.has_routing(self.nodes):
            whole: list[Tensor] = list(map(EagerTensor, self.run(*_arrays(operands))))
            context.record(context.EagerStep("TensorFlow 1 control flow", given, whole, None, {}))
            return whole
        tensors, run = self._every_output
        values: dict[SymbolicTensor, Tensor] = {
            tensor: EagerTensor(array) if tensor._captured is None else tensor._captured
            for tensor, array in zip(tensors, run(*_arrays(operands)), strict=True)
        }
        values.update(zip(self.inputs, given, strict=True))
        for node in self.nodes:
            inputs, results = ([values[x] for x in own] for own in (node.inputs, node.outputs))
            context.record(context.EagerStep(node.type, inputs, results, node._op, node._attrs))
        return [values[tensor] for tensor in self.fetches]


def _arrays(operands: Sequence[Any]) -> list[Any]:
    return [x._array if type(x) is EagerTensor else x for x in operands]
