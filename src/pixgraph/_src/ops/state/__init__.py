"""Variables, and the ops that update them."""

from pixgraph._src.ops.state import generators, optimisers, slices, variables
