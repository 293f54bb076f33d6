"""Runs a plan on the arrays of a caller's own JAX trace, as part of the caller's program."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import ClosedJaxpr, Primitive, jaxpr_as_fun
from jax.interpreters import batching, mlir

from pixgraph._src.backends.xla.arrays import (
    Traced,
    UntraceableError,
    as_traced,
    exactly,
    outline,
    raw,
)
from pixgraph._src.backends.xla.coverage import is_numeric, objection
from pixgraph._src.backends.xla.executable import settings
from pixgraph._src.backends.xla.tracing import Scope
from pixgraph._src.core import dtypes
from pixgraph._src.core.effects import ONLY_LOOK
from pixgraph._src.core.errors import (
    KERNEL_FAILURES,
    InvalidArgumentError,
    UnimplementedError,
    blame,
)
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.plans import Plan, Step, all_steps

# Stateful by their OpDefs, and yet the same on each call.
_HARMLESS = ONLY_LOOK.union(
    ("Assert", "BipartiteMatch", "CheckNumerics", "HashTableV2", "VarHandleOp", "VariableV2")
)


def check_traceable(plan: Plan) -> None:
    """Refuse what JAX would run once, as it traces, and then repeat the result of."""
    for step in all_steps(plan.steps):
        if step.op and step.op.stateful and step.type not in _HARMLESS:
            is_random = "seed" in step.attrs
            raise _refusal(
                step,
                "it draws new numbers on each call. Draw them with jax.random and pass them in"
                if is_random
                else "it has an effect or a state",
            )
    for slot in plan.fetches:
        if not is_numeric(slot):
            raise TypeError(f"JAX has no {slot.dtype.name} arrays, so it cannot trace this call.")


def embed(plan: Plan, arrays: Sequence[Any]) -> list[Array]:
    """Return the fetches, in 32 bits unless the caller has JAX use 64."""
    types = [jax.dtypes.canonicalize_dtype(dtypes.to_numpy(slot.dtype)) for slot in plan.fetches]
    checked: list[Step] = []

    def run(*feeds: Array) -> list[Array]:
        passed, failures = as_traced(False), []
        scope = Scope(dict(zip(plan.feeds, map(Traced, feeds), strict=True)), passed)
        for step in plan.steps:
            _run(scope, step)
            if scope.failed is not passed:
                checked.append(step)
                failures.append(raw(scope.failed))
                scope.failed = passed
        pairs = zip(plan.fetches, types, strict=True)
        return [*(as_traced(scope[slot]).value.astype(dtype) for slot, dtype in pairs), *failures]

    with np.errstate(all="ignore"), exactly():
        results = _bind(run, arrays)
    for step, failed in zip(checked, results[len(types) :], strict=True):
        jax.debug.callback(functools.partial(_report, step), failed)
    return results[: len(types)]


# The kernels need 64 bits inside, whatever the caller has chosen. JAX looks at that setting again
# whenever it batches or lowers a program, so ours is one primitive, whose rules all set it.
_primitive: Any = Primitive("pixgraph")
_primitive.multiple_results = True


def _bind(function: Callable[..., Sequence[Array]], arrays: Sequence[Array]) -> list[Array]:
    with settings():
        program = jax.make_jaxpr(function)(*(outline(x.shape, x.dtype) for x in arrays))
    return list(_primitive.bind(*arrays, program=program))


def _execute(*arrays: Array, program: ClosedJaxpr) -> Any:
    with settings():
        return jaxpr_as_fun(program)(*arrays)


def _lower(context: Any, *operands: Any, program: ClosedJaxpr) -> Any:
    with settings():
        return mlir.lower_fun(jaxpr_as_fun(program), multiple_results=True)(context, *operands)


def _batch(arrays: Sequence[Array], axes: Sequence[int | None], *, program: ClosedJaxpr) -> Any:
    results = _bind(jax.vmap(jaxpr_as_fun(program), tuple(axes)), arrays)
    return results, [0] * len(results)


_primitive.def_impl(_execute)
_primitive.def_abstract_eval(lambda *_, program: program.out_avals)
mlir.register_lowering(_primitive, _lower)
batching.primitive_batchers[_primitive] = _batch


def _run(scope: Scope, step: Step) -> None:
    is_traced = any(type(scope[slot]) is Traced for slot in step.reads())
    if step.guards or (step.op and step.op.routes):
        raise _refusal(step, "it is in one of TensorFlow 1's conditions")
    if is_traced and (why := objection(step)):
        raise _refusal(step, f"{why}. jax.pure_callback can call it")
    try:
        scope.run(step)
    except UntraceableError as error:
        raise _refusal(step, str(error)) from None
    except KERNEL_FAILURES as failure:
        raise blame(failure, step.node.type) from None


def _refusal(step: Step, why: str) -> UnimplementedError:
    return UnimplementedError(None, None, f"JAX cannot trace {step.node.type}: {why}.")


def _report(step: Step, failed: Array) -> None:
    if failed:
        message = (
            f"{step.node.type} got a value that it refuses. Outside JAX's trace it says which."
        )
        raise InvalidArgumentError(None, None, message)
