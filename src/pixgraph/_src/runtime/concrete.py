"""Part of a graph as a Python callable. Traced functions and models' signatures are both this."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from pixgraph._src.compiler.plan import Plan, Resources, compile_plan
from pixgraph._src.compiler.prune import needed_nodes
from pixgraph._src.core import context, nest, shapes
from pixgraph._src.core.dispatch import convert_input
from pixgraph._src.core.graph import Operation, add_constant, add_nodes, graph_for, make_node
from pixgraph._src.core.registry import OPS
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor, Tensor, TensorSpec
from pixgraph._src.runtime.executor import execute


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
        raise SignatureError(f"Input {label} must have shape {wanted}, got {got}.")
    return operand


class Subgraph:
    """What lies between `inputs` and a structure of `outputs`, with `targets` run on each call."""

    def __init__(
        self,
        inputs: Sequence[SymbolicTensor],
        outputs: Any,
        targets: Sequence[Operation],
        resources: Resources,
    ) -> None:
        self.inputs = list(inputs)
        self.outputs = outputs
        self.fetches = [leaf for leaf in nest.leaves(outputs) if leaf is not None]
        self._targets = targets
        self._resources = resources

    @functools.cached_property
    def plan(self) -> Plan:
        return compile_plan(self.inputs, self.fetches, self._targets, self._resources)

    def call(self, operands: Sequence[Any]) -> Any:
        """Run or, by the rule that ops follow, add the nodes to the graph being built."""
        if not context.executing_eagerly() or any(isinstance(x, SymbolicTensor) for x in operands):
            results: Any = iter(self._inline(operands))
        elif context.thread.tapes:
            results = iter(self._run_on_tape(operands))
        else:
            results = map(EagerTensor, execute(self.plan, _arrays(operands)))
        return nest.map_leaves(lambda leaf: None if leaf is None else next(results), self.outputs)

    @functools.cached_property
    def _nodes(self) -> list[Operation]:
        return needed_nodes(self.inputs, self.fetches, self._targets)

    @functools.cached_property
    def _every_output(self) -> tuple[list[SymbolicTensor], Plan]:
        outputs = [tensor for node in self._nodes for tensor in node.outputs]
        return outputs, compile_plan(self.inputs, outputs, self._targets, self._resources)

    def _run_on_tape(self, operands: Sequence[Any]) -> list[Tensor]:
        """Keep what lies between the nodes too, and show each node to the tapes."""
        outputs, plan = self._every_output
        values: dict[SymbolicTensor, Tensor] = {
            tensor: EagerTensor(array) if tensor._captured is None else tensor._captured
            for tensor, array in zip(outputs, execute(plan, _arrays(operands)), strict=True)
        }
        for fed, x in zip(self.inputs, operands, strict=True):
            values[fed] = x if isinstance(x, Tensor) else EagerTensor(x)
        for node in self._nodes:
            inputs, results = ([values[x] for x in own] for own in (node.inputs, node.outputs))
            context.record(context.EagerStep(node.type, inputs, results, node._attrs))
        return [values[tensor] for tensor in self.fetches]

    def _inline(self, operands: Sequence[Any]) -> list[SymbolicTensor]:
        graph = graph_for(operands)
        tensors = {
            fed: x if isinstance(x, SymbolicTensor) else add_constant(graph, x, fed.op.name)
            for fed, x in zip(self.inputs, operands, strict=True)
        }
        copies: dict[Operation, Operation] = {}
        for node in self._nodes:
            copies[node] = make_node(
                graph,
                graph.unique_name(node.name),
                OPS[node.type].interface,
                [tensors[tensor] for tensor in node.inputs],
                node._attrs,
                [copies[control] for control in node.control_inputs if control in copies],
            )
            for original, copy in zip(node.outputs, copies[node].outputs, strict=True):
                copy.set_shape(original.shape)
                copy._captured = original._captured
                tensors.setdefault(original, copy)
        add_nodes(graph, list(copies.values()))
        return [tensors[tensor] for tensor in self.fetches]


def _arrays(operands: Sequence[Any]) -> list[Any]:
    return [x._array if type(x) is EagerTensor else x for x in operands]
