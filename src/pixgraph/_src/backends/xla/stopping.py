"""Lets Ctrl-C and a deadline stop a compiled loop, which nothing can interrupt from outside.

The loop turns in rounds, and asks the host between them whether its caller still waits.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from concurrent import futures
from typing import Any, TypeVar

import numpy as np
from jax import lax
from jax.experimental import io_callback

from pixgraph._src.backends.xla.arrays import outline
from pixgraph._src.core import deadlines
from pixgraph._src.core.kernels import Array

_T = TypeVar("_T")

ROUND = 1 << 26  # Elements that are computed between two questions: some hundredths of a second.
_CHECK_INTERVAL = 0.02  # Seconds.
ONE_ROUND = np.int64(0)  # With this ticket, a loop that needs a second round gives up unasked.
_tickets = itertools.count(1)
_awaited: set[int] = set()


def await_stoppably(run: Callable[[np.int64], _T]) -> _T:
    """Call `run` with a ticket for its loops, on a thread, so that this one hears signals."""
    ticket = next(_tickets)
    with futures.ThreadPoolExecutor(1) as pool:
        try:
            _awaited.add(ticket)
            future = pool.submit(run, np.int64(ticket))
            while not futures.wait([future], _CHECK_INTERVAL).done:
                deadlines.check()
            return future.result()
        finally:
            _awaited.discard(ticket)


def loop_in_rounds(
    ticket: Array, goes_on: Callable[[_T], Array], turn: Callable[[_T], tuple[_T, int]], start: _T
) -> tuple[_T, Array]:
    """Do as `lax.while_loop`, and also return whether the loop was abandoned.

    `turn` also returns about how many elements it computes.
    """

    def counted_turn(carried: tuple[_T, Array]) -> tuple[_T, Array]:
        state, work = turn(carried[0])
        return state, carried[1] + min(work, ROUND)

    def ask() -> Any:
        return io_callback(lambda x: np.bool_(int(x) not in _awaited), outline((), bool), ticket)

    def one_round(carried: tuple[_T, Array, Array]) -> tuple[_T, Array, Array]:
        state, work = lax.while_loop(
            lambda x: goes_on(x[0]) & (x[1] < ROUND), counted_turn, (carried[0], np.int32(0))
        )
        has_more = work >= ROUND
        return state, has_more, lax.cond(has_more & (ticket != ONE_ROUND), ask, lambda: has_more)

    end, _, abandoned = lax.while_loop(lambda x: x[1] & ~x[2], one_round, (start, True, False))
    return end, abandoned
