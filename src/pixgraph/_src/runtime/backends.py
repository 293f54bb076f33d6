"""What each value of `backend=` does with a plan."""

from __future__ import annotations

import functools
import importlib
import os
from dataclasses import replace
from typing import Any

from pixgraph._src.backends.interface import Backend
from pixgraph._src.compiler.loops import SWITCHES
from pixgraph._src.compiler.partition import partition
from pixgraph._src.compiler.simplify import simplify
from pixgraph._src.core import dtypes, native
from pixgraph._src.core.kernels import Kernel
from pixgraph._src.core.plans import SHAPE_READERS, Choice, Plan, Slot, Step, all_steps, transformed
from pixgraph._src.runtime.executor import link
from pixgraph._src.runtime.regions import Region
from pixgraph._src.runtime.variants import Variants

BACKENDS = ("auto", "reference", "xla")
_MOST_OFFERS = 8  # Each round leaves out more steps, but may leave out only one.


def backend_named(name: str | None, jit_compile: bool | None = None) -> str:
    """Check a caller's choice, whose default is the environment's."""
    if jit_compile is not None and name is not None and bool(jit_compile) != (name == "xla"):
        raise ValueError(f"jit_compile={jit_compile} contradicts backend={name!r}.")
    source = "PIXGRAPH_BACKEND" if name is None else "backend"
    if name is None:
        name = os.environ.get(source, "").strip().lower() or "auto"
        if jit_compile:
            name = "xla"
        elif jit_compile is not None and name == "xla":
            name = "auto"
    if name not in BACKENDS:
        raise ValueError(f"{source} must be one of {', '.join(BACKENDS)}; got {name!r}.")
    if name == "xla":
        _module(name)  # Says at once if JAX is missing.
    return name


def compile_plan(plan: Plan, backend: str) -> Kernel:
    if backend == "reference":
        return link(transformed(plan, _for_reference))
    plan, compiler = simplify(plan), _module("xla" if backend == "xla" else "onnx")
    # A fed flag such as `is_training` puts a condition around each layer, unless it is folded.
    if not (flags := _fed_flags(plan)):
        return _with_regions(plan, compiler)
    return Variants(
        plan.feeds,
        lambda known: _with_regions(simplify(plan, known), compiler),
        by_value=flags,
        general=functools.cache(lambda: _with_regions(plan, compiler)),
    )


def _fed_flags(plan: Plan) -> list[int]:
    """Return the positions of the booleans and integers that, with constants, decide a branch."""
    sources = {
        slot: {at}
        for at, slot in enumerate(plan.feeds)
        if slot.dtype.is_bool or slot.dtype in (dtypes.int32, dtypes.int64)
    }
    flags: set[int] = set()
    for step in all_steps(plan.steps) if sources else ():
        if step.type in SWITCHES or isinstance(step.action, Choice):
            flags.update(sources.get(step.inputs[-1], ()))
        elif step.op and step.is_pure:
            varying = [slot for slot in step.inputs if slot.value is None]
            if all(slot in sources for slot in varying):
                own = {at for slot in varying for at in sources[slot]}
                sources.update(dict.fromkeys(step.outputs, own))
    return sorted(flags)


def _for_reference(steps: list[Step], _: set[Slot]) -> list[Step]:
    return [replace(x, left_out="the backend is reference") if x.op else x for x in steps]


def _module(name: str) -> Backend:
    module: Any = importlib.import_module(f"pixgraph._src.backends.{name}")
    return module  # type: ignore[no-any-return]


def _with_regions(plan: Plan, compiler: Backend, offers: int = _MOST_OFFERS) -> Kernel:
    if offers:
        again = functools.partial(_with_regions, compiler=compiler, offers=offers - 1)
        plan = partition(plan, compiler, lambda region: Region(region, compiler, again))
    general = functools.cache(lambda: _fused(plan))
    has_shapes = offers < _MOST_OFFERS  # A region is offered again only once they are known.
    if has_shapes or not any(x.type in SHAPE_READERS for x in all_steps(plan.steps)):
        return general()
    # This comes after the regions are cut, so that photos of all sizes share one compiled network.
    return Variants(
        plan.feeds,
        lambda known: _fused(simplify(plan, known)),
        by_shape=range(len(plan.feeds)),
        general=general,
    )


def _fused(plan: Plan) -> Kernel:
    if not native.IS_BUILT:
        return link(transformed(plan, _unfused))
    from pixgraph._src.backends import fused  # Whose tables name what is native.

    return link(transformed(plan, fused.claim))


def _unfused(steps: list[Step], _: set[Slot]) -> list[Step]:
    reason = "the native kernels are not installed"
    return [replace(x, left_out=x.left_out or reason) if x.op else x for x in steps]
