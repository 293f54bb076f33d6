"""Ops on sparse and ragged tensors, each of which is several ordinary ones."""

from pixgraph._src.ops.sparse import (
    arithmetic,
    arranging,
    counting,
    merging,
    packing,
    ragged,
    segments,
    sets,
    variants,
)
