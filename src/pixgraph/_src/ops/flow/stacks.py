"""The stacks on which a TensorFlow 1 loop leaves values for its gradient's loop."""

from __future__ import annotations

import functools
from typing import Any

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import op
from pixgraph._src.ops.flow.scratch import REFERENCE, RESOURCE, Scratch


class Stack(Scratch):
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.items: list[Array] = []


def _define(version: str, kind: str) -> None:
    handle = f"handle: {kind}"
    define = functools.partial(op, stateful=kind == RESOURCE, self_checking=True)

    @op(
        f"Stack{version}",
        ["max_size: int32"] if version else [],
        [handle],
        ["elem_type: type", 'stack_name: string = ""'],
        stateful=True,
    )
    def _(max_size: Array = -1) -> Any:
        """Return a new, empty stack."""
        return Stack(int(max_size)).handle(kind)

    @define(
        f"StackPush{version}",
        [handle, "elem: T"],
        ["output: T"],
        ["T: type", "swap_memory: bool = false"],
        shape=lambda _, element: element.shape,
    )
    def _(handle: Any, element: Array) -> Array:
        """Put `elem` on a stack, and return it."""
        stack = Stack.behind(handle)
        if len(stack.items) == stack.limit:
            raise ValueError(f"the stack is full, with {stack.limit} elements.")
        stack.items.append(element)
        return element

    @define(f"StackPop{version}", [handle], ["elem: elem_type"], ["elem_type: type"])
    def _(handle: Any) -> Array:
        """Take the last element off a stack."""
        if not (items := Stack.behind(handle).items):
            raise ValueError("the stack is empty.")
        return items.pop()

    @define(f"StackClose{version}", [handle])
    def _(handle: Any) -> None:
        """Free the elements of a stack."""
        Stack.behind(handle).items.clear()


_define("", REFERENCE)
_define("V2", RESOURCE)
