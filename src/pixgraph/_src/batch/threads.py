"""Processes inputs on this machine. Decoding, the model and encoding all release the GIL."""

from __future__ import annotations

import collections
import contextlib
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pixgraph._src.batch.journal import Line
from pixgraph._src.batch.manifest import Input
from pixgraph._src.batch.processing import Processor
from pixgraph._src.core import deadlines, native
from pixgraph._src.core.concurrency import new_lock

T = TypeVar("T")
R = TypeVar("R")

_lock = new_lock()
_thread_counts: list[int] = []  # The caller's own, then one for each job that is running.


def chunked(items: Iterable[T], size: int) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


@contextlib.contextmanager
def threads_per_kernel(count: int) -> Iterator[None]:
    """The setting is the process's, and its jobs may end in any order."""
    with _lock:
        _thread_counts[:] = [*(_thread_counts or [native.num_threads()]), count]
        native.set_num_threads(count)
    try:
        yield
    finally:
        with _lock:
            del _thread_counts[_thread_counts.index(count, 1)]
            native.set_num_threads(_thread_counts[-1])
            if len(_thread_counts) == 1:
                _thread_counts.clear()


def on_threads(
    processor: Processor, inputs: Iterable[Input], count: int, workers: int | None
) -> Generator[Line]:
    """Yield the lines of `count` inputs, in order."""
    cores, size = native.num_threads(), processor.chunk_size
    workers = max(1, min(workers or cores, -(-count // size)))
    chunks = chunked(inputs, size)
    with contextlib.ExitStack() as stack:
        if workers > 1 and not processor.depends_on_order:
            # Whole images share out better than their rows, and two pools would fight for cores.
            stack.enter_context(threads_per_kernel(max(1, cores // workers)))
        whole_job = deadlines.Deadline(outer=deadlines.current.get())
        pool = ThreadPoolExecutor(workers, "pixgraph", deadlines.current.set, (whole_job,))
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(whole_job.cancel)  # After Ctrl-C, the shutdown would wait for the model.
        if processor.depends_on_order:
            read = _ahead(pool, lambda own: (own, list(processor.read(own))), chunks, workers)
            computed = ((own, list(processor.compute(feeds))) for own, feeds in read)
            written = _ahead(pool, lambda pair: processor.write(*pair), computed, workers)
        else:
            # What waits is only paths and lines, so one slow photo need not idle the others.
            written = _ahead(pool, processor, chunks, 8 * workers)
        for lines in written:
            yield from lines


def _ahead(
    pool: ThreadPoolExecutor, function: Callable[[T], R], items: Iterable[T], most: int
) -> Iterator[R]:
    """As `pool.map`, which would take all the items at once."""
    started: collections.deque[Future[R]] = collections.deque()
    for item in items:
        started.append(pool.submit(function, item))
        if len(started) > most:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()
