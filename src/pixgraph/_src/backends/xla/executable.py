"""Compiles a region, and moves its arrays to the device and back."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, jaxpr_as_fun

from pixgraph._src.backends.interface import TOO_LARGE, DeclinedError
from pixgraph._src.backends.xla import stopping
from pixgraph._src.backends.xla.arrays import Traced, UntraceableError, as_traced, outline, raw
from pixgraph._src.backends.xla.coverage import is_numeric
from pixgraph._src.backends.xla.tracing import Scope
from pixgraph._src.core import dtypes, limits
from pixgraph._src.core.errors import ResourceExhaustedError
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.plans import Loop, Plan, Slot, Step, all_steps, constant

_OPTIONS: dict[str, str | bool] = {
    "xla_allow_excess_precision": False,
    # It would turn x / c into x * (1 / c) and regroup sums, which moves what `floor` gives.
    "xla_disable_hlo_passes": "algsimp",
}


def compile(region: Plan) -> Kernel:
    with settings():
        return _Executable(region)


@contextlib.contextmanager
def settings() -> Iterator[None]:
    """Each holds for this thread alone, so the caller's own settings neither change nor matter."""
    with (
        jax.core.eval_context(),  # The caller may be inside a trace of its own.
        jax.enable_x64(True),
        jax.default_matmul_precision("highest"),  # A GPU would else multiply in TensorFloat-32.
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.disable_jit(False),
        jax.debug_nans(False),
        jax.debug_infs(False),
        jax.transfer_guard("allow"),
    ):
        yield


class _Executable:
    def __init__(self, region: Plan) -> None:
        self._region = region
        # Any other feed is there for the message of an Assert.
        self._sent = [(at, slot) for at, slot in enumerate(region.feeds) if is_numeric(slot)]
        self._weights: dict[Slot, tuple[Array, jax.Array]] = {}
        self._known: dict[Slot, Array] = {}
        self._has_loop = any(isinstance(step.action, Loop) for step in all_steps(region.steps))
        self._has_long_loop = False
        feeds = [outline((), np.int64), *(_outline(slot) for _, slot in self._sent)]
        traced = jax.make_jaxpr(self._trace)(*feeds)

        # Constants are arguments, or XLA would copy each into the program, and fold it slowly.
        def program(constants: list[Array], *feeds: Array) -> list[Array]:
            return list(jaxpr_as_fun(ClosedJaxpr(traced.jaxpr, constants))(*feeds))

        try:
            self._constants = jax.device_put([np.asarray(x) for x in traced.consts])
            self._run = jax.jit(program).lower(self._constants, *feeds).compile(_OPTIONS)
        except (jax.errors.JaxRuntimeError, NotImplementedError) as error:
            raise self._declined("compile", error) from error
        # Its intermediate values share one buffer, which also holds what kernels make inside.
        memory = self._run.memory_analysis()
        if memory and memory.temp_size_in_bytes > limits.current.tensor_bytes:
            raise DeclinedError(dict.fromkeys(region.steps, TOO_LARGE))

    def _trace(self, ticket: Array, *feeds: Array) -> list[Array]:
        """Return the fetches that are not known already, and then whether a check failed."""
        values = {slot: Traced(x) for (_, slot), x in zip(self._sent, feeds, strict=True)}
        scope = Scope(values, as_traced(False), ticket)
        reasons: dict[Step, str] = {}
        lost: set[Slot] = set()
        for step in self._region.steps:
            if lost.isdisjoint(step.reads()):
                try:
                    with np.errstate(all="ignore"):
                        scope.run(step)
                    continue
                except UntraceableError as error:
                    reasons[step] = str(error)
                except ResourceExhaustedError:
                    reasons[step] = TOO_LARGE
                except Exception as error:  # If the inputs are at fault, NumPy's kernel says so.
                    reasons[step] = f"it cannot be traced: {_first_line(error)}"
            # Go on with zeros, so that one pass finds all the steps to decline.
            for slot in step.outputs:
                if is_numeric(slot) and slot.shape is not None and None not in slot.shape:
                    scope.values[slot] = Traced(jnp.zeros_like(_outline(slot)))
                else:
                    lost.add(slot)
        if reasons:
            raise DeclinedError(reasons)
        fetched = {slot: scope[slot] for slot in self._region.fetches}
        self._known = {s: constant(x).value for s, x in fetched.items() if type(x) is not Traced}
        computed = [fetched[slot] for slot in self._region.fetches if slot not in self._known]
        return [*raw(computed), raw(scope.failed)]

    def __call__(self, *arrays: Array) -> Sequence[Array]:
        try:
            *computed, failed = self._stoppable_outputs(arrays)
        except jax.errors.JaxRuntimeError as error:
            raise self._declined("run", error) from error
        if failed:
            raise DeclinedError({})
        results, known = iter(computed), self._known
        return [known[slot] if slot in known else next(results) for slot in self._region.fetches]

    def _stoppable_outputs(self, arrays: Sequence[Array]) -> list[Array]:
        """Loops are spared the cost of a thread until one has turned out to be long."""
        if not self._has_long_loop:
            outputs = self._outputs(arrays, stopping.ONE_ROUND)
            if not (self._has_loop and outputs[-1]):
                return outputs
            self._has_long_loop = True
        return stopping.await_stoppably(functools.partial(self._outputs, arrays))

    def _outputs(self, arrays: Sequence[Array], ticket: np.int64) -> list[Array]:
        with settings():
            feeds = [self._placed(slot, arrays[at]) for at, slot in self._sent]
            # Without the wait, reading a result that found no memory aborts the process.
            outputs = [x.block_until_ready() for x in self._run(self._constants, ticket, *feeds)]
            return list(map(np.asarray, outputs))

    def _placed(self, slot: Slot, array: Array) -> Array:
        """A variable's array stays on the device until the variable has another."""
        if not slot.is_weight:
            return array
        held = self._weights.get(slot)
        if held is None or held[0] is not array:
            held = self._weights[slot] = array, jax.device_put(array)
        return held[1]

    def _declined(self, verb: str, error: Exception) -> DeclinedError:
        reason = f"XLA cannot {verb} it: {_first_line(error)}"
        return DeclinedError(dict.fromkeys(self._region.steps, reason))


def _outline(slot: Slot) -> Array:
    return outline(slot.shape, dtypes.to_numpy(slot.dtype))


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0] or type(error).__name__
