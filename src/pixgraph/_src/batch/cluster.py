"""Processes inputs on the workers of a dask.distributed scheduler, which share our file system."""

from __future__ import annotations

import collections
import contextlib
import functools
import logging
import pickle
import secrets
import warnings
from collections.abc import Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

try:
    import dask
    import distributed
except ImportError as error:
    raise ImportError("--cluster needs Dask. Run: pip install 'pixgraph[cluster]'") from error

from pixgraph._src.batch.feeding import Outputs
from pixgraph._src.batch.journal import PERMIT, Line
from pixgraph._src.batch.manifest import Input
from pixgraph._src.batch.processing import Processor, Stream, line_for
from pixgraph._src.batch.recipe import Recipe
from pixgraph._src.batch.threads import chunked, threads_per_kernel
from pixgraph._src.core import deadlines, native
from pixgraph._src.core.concurrency import cached_property, new_lock
from pixgraph._src.storage.images import ignore_pillows_warnings

_USUAL_TASK = 16  # Files. Fewer would busy the scheduler, and more be lost with a worker.
_TASKS_PER_THREAD = 3
_DEATHS_TO_CONVICT = 2  # One may be chance, such as a machine being taken away.
_SHARING = "Workers must see the same files, at the same paths."
_PATIENCE = 10  # Seconds without a worker, before the user is told.


