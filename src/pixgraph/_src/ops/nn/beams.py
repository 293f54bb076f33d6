"""The last step of the beam search that attention decoders for text and captions make."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape


def _shape(ids: Operand, parents: Operand, lengths: Operand, end: Operand) -> Shape:
    shape = parents.with_shape(*ids.with_rank(3))
    lengths.with_shape(shape[1])
    end.with_rank(0)
    return shape


@op(
    "GatherTree",
    ["step_ids: T", "parent_ids: T", "max_sequence_lengths: int32", "end_token: T"],
    ["beams: T"],
    ["T: {int32}"],
    shape=_shape,
)
def GatherTree(ids: Array, parents: Array, lengths: Array, end: Array) -> Array:
    """Follow each beam of [steps, batch, beams] back from its last step, and pad it at its end."""
    _, batch, width = ids.shape
    beams, followed = np.full_like(ids, end), np.tile(np.arange(width), (batch, 1))
    for step in reversed(range(len(ids))):
        rows = np.flatnonzero(lengths > step)
        places = followed[rows]
        if (wrong := places[(places < 0) | (places >= width)]).size:
            raise ValueError(f"parent_ids must be from 0 to {width - 1}, got {wrong[0]}.")
        beams[step, rows] = ids[step, rows[:, None], places]
        followed[rows] = parents[step, rows[:, None], places]
    return np.where(np.logical_or.accumulate(beams == end), end, beams)


GatherTree.alias("Addons>GatherTree")
