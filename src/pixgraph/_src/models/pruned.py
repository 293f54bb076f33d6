"""Part of a TensorFlow 1 graph as a function, which is how TensorFlow 2 runs a frozen graph."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pixgraph._src.core import context, nest
from pixgraph._src.core.dispatch import apply
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.graph import Graph, Operation
from pixgraph._src.core.tensor import SymbolicTensor, TensorSpec
from pixgraph._src.runtime.concrete import Subgraph, conform
from pixgraph._src.runtime.environment import Environment
from pixgraph._src.runtime.explanation import Explained


class WrappedFunction(Explained):
    """Takes the feeds in order or by their nodes' names, and returns the fetches as they nest."""

    def __init__(self, graph: Graph, feeds: Any, fetches: Any, environment: Environment) -> None:
        self.graph, graph._has_owner = graph, True
        self._environment = environment
        self.inputs: list[SymbolicTensor] = []
        for feed in map(graph.as_graph_element, nest.flatten(feeds)):
            if isinstance(feed, Operation):
                raise ValueError(f"Cannot feed the node {feed.name!r}. Try '{feed.name}:0'.")
            self.inputs.append(feed)
        found = nest.map_leaves(lambda x: x if x is None else graph.as_graph_element(x), fetches)
        targets = [x for x in nest.leaves(found) if isinstance(x, Operation)]
        self.structured_outputs = nest.map_leaves(
            lambda x: None if isinstance(x, Operation) else x, found
        )
        self.outputs = [x for x in nest.flatten(self.structured_outputs) if x is not None]
        self._subgraph = Subgraph(self.inputs, self.structured_outputs, targets, environment)

    def prune(self, feeds: Any, fetches: Any) -> WrappedFunction:
        """Return the function from some tensors of the graph to others, by object or by name."""
        return WrappedFunction(self.graph, feeds, fetches, self._environment)

    @bridged
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        names = [tensor.op.name for tensor in self.inputs]
        if len(args) > len(names) or sorted(kwargs) != sorted(names[len(args) :]):
            got = f"{len(args)} positional arguments and the keywords {sorted(kwargs)}"
            raise TypeError(f"The function takes {names}, got {got}.")
        values = [*args, *(kwargs[name] for name in names[len(args) :])]
        return self._subgraph.call(
            [
                conform(value, TensorSpec.from_tensor(tensor), repr(tensor.name))
                for value, tensor in zip(values, self.inputs, strict=True)
            ]
        )


def wrap_function(
    fn: Callable[..., Any], signature: Sequence[Any], name: str | None = None
) -> WrappedFunction:
    """Call `fn` once in a new graph, with a placeholder for each TensorSpec in `signature`.

    Where `fn` imports a GraphDef, the result's `prune` makes a function of any part of that.
    """

    def placeholder(leaf: Any) -> Any:
        if not isinstance(leaf, TensorSpec):
            return leaf
        return apply("Placeholder", [], {"dtype": leaf.dtype, "shape": leaf.shape}, leaf.name)

    with Graph().as_default() as graph, context.without_tapes():
        arguments = nest.map_leaves(placeholder, signature)
        feeds = [x for x in nest.flatten(arguments) if isinstance(x, SymbolicTensor)]
        return WrappedFunction(graph, feeds, fn(*arguments), Environment())