@contextlib.contextmanager
def connected(address: str, workers: int | None) -> Iterator[Any]:
    """Yield a client of the scheduler at `address`, or of a new one on loopback."""
    with contextlib.ExitStack() as stack:
        target: Any = address
        if address == "local":
            # Dask would try a deadly task three more times, and then still blame its neighbours.
            stack.enter_context(dask.config.set({"distributed.scheduler.allowed-failures": 0}))
            target = stack.enter_context(_local_cluster(workers or native.num_threads()))
        connect: Any = distributed.Client
        try:
            if address != "local":  # A client that fails on its address lingers for a minute.
                distributed.comm.addressing.resolve_address(address)
            client = connect(target, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ConnectionError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
        with client:
            yield client


def _local_cluster(workers: int) -> Any:
    start: Any = distributed.LocalCluster
    return start(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        # Its HTTP server cannot be turned off, and would else take port 8787.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        memory_limit=0,  # There are no results to spill, so a paused worker would never go on.
        preload=["import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"],  # We stop them.
        silence_logs=logging.CRITICAL,
    )


class Station(distributed.WorkerPlugin):
    """A job's place on each worker, those that join later included. It loads the model once."""

    def __init__(self, recipe: Recipe, out: Path, identity: dict[str, Any]) -> None:
        self.name = f"pixgraph-{secrets.token_hex(8)}"
        # Still pickled, so that a failure to load is reported by a task, and not only logged.
        self._recipe = pickle.dumps(recipe)
        self._out, self._here, self._identity = out, Path.cwd(), identity
        # Dask cannot stop a running task, which would write over the files of the next job.
        self.permit = out.absolute() / f"{PERMIT}{self.name}"

    def setup(self, worker: Any) -> None:
        self._lock = new_lock()
        self._whole_job = deadlines.Deadline()
        self._undo = contextlib.ExitStack()
        self._undo.callback(self._whole_job.cancel)
        self._undo.enter_context(threads_per_kernel(1))  # Dask counts a task as one core.
        ignore_pillows_warnings()
        for other in worker.plugins.values():  # Free the models of jobs that were killed.
            if isinstance(other, Station) and not other.permit.exists():
                vars(other).pop("_processor", None)

    def teardown(self, worker: Any) -> None:
        self._undo.close()

    def process(self, chunk: Sequence[Input]) -> list[Line]:
        self._require_permit()
        with deadlines.under(self._whole_job), contextlib.ExitStack() as stack:
            with self._lock:
                processor = self._processor
            if processor.depends_on_order:
                stack.enter_context(self._lock)
            return processor.write(chunk, self._permitted(processor.compute(processor.read(chunk))))

    def _permitted(self, computed: Stream[Outputs]) -> Stream[Outputs]:
        for outputs in computed:
            self._require_permit()
            yield outputs

    def _require_permit(self) -> None:
        if not self.permit.exists():
            raise FileNotFoundError(f"A worker cannot find this job in {self._out}. {_SHARING}")

    @cached_property
    def _processor(self) -> Processor:
        processor = Processor(pickle.loads(self._recipe), self._out, self._here)
        if processor.start() != self._identity:
            raise ValueError(f"A worker has another model or plugin at the same path. {_SHARING}")
        return processor


def _process(station: str, chunk: Sequence[Input]) -> list[Line]:
    plugin: Any = distributed.get_worker().plugins[station]
    return list(plugin.process(chunk))


def on_cluster(
    client: Any, station: Station, inputs: Iterable[Input], count: int, least_task: int
) -> Generator[Line]:
    """Yield the lines of `count` inputs, in order."""
    tasks = _Tasks(client, station.name)
    station.permit.touch()
    try:
        try:
            client.register_plugin(station)
        except ImportError as error:
            raise ImportError(f"The scheduler and its workers need pixgraph too: {error}") from None
        size = max(least_task, min(_USUAL_TASK, count // tasks.most_in_flight()))
        for chunk in chunked(inputs, size):
            tasks.add(chunk)
            while len(tasks) >= tasks.most_in_flight():
                yield from tasks.pop()
        while tasks:
            yield from tasks.pop()
    except distributed.CancelledError:
        raise ConnectionError("The scheduler is gone. Pass --resume to go on later.") from None
    finally:
        station.permit.unlink(missing_ok=True)
        with contextlib.suppress(Exception):  # If the scheduler is gone, so is all this.
            tasks.cancel()
            client.unregister_worker_plugin(station.name)


class _Task:
    def __init__(self, client: Any, station: str, chunk: Sequence[Input]) -> None:
        self.chunk = chunk
        self.future = client.submit(functools.partial(_process, station, chunk), pure=False)

    @cached_property
    def outcome(self) -> list[Line] | int:
        """The lines or, if Dask gave up, how many workers died while they held the task."""
        try:
            lines: list[Line] = self.future.result()
        except distributed.KilledWorker as error:
            return int(error.allowed_failures) + 1
        self.future.release()
        return lines


class _Tasks:
    """Those in flight, oldest first. Dask runs a lost worker's tasks again, up to a point."""

    def __init__(self, client: Any, station: str) -> None:
        self._client = client
        self._start = functools.partial(_Task, client, station)
        self._queue: collections.deque[_Task] = collections.deque()

    def __len__(self) -> int:
        return len(self._queue)

    def most_in_flight(self) -> int:
        threads = int(self._client.scheduler_info(n_workers=0)["total_threads"])
        return _TASKS_PER_THREAD * max(threads, 1)

    def add(self, chunk: Sequence[Input]) -> None:
        self._queue.append(self._start(chunk))

    def cancel(self) -> None:
        self._client.cancel([task.future for task in self._queue])

    def pop(self) -> list[Line]:
        outcome = self._finished(self._queue[0])
        chunk = self._queue.popleft().chunk
        if isinstance(outcome, list):
            return outcome
        # Dask blames all that a worker held. With nothing else running, a death has one cause.
        for task in self._queue:
            self._finished(task)
        return [self._alone(item) for item in chunk]

    def _alone(self, item: Input) -> Line:
        deaths = 0
        while isinstance(outcome := self._finished(self._start([item])), int):
            if (deaths := deaths + outcome) >= _DEATHS_TO_CONVICT:
                return line_for(item, "it killed each worker that ran it. Is memory short?")
        return outcome[0]

    def _finished(self, task: _Task) -> list[Line] | int:
        while not task.future.done():
            with contextlib.suppress(TimeoutError):
                task.future.exception(timeout=_PATIENCE)
            if not (task.future.done() or self._client.nthreads()):
                warnings.warn("The cluster has no workers. Waiting for one.", stacklevel=1)
        return task.outcome
