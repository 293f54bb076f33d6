"""Runs a model on several images at once, with the results that each would have alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.batch.choosing import Call
from pixgraph._src.batch.failures import EXPECTED_ERRORS, explain
from pixgraph._src.batch.feeding import ImageFunction, Outputs, unbatched
from pixgraph._src.batch.preparing import Preparation
from pixgraph._src.core import shapes
from pixgraph._src.core.composite import RaggedTensor, SparseTensor
from pixgraph._src.core.kernels import Array

_ADVICE = "Leave out --batch."


class BatchFunction(ImageFunction):
    def __init__(self, call: Call, preparation: Preparation, size: int) -> None:
        stated = shapes.as_shape(call.signature._input_ports[call.image_key].spec.shape)
        # A model that was frozen for batches of one size gets its last batch filled up.
        self._fixed_size = size if stated and stated[0] == size else None
        shape = (None, *stated[1:]) if stated and self._fixed_size else stated
        if shape is not None and shape[:1] != (None,):
            raise ValueError(
                f"The input {call.image_key!r} has shape {shapes.describe(shape)}, which is not "
                f"that of a batch of {size}. Leave out --batch, or change it."
            )
        super().__init__(call, preparation, shape)

    def __call__(self, feed: Array, is_batch: bool) -> Outputs:
        return self.each([feed])[0] if self._fixed_size else super().__call__(feed, is_batch)

    def each(self, feeds: Sequence[Array]) -> list[Outputs]:
        """Return the outputs for each of some batches of one, which have one shape."""
        filled = [*feeds, *[feeds[-1]] * ((self._fixed_size or 0) - len(feeds))]
        outputs = self.outputs_for(np.concat(filled))
        _require_axis([k for k, x in outputs.items() if _dims(x)[:1] != (len(filled),)])
        return [
            {key: unbatched(_rows(x, at, at + 1), True) for key, x in outputs.items()}
            for at in range(len(feeds))
        ]

    def check(self, feed: Array, is_batch: bool) -> bool:
        """Raise unless the model takes batches. Return False if it does not take this image."""
        if not is_batch:
            raise ValueError(f"The input {self._key!r} has no batch axis. {_ADVICE}")
        try:
            alone = self.outputs_for(feed.repeat(self._fixed_size or 1, 0))
        except EXPECTED_ERRORS:
            return False
        _require_axis([k for k, x in alone.items() if _dims(x)[:1] != (self._fixed_size or 1,)])
        if not self._fixed_size:
            # One box found in each image would pass for a batch, so the graph has to agree.
            batched = self.batched_outputs(feed.shape)
            _require_axis([k for k, x in alone.items() if k not in batched and len(_dims(x)) < 4])
            try:
                doubled = self.outputs_for(feed.repeat(2, 0))
            except EXPECTED_ERRORS as error:
                message = f"The model takes only one image at a time. {_ADVICE} {explain(error)}"
                raise ValueError(message) from None
            _require_axis([k for k, x in doubled.items() if _dims(x)[:1] != (2,)])
        return True


def _require_axis(lacking: Sequence[str]) -> None:
    if lacking:
        raise ValueError(
            f"The output {lacking[0]!r} has no batch axis, so it cannot be shared out among "
            "images. Leave out --batch, or choose other outputs with --output."
        )


def _dims(value: Any) -> tuple[int | None, ...]:
    return tuple(value.shape.as_list())


def _rows(value: Any, start: int, stop: int) -> Any:
    if isinstance(value, RaggedTensor):
        splits = np.asarray(value.row_splits)[start : stop + 1]
        values = _rows(value.values, splits[0], splits[-1])
        return RaggedTensor.from_row_splits(values, splits - splits[0])
    if isinstance(value, SparseTensor):
        indices, shape = value.indices.numpy(), value.dense_shape.numpy()
        own = (start <= indices[:, 0]) & (indices[:, 0] < stop)
        indices[:, 0] -= start
        shape[0] = stop - start
        return SparseTensor(indices[own], np.asarray(value.values)[own], shape)
    return np.asarray(value)[start:stop]
