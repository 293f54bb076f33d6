"""What outlives a run. A session, a loaded model and a traced function each have their own."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.compiler.plan import compile_plan
from pixgraph._src.compiler.prune import (
    Needs,
    bodies_of,
    definition_of,
    instance_at,
    is_seeded,
    needed_nodes,
    with_called_nodes,
)
from pixgraph._src.core import kernels, user_ops
from pixgraph._src.core.errors import ResourceExhaustedError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.origins import Body
from pixgraph._src.core.tensor import SymbolicTensor
from pixgraph._src.runtime.executor import link
from pixgraph._src.storage import access


class Environment:
    def __init__(self, *, allow_file_io: bool = False) -> None:
        self.resources: dict[str, Any] = {}  # Variables, tables and random streams, by name.
        self.files = access.FileAccess(unrestricted=allow_file_io)
        self.presets: dict[SymbolicTensor, Array] = {}  # The paths of assets.
        self._callees: dict[tuple[int, str], _Callee] = {}
        self._has_streams: dict[int, bool] = {}

    def needed_nodes(
        self,
        feeds: Sequence[SymbolicTensor],
        fetches: Sequence[SymbolicTensor],
        targets: Sequence[Operation],
    ) -> list[Operation]:
        return needed_nodes([*feeds, *self.presets], fetches, targets)

    def compile(
        self,
        feeds: Sequence[SymbolicTensor],
        fetches: Sequence[SymbolicTensor],
        targets: Sequence[Operation],
    ) -> Kernel:
        """Return a function from the values of the feeds to those of the fetches."""
        nodes = self.needed_nodes(feeds, fetches, targets)
        needs = Needs.of(nodes)
        needs.check()
        run = link(compile_plan(nodes, feeds, fetches, self._kernel_for, self.presets))
        if needs.file_ops:
            run = access.trusting_arguments(run)
        return np.errstate(all="ignore")(run)  # Infinity and NaN are results like any other.

    def _kernel_for(self, node: Operation, site: str = "") -> Kernel:
        home = (node._origin and node._origin.environment) or self
        op, attrs, instance = definition_of(node), dict(node._attrs), instance_at(site, node)
        if op.stateful and user_ops.is_built_in(op.name):
            attrs |= {"resources": home.resources, "instance": instance}
        if op.touches_files and node._origin:
            attrs["files"] = home.files
        for name in op.interface.function_attrs:
            callees = [home._callee(body, instance) for body in bodies_of(node, name)]
            attrs[name] = callees if isinstance(attrs[name], tuple) else callees[0]
        return kernels.bind(op, attrs)

    def _callee(self, body: Body, site: str) -> _Callee:
        """Callers share one plan, unless it has random streams."""
        if id(body) not in self._has_streams:
            nodes = with_called_nodes(needed_nodes(*body))
            self._has_streams[id(body)] = any(map(is_seeded, nodes))
        site = site if self._has_streams[id(body)] else ""
        callee = _Callee(body, functools.partial(self._kernel_for, site=site))
        return self._callees.setdefault((id(body), site), callee)


class _Callee:
    """A function attr, as a kernel gets it. It is planned when it is first called."""

    def __init__(self, body: Body, kernel_for: Callable[[Operation], Kernel]) -> None:
        self._body = body
        self._kernel_for = kernel_for

    @functools.cached_property
    def _run(self) -> Kernel:
        inputs, outputs, _ = self._body
        nodes = needed_nodes(*self._body)
        return link(compile_plan(nodes, inputs, outputs, self._kernel_for, {}))

    def __call__(self, *arguments: Array) -> Sequence[Array]:
        if len(arguments) != len(self._body.inputs):
            expected = len(self._body.inputs)
            raise ValueError(f"its function takes {expected} inputs, got {len(arguments)}.")
        try:
            return self._run(*arguments)
        except RecursionError:
            message = "its calls nest too deeply. If they do end, use sys.setrecursionlimit."
            raise ResourceExhaustedError(None, None, message) from None
