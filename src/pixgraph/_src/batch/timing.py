"""How long a model takes on one image, and where the time goes."""

from __future__ import annotations

import math
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pixgraph._src.batch.choosing import Request, choose_call
from pixgraph._src.batch.feeding import ImageFunction
from pixgraph._src.batch.preparing import Preparation, Reader
from pixgraph._src.core import dtypes, kernels, limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.registry import OPS
from pixgraph._src.models.loading import Model
from pixgraph._src.runtime.explanation import Explanation, explain

_PHOTO_SIZE = 1080, 1920
_SECONDS, _LEAST_CALLS, _MOST_CALLS = 1, 3, 200


class Timing(NamedTuple):
    """Neither reading the image nor loading the model is timed."""

    key: str
    dtype: str
    shape: tuple[int, ...]
    first_seconds: float
    seconds: float  # The median of the later calls.
    calls: int
    explanation: Explanation


def time_model(
    model: Model, request: Request, image: Path | None, preparation: Preparation
) -> Timing:
    call = choose_call(model, request)
    function = ImageFunction(call, preparation)
    feed = function.read(image)[0] if image else _made_up(function.read)
    model._start(call.signature)

    def run() -> object:
        return function.outputs_for(feed)

    first, *later = (_seconds(run) for _ in range(1 + _LEAST_CALLS))
    while len(later) < _MOST_CALLS and sum(later) < _SECONDS:
        later.append(_seconds(run))
    explanations = [explain(run) for _ in range(_LEAST_CALLS)]
    explanations.sort(key=lambda one: sum(partition.seconds for partition in one.partitions))
    described = call.image_key, dtypes.of_numpy(feed.dtype).name, feed.shape
    return Timing(*described, first, statistics.median(later), len(later), explanations[1])


def _seconds(run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _made_up(read: Reader) -> Array:
    """Return a feed from blobs of colour, which take about as long to decode as a photo."""
    blobs = np.random.default_rng(0).integers(0, 256, (1, 135, 240, 3), np.uint8)
    sides = read.fitting_size(_PHOTO_SIZE)
    if math.prod(sides) > limits.current.image_pixels:
        raise limits.exceeded("image_pixels", "the model takes {:,} x {:,} pixels".format(*sides))
    size = np.array(sides, np.int32)
    picture = kernels.run(OPS["ResizeBilinear"], blobs, size)[0].astype(np.uint8)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "made-up.jpg")
        path.write_bytes(kernels.run(OPS["EncodeJpeg"], picture).item())
        return read(path)[0]
