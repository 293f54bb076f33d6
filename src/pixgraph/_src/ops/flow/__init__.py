"""Conditions, loops and calls, and the containers that loops fill."""

from pixgraph._src.ops.flow import (
    branch_gradients,
    calls,
    datasets,
    routing,
    stacks,
    tensor_arrays,
    tensor_lists,
)
