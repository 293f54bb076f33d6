"""A model, run on image files one by one."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pixgraph._src.batch.feeding import ImageFunction
from pixgraph._src.batch.inputs import Input, find_inputs
from pixgraph._src.batch.results import ResultFolder
from pixgraph._src.core.errors import OpError
from pixgraph._src.models import loading
from pixgraph._src.models.loading import Model
from pixgraph._src.models.signatures import Signature

# What a bad file, a bad model or a wrong call raises. Anything else is a fault of pixgraph's.
EXPECTED_ERRORS = (OSError, ValueError, OpError, MemoryError)


class Job:
    """Making one checks all that can be checked beforehand, and writes nothing."""

    def __init__(
        self,
        model: Path,
        paths: Sequence[Path],
        out: Path,
        *,
        signature: str | None = None,
        tags: Sequence[str] | None = None,
        upright: bool = True,
        overwrite: bool = False,
    ) -> None:
        chosen = _choose_signature(loading.load(model, tags), signature)
        self._function = ImageFunction(chosen, upright=upright)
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


def _choose_signature(model: Model, key: str | None) -> Signature:
    signatures = model.signatures
    if not signatures:
        raise ValueError("The model has no signature, so nothing says what to feed and to fetch.")
    if key is None and len(signatures) == 1:
        (key,) = signatures
    chosen = signatures.get(loading.DEFAULT_SERVING_SIGNATURE_DEF_KEY if key is None else key)
    if chosen is None:
        problem = "several signatures" if key is None else f"no signature {key!r}"
        raise ValueError(
            f"The model has {problem}. Choose with --signature: {', '.join(signatures)}"
        )
    return chosen
