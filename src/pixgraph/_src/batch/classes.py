"""From a classifier's scores to its best classes, by name."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixgraph._src.batch.feeding import Outputs
from pixgraph._src.batch.results import as_json
from pixgraph._src.core import dtypes
from pixgraph._src.storage.text_files import TextFile

USUAL_TOP = 5


def read_labels(path: Path) -> list[str]:
    return [line.strip() for line in TextFile.read(path).text.rstrip().split("\n")]


class Ranking:
    """Scores are an output with one axis longer than 1: floats, or bytes that fit the labels."""

    def __init__(self, labels: Sequence[str] | None, top: int) -> None:
        self._top = top
        # A blank line may be a class with no name, or only spacing. The count of scores tells.
        readings = [] if labels is None else [labels, list(filter(None, labels))]
        self._labels = {len(own): own for own in readings}

    def __call__(self, outputs: Outputs) -> dict[str, Any]:
        vectors = {key: x.ravel() for key, x in outputs.items() if self._is_vector(x)}
        # A detector has a score for each box, which labels would pass off as a class.
        boxes = {
            len(x) for x in outputs.values() if isinstance(x, np.ndarray) and x.shape[1:] == (4,)
        }
        vectors = {key: x for key, x in vectors.items() if len(x) not in boxes}
        if boxes and not vectors:
            raise ValueError(
                "--labels and --top are for classifiers, and these scores are of boxes."
            )
        fitting = [key for key, x in vectors.items() if not self._labels or len(x) in self._labels]
        if not fitting:
            raise self._mismatch(sorted(set(map(len, vectors.values()))))
        return {key: self._best(vectors[key]) for key in fitting}

    def _best(self, scores: Any) -> list[dict[str, Any]]:
        names = self._labels.get(len(scores))
        order = np.argsort(-scores.astype(np.float64), stable=True)  # With NaN last.
        return [
            {"index": at, "label": names[at], "score": as_json(scores.item(at))}
            if names
            else {"index": at, "score": as_json(scores.item(at))}
            for at in order[: self._top].tolist()
        ]

    def _is_vector(self, value: Any) -> bool:
        if not isinstance(value, np.ndarray) or sum(size != 1 for size in value.shape) != 1:
            return False
        dtype = dtypes.of_numpy(value.dtype)
        return dtype.is_floating or (bool(self._labels) and dtype in (dtypes.uint8, dtypes.int8))

    def _mismatch(self, counts: Sequence[int]) -> ValueError:
        if not counts:
            return ValueError("--labels and --top need an output that is a vector of scores.")
        given = min(self._labels)
        hint = " If class 0 is the background, add a first line for it." * (given + 1 in counts)
        return ValueError(
            f"--labels has {given} name{'s' * (given != 1)}, and the model gives "
            f"{' or '.join(map(str, counts))} scores.{hint}"
        )
