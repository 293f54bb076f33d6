"""Wrappers for users' ops, made as they are asked for by the generator that makes all others."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any

from pixgraph._src.core import user_ops
from pixgraph._src.core.registry import Op
from pixgraph._src.opgen import definitions, modules
from pixgraph._src.opgen.wrappers import Wrapper


@functools.lru_cache(1024)
def wrappers_of(op: Op) -> dict[str, Callable[..., Any]]:
    """Return the op's wrappers by name. The last takes its arguments by position."""
    wrapper = Wrapper(definitions.of_op(op))
    source = modules.write_module([wrapper], support="pixgraph._src.opgen.support")
    module = types.ModuleType("pixgraph.raw_ops")
    exec(compile(source, f"<wrappers of {op.name!r}>", "exec"), vars(module))
    return {name: vars(module)[name] for name in wrapper.names}


def find_wrapper(name: str) -> Callable[..., Any] | None:
    """Return the wrapper of this name, among the ops that have a kernel of the user's."""
    for op in filter(None, map(user_ops.find_for_call, user_ops.KERNELS)):
        if name in wrappers_of(op):
            return wrappers_of(op)[name]
    return None
