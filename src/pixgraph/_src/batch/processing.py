"""From inputs to their lines, in three stages: read, compute and write.

Each stage yields as it goes. An error takes the place of an input's value, and is passed along.
"""

from __future__ import annotations

import errno
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pixgraph._src.batch.batching import BatchFunction
from pixgraph._src.batch.choosing import choose_call
from pixgraph._src.batch.classes import Ranking
from pixgraph._src.batch.failures import EXPECTED_ERRORS, explain
from pixgraph._src.batch.feeding import ImageFunction, Outputs
from pixgraph._src.batch.journal import Line
from pixgraph._src.batch.manifest import Input
from pixgraph._src.batch.recipe import Recipe
from pixgraph._src.batch.results import ResultFolder
from pixgraph._src.compiler.prune import definition_of, is_seeded, with_called_nodes
from pixgraph._src.core import deadlines, user_ops
from pixgraph._src.core.errors import DeadlineExceededError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import Array

T = TypeVar("T")
Feed: TypeAlias = tuple[Array, bool]  # The array, and whether its first axis is a batch.
Stream: TypeAlias = Iterable[tuple[Input, T | str]]  # A string says why the input failed.

_BATCHES_IN_A_CHUNK = 4  # More would fill the batches of rare sizes, and hold more photos.
_MOST_OVERRUNS_IN_TRIALS = 3
_LEAVES_A_TRACE = re.compile(
    r"(Resource)?(Strided|Sparse)?(Slice)?(Assign|Apply|Scatter|CountUpTo)|Rng|Stateful(?!Part)"
    r"|LookupTable(Insert|Remove)|WriteFile"
)


class Processor:
    """Making one checks the recipe against the model. Threads may share it once it has started."""

    def __init__(self, recipe: Recipe, out: Path, here: Path = Path()) -> None:
        """Relative paths start at `here`."""
        self._recipe, self._here = recipe, here
        self._model = recipe.open()
        self._call = call = choose_call(self._model, recipe.request)
        self._function = (
            BatchFunction(call, recipe.preparation, recipe.batch)
            if recipe.batch > 1
            else ImageFunction(call, recipe.preparation)
        )
        self._ranking = Ranking(recipe.labels, recipe.ranked) if recipe.ranked else None
        self.results = ResultFolder(here / out, self._function.output_keys)
        self.chunk_size = recipe.batch * _BATCHES_IN_A_CHUNK if recipe.batch > 1 else 1
        self.depends_on_order = any(
            map(_leaves_a_trace, with_called_nodes(call.signature._subgraph.nodes))
        )

    def start(self) -> dict[str, Any]:
        """Read the variables, which takes longest, and return the recipe's identity."""
        if self._model is not self._recipe.model:
            with deadlines.timeout(self._recipe.timeout):
                self._model._start(self._call.signature)
        return self._recipe.identity(self._model, self._call)

    def portable_recipe(self) -> Recipe:
        return self._recipe.from_anywhere(self._call)

    def try_out(self, samples: Iterable[Input]) -> None:
        """Raise if batches or labels do not fit, going by the first input that the model takes."""
        function = self._function
        ranking = None if self.depends_on_order else self._ranking
        if not (ranking or isinstance(function, BatchFunction)):
            return
        overruns = 0
        for item, feed in self.read(samples):
            if isinstance(feed, str):
                continue
            with deadlines.under(deadline := self._deadline(item)):
                if not isinstance(function, BatchFunction) or function.check(*feed):
                    if not ranking:
                        return
                    if not isinstance(outputs := _attempt(function, *feed), str):
                        ranking(outputs)
                        return
            deadlines.check()
            if (overruns := overruns + deadline.has_passed()) == _MOST_OVERRUNS_IN_TRIALS:
                message = (
                    f"The model timed out after {deadline.seconds:g} s on {item.path}, and on "
                    f"{overruns - 1} inputs before it."
                )
                raise DeadlineExceededError(None, None, message)

    def __call__(self, chunk: Sequence[Input]) -> list[Line]:
        return self.write(chunk, self.compute(self.read(chunk)))

    def read(self, chunk: Iterable[Input]) -> Iterator[tuple[Input, Feed | str]]:
        for item in chunk:
            try:
                yield item, self._function.read(self._here / item.path)
            except EXPECTED_ERRORS as error:
                if isinstance(error, OSError) and error.filename:
                    error.filename = item.path
                yield item, explain(error)

    def compute(self, feeds: Stream[Feed]) -> Iterator[tuple[Input, Outputs | str]]:
        """Images wait for others of their size, so they may leave in another order."""
        waiting: dict[object, dict[Input, Feed]] = {}
        for item, feed in feeds:
            if isinstance(feed, str):
                yield item, feed
                continue
            shape, is_batch = feed[0].shape, feed[1]
            waiting.setdefault(shape, {})[item] = feed
            if len(waiting[shape]) == self._recipe.batch or not is_batch:
                yield from self._together(waiting.pop(shape))
        for group in waiting.values():
            yield from self._together(group)

    def write(self, chunk: Sequence[Input], computed: Stream[Outputs]) -> list[Line]:
        """Store the outputs, and return the lines in the order of `chunk`."""
        outcomes = {
            item: x if isinstance(x, str) else _attempt(self._stored, item.name, x)
            for item, x in computed
        }
        return [line_for(item, outcomes[item]) for item in chunk]

    def _together(self, group: dict[Input, Feed]) -> Stream[Outputs]:
        if len(group) > 1 and isinstance(self._function, BatchFunction):
            results = self._in_time(group, self._function.each, [x for x, _ in group.values()])
            if not isinstance(results, str):
                return zip(group, results, strict=True)
        # After a batch fails, this finds out which of its images is at fault.
        return [
            (item, self._in_time([item], self._function, *feed)) for item, feed in group.items()
        ]

    def _deadline(self, *items: Input) -> deadlines.Deadline:
        subject = ", ".join(item.path for item in items)
        return deadlines.Deadline(self._recipe.timeout, deadlines.current.get(), subject)

    def _in_time(
        self, items: Iterable[Input], function: Callable[..., T], *arguments: Any
    ) -> T | str:
        with deadlines.under(self._deadline(*items)):
            outcome = _attempt(function, *arguments)
        deadlines.check()  # If it is the whole job that has to stop, the input is not at fault.
        return outcome

    def _stored(self, name: str, outputs: Outputs) -> Line:
        top = {"top": self._ranking(outputs)} if self._ranking else {}
        return {"outputs": {k: self.results.store(k, name, x) for k, x in outputs.items()}} | top


def line_for(item: Input, outcome: Line | str) -> Line:
    return {"input": item.path} | ({"error": outcome} if isinstance(outcome, str) else outcome)


def _attempt(function: Callable[..., T], *arguments: Any) -> T | str:
    try:
        return function(*arguments)
    except EXPECTED_ERRORS as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise  # No fault of this input's, and all the others would fail too.
        return explain(error)


def _leaves_a_trace(node: Operation) -> bool:
    """Tell whether running a node may change what it gives for the next image."""
    op = definition_of(node)
    if not user_ops.is_built_in(op.name):
        return bool(op.interface.op_def.is_stateful)
    return not op.is_pure and (is_seeded(node) or bool(_LEAVES_A_TRACE.match(op.name)))
