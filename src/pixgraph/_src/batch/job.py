"""A model, run on image files one by one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pixgraph._src.batch.choosing import Request, choose_call
from pixgraph._src.batch.feeding import ImageFunction
from pixgraph._src.batch.inputs import Input, find_inputs
from pixgraph._src.batch.preparing import Preparation
from pixgraph._src.batch.results import ResultFolder
from pixgraph._src.core.errors import OpError
from pixgraph._src.models.loading import Model

# What a bad file, a bad model or a wrong call raises. Anything else is a fault of pixgraph's.
EXPECTED_ERRORS = (OSError, ValueError, OpError, MemoryError, ImportError)


class Job:
    """Making one checks all that can be checked beforehand, and writes nothing."""

    def __init__(
        self,
        model: Model,
        request: Request,
        paths: Sequence[Path],
        out: Path,
        preparation: Preparation,
        *,
        overwrite: bool = False,
    ) -> None:
        call = choose_call(model, request)
        self._function = ImageFunction(call, preparation)
        self._results = ResultFolder(out, self._function.output_keys)

        if out.exists() and not out.is_dir():
            raise NotADirectoryError(f"{out} is a file, and --out must name a folder.")
        if not any(path.exists() for path in paths):
            raise FileNotFoundError(f"{paths[0]} does not exist.")
        self.inputs, self.skipped = find_inputs(paths)
        if not self.inputs:
            raise FileNotFoundError(f"There are no images in {', '.join(map(str, paths))}.")
        for folder in {item.path.parent for item in self.inputs}:
            if self._results.writes_in(folder):
                raise ValueError(
                    f"The results would go among the inputs in {folder}. Change --out."
                )
        if not overwrite and (earlier := self._results.earlier_results()):
            raise FileExistsError(f"{earlier} is there already. Pass --overwrite to replace it.")
        model._start(call.signature)  # Last, since reading the variables takes longest.

    def run(self) -> Iterator[dict[str, Any]]:
        """Run the inputs in order, and yield each one's line once it is written."""
        with self._results.index() as add:
            for item in self.inputs:
                line = {"input": str(item.path), **self._outcome(item)}
                add(line)
                yield line

    def _outcome(self, item: Input) -> dict[str, Any]:
        try:
            outputs = self._function(item.path)
            return {
                "outputs": {k: self._results.store(k, item.name, x) for k, x in outputs.items()}
            }
        except EXPECTED_ERRORS as error:
            return {"error": explain(error)}


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.strerror}: {error.filename2 or error.filename}"
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)
