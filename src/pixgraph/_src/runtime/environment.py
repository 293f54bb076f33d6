"""What outlives a run. A session, a loaded model and a traced function each have their own."""

from __future__ import annotations

import contextvars
import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.compiler.call_graph import CallGraph
from pixgraph._src.compiler.plan import make_plan
from pixgraph._src.compiler.prune import (
    Needs,
    bodies_of,
    definition_of,
    instance_at,
    needed_nodes,
)
from pixgraph._src.core import deadlines, dtypes, handles, limits, stacks, user_ops
from pixgraph._src.core.concurrency import cached_property
from pixgraph._src.core.errors import ResourceExhaustedError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.interface import Attrs
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.origins import Body
from pixgraph._src.core.pickling import Shared
from pixgraph._src.core.plans import Plan
from pixgraph._src.core.tensor import EagerTensor, SymbolicTensor
from pixgraph._src.ops.random import Progress
from pixgraph._src.ops.state.variables import VariableV2
from pixgraph._src.runtime.backends import backend_named, compile_plan
from pixgraph._src.runtime.carried_files import CarriedFiles
from pixgraph._src.runtime.executor import link
from pixgraph._src.storage import access

_MOST_CALLS = 1 << 40  # They would take months.
_depth = contextvars.ContextVar("depth", default=0)  # Of the calls that are running.


class Environment(Shared):
    def __init__(self, *, allow_file_io: bool = False, backend: str | None = None) -> None:
        self.backend = backend_named(backend)
        self.resources: dict[str, Any] = {}  # Variables, tables and random streams, by name.
        self.files = CarriedFiles(unrestricted=allow_file_io)
        self.presets: dict[SymbolicTensor, Array] = {}  # The paths of assets.
        self._callees: dict[tuple[int, str, Environment], _Callee] = {}
        self._calls = CallGraph()

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, int]]:
        """Streams go as bare positions, since each process counts its own calls of `set_seed`."""
        resources, positions = {}, {}
        for key, held in self.resources.copy().items():
            match held:
                case restarts, position:
                    positions[key] = position if restarts == Progress.restarts else 0
                case itertools.count():  # Of a Print node's lines. Python 3.14 cannot pickle it.
                    pass
                case _:
                    resources[key] = held
        own = vars(self) | {"resources": resources, "_callees": {}, "_calls": None}
        return own, positions

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, int]]) -> None:
        own, positions = state
        vars(self).update(own, _calls=CallGraph())
        self.resources |= {key: (Progress.restarts, x) for key, x in positions.items()}

    def needed_nodes(
        self,
        feeds: Sequence[SymbolicTensor],
        fetches: Sequence[SymbolicTensor],
        targets: Sequence[Operation],
    ) -> list[Operation]:
        return needed_nodes([*feeds, *self.presets], fetches, targets)

    def plan(
        self,
        feeds: Sequence[SymbolicTensor],
        fetches: Sequence[SymbolicTensor],
        targets: Sequence[Operation],
    ) -> tuple[Plan, Needs]:
        nodes = self.needed_nodes(feeds, fetches, targets)
        needs = Needs.of(nodes)
        needs.check()
        attrs_for = functools.partial(self._attrs_for, site="", home=self)
        native = self.backend != "reference"
        return make_plan(nodes, feeds, fetches, self.presets, attrs_for, native, link), needs

    def compile(
        self,
        feeds: Sequence[SymbolicTensor],
        fetches: Sequence[SymbolicTensor],
        targets: Sequence[Operation],
    ) -> Kernel:
        """Return a function from the values of the feeds to those of the fetches."""
        plan, needs = self.plan(feeds, fetches, targets)
        run = compile_plan(plan, self.backend)
        if needs.file_ops:
            run = access.trusting_arguments(run)
        return np.errstate(all="ignore")(run)  # Infinity and NaN are results like any other.

    def handle_of(self, variable: Operation) -> EagerTensor:
        """Return a resource for the storage that a variable's node, of either kind, has here."""
        home = (variable._origin and variable._origin.environment) or self
        names = {name: variable._attrs[name] for name in ("container", "shared_name")}
        cell = VariableV2.kernel(**names, instance=variable._instance, resources=home.resources)
        return EagerTensor(handles.box(cell, dtypes.resource))

    def _attrs_for(self, node: Operation, site: str, home: Environment) -> Attrs:
        """`home` has the state, unless the node was copied out of a model, which has it."""
        home = (node._origin and node._origin.environment) or home
        op, attrs, instance = definition_of(node), dict(node._attrs), instance_at(site, node)
        if op.stateful and user_ops.is_built_in(op.name):
            attrs |= {"resources": home.resources, "instance": instance}
        if op.touches_files and node._origin:
            attrs["files"] = home.files
        for name in op.interface.function_attrs:
            callees = [self._callee(body, instance, home) for body in bodies_of(node, name)]
            attrs[name] = callees if isinstance(attrs[name], tuple) else callees[0]
        return attrs

    def _callee(self, body: Body, site: str, home: Environment) -> _Callee:
        """Callers share one plan, unless it has random streams and could be copied into each."""
        reach = self._calls.reach(body)
        may_inline = not (reach.recurs or self._calls.is_bloated(body))
        site = site if reach.has_streams and may_inline else ""
        attrs_for = functools.partial(self._attrs_for, site=site, home=home)
        callee = _Callee(body, attrs_for, self.backend, may_inline, reach.calls)
        return self._callees.setdefault((id(body), site, home), callee)


class _Callee:
    """A function attr, as a kernel gets it. It is compiled when it is first called."""

    def __init__(
        self,
        body: Body,
        attrs_for: Callable[[Operation], Attrs],
        backend: str,
        may_inline: bool,
        calls: int,
    ) -> None:
        self.may_inline = may_inline
        self._calls = calls
        self._body = body
        self._attrs_for = attrs_for
        self._backend = backend

    @cached_property
    def plan(self) -> Plan:
        inputs, outputs, _ = self._body
        nodes = needed_nodes(*self._body)
        native = self._backend != "reference"
        return make_plan(nodes, inputs, outputs, {}, self._attrs_for, native, link)

    @cached_property
    def _run(self) -> Kernel:
        if self._calls > _MOST_CALLS:
            power = self._calls.bit_length() - 1
            message = f"its function would make 2**{power} calls or more, and so never end."
            raise ResourceExhaustedError(None, None, message)
        return compile_plan(self.plan, self._backend)

    def __call__(self, *arguments: Array) -> Sequence[Array]:
        if len(arguments) != len(self._body.inputs):
            expected = len(self._body.inputs)
            raise ValueError(f"its function takes {expected} inputs, got {len(arguments)}.")
        deadlines.check()
        if (depth := _depth.get() + 1) > limits.current.call_depth:
            raise limits.exceeded("call_depth", f"its calls nest {depth:,} deep")
        token = _depth.set(depth)
        try:
            return stacks.descend(self._run, *arguments)
        finally:
            _depth.reset(token)
