"""How many threads the native kernels use."""

from __future__ import annotations

import operator

from pixgraph._src.core import native


def set_num_threads(count: int) -> None:
    """Let each native kernel use up to `count` threads. Results do not depend on the count.

    The default, which 0 restores, is the number of processors that this process may run on.
    """
    if operator.index(count) < 0:
        raise ValueError(f"The number of threads cannot be {count}. Use 0 for the default.")
    native.set_num_threads(operator.index(count))


def get_num_threads() -> int:
    """Return the most threads that a native kernel will use."""
    return native.num_threads()
