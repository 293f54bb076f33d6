"""Running averages of weights, which many published checkpoints hold beside the weights."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

from pixgraph._src.api import arrays
from pixgraph._src.api.graph_mode import (
    get_collection,
    global_variables,
    group,
    trainable_variables,
)
from pixgraph._src.api.optimisers import slot_of
from pixgraph._src.core import context, dtypes
from pixgraph._src.core.graph_keys import GraphKeys
from pixgraph._src.core.tensor import SymbolicTensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops
from pixgraph._src.runtime.variables import GraphVariable, Variable


class ExponentialMovingAverage:
    """Keeps an average of each variable or tensor, in which the past has the weight `decay`.

    Given the count `num_updates`, that weight is at most `(1 + count) / (10 + count)`. A variable's
    average starts from its value, and a tensor's from 0.
    """

    def __init__(
        self,
        decay: TensorLike,
        num_updates: TensorLike | None = None,
        *,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay, self._num_updates = decay, num_updates
        self._averages: dict[Any, Variable] = {}

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """Update the averages, by default of the trainable variables. In a graph, return a node."""
        sources = list(trainable_variables() if var_list is None else var_list)
        for source in sources:
            if not (isinstance(source, Variable | SymbolicTensor) and source.dtype.is_floating):
                raise TypeError(
                    f"Expected a variable or a graph's tensor of floats, got {source!r}."
                )
            if source not in self._averages:
                self._averages[source] = self._new_average(source)
        decay = arrays.as_number(self._decay, dtypes.float32)
        if self._num_updates is not None:
            count = arrays.as_number(self._num_updates, dtypes.float32)
            decay = ops.minimum(decay, (1 + count) / (10 + count))
        updates = []
        for source in sources:
            average, share = self._averages[source], arrays.cast(1 - decay, source.dtype)
            updates.append(average.assign_sub((average - source) * share, read_value=False))
        return None if context.executing_eagerly() else group(updates, name=self.name)

    def average(self, var: Any) -> Variable | None:
        """Return the variable that holds the average, once `apply` has made it."""
        return self._averages.get(var)

    def average_name(self, var: Any) -> str:
        """Return the name that the average has in a checkpoint."""
        if var in self._averages:
            return _key(self._averages[var])
        return f"{_key(var)}/{self.name}"

    def variables_to_restore(
        self, moving_avg_variables: Iterable[Any] | None = None
    ) -> dict[str, Variable]:
        """Return a Saver's `var_list` that restores the averages in place of the variables.

        That goes for `moving_avg_variables`, or else for all that are trainable or averaged.
        """
        if moving_avg_variables is None:
            averaged = get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES)
            moving_avg_variables = [*trainable_variables(), *averaged]
        replaced = dict.fromkeys(moving_avg_variables)
        others = {_key(x): x for x in global_variables() if x not in replaced}
        return others | {self.average_name(x): x for x in replaced}

    def _new_average(self, source: Variable | SymbolicTensor) -> Variable:
        if not isinstance(source, Variable):
            zeros = functools.partial(arrays.zeros, source.shape, source.dtype)
            return slot_of(source, zeros, self.name)
        if isinstance(source, GraphVariable):
            source.graph.add_to_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, source)
        return slot_of(source, source.value, self.name)


def _key(named: Any) -> str:
    return str(named.name.partition(":")[0])
