"""Runs a plan."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pixgraph._src.compiler.plan import Plan
from pixgraph._src.core.errors import KERNEL_FAILURES, blame
from pixgraph._src.core.kernels import Array


@np.errstate(all="ignore")  # Infinity and NaN are results like any other.
def execute(plan: Plan, feeds: Sequence[Array]) -> list[Array]:
    """Return the fetches. They may be views of the feeds, or read-only views of constants."""
    values = plan.slots.copy()
    values[: len(feeds)] = feeds
    for kernel, inputs, outputs, releases, node in plan.steps:
        try:
            results = kernel(*[values[slot] for slot in inputs])
        except KERNEL_FAILURES as failure:
            raise blame(failure, node.type, node) from None
        for position, slot in enumerate(outputs):
            values[slot] = results[position]
        del results
        for slot in releases:
            values[slot] = None
    return [values[slot] for slot in plan.fetches]
