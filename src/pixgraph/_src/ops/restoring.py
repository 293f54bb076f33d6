"""Ops that read checkpoints. Each of them reads both formats."""

from __future__ import annotations

import os

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.storage.access import UNRESTRICTED, FileAccess
from pixgraph._src.storage.checkpoints import naming, open_checkpoint


def _text(string: bytes) -> str:
    return string.decode(errors="surrogateescape")


@op(
    "RestoreV2",
    ["prefix: string", "tensor_names: string", "shape_and_slices: string"],
    ["tensors: dtypes"],
    ["dtypes: list(type) >= 1"],
    stateful=True,
    touches_files=True,
)
def RestoreV2(
    prefix: Array,
    tensor_names: Array,
    shape_and_slices: Array,
    *,
    dtypes: list[DType],
    files: FileAccess = UNRESTRICTED,
) -> list[Array]:
    """Read tensors from a checkpoint. A slice is as in "200 3 100,50:-", and "" is the whole."""
    checkpoint = open_checkpoint(*files.checkpoint(prefix.item()))
    return [
        checkpoint.read(_text(name), _text(part), dtype)
        for name, part, dtype in zip(tensor_names, shape_and_slices, dtypes, strict=True)
    ]


@RestoreV2.shape
def _(
    prefix: Operand, tensor_names: Operand, shape_and_slices: Operand, *, dtypes: list[DType]
) -> list[Shape]:
    prefix.single()
    tensor_names.with_shape(len(dtypes))
    shape_and_slices.with_shape(len(dtypes))
    return [None] * len(dtypes)


def _one_tensor(*strings: Operand) -> Shape:
    for string in strings:
        string.single()
    return None


@op(
    "RestoreSlice",
    ["file_pattern: string", "tensor_name: string", "shape_and_slice: string"],
    ["tensor: dt"],
    ["dt: type", "preferred_shard: int = -1"],
    shape=_one_tensor,
    stateful=True,
    touches_files=True,
)
def RestoreSlice(
    file_pattern: Array,
    tensor_name: Array,
    shape_and_slice: Array = None,
    *,
    dt: DType,
    files: FileAccess = UNRESTRICTED,
) -> Array:
    """Read a slice of one tensor from a checkpoint."""
    checkpoint = open_checkpoint(*files.checkpoint(file_pattern.item()))
    part = b"" if shape_and_slice is None else shape_and_slice.item()
    return checkpoint.read(_text(tensor_name.item()), _text(part), dt)


RestoreSlice.alias(
    "Restore",
    inputs=RestoreSlice.inputs[:2],
    summary="Read one tensor from a checkpoint.",
)


def _of_scalars(*operands: Operand) -> Shape:
    for operand in operands:
        operand.scalar()
    return ()


@op(
    "ShardedFilename",
    ["basename: string", "shard: int32", "num_shards: int32"],
    ["filename: string"],
    shape=_of_scalars,
)
def ShardedFilename(basename: Array, shard: Array, num_shards: Array) -> bytes:
    """Return the name of a shard, as in "model-00001-of-00003"."""
    return os.fsencode(naming.shard_name(os.fsdecode(basename.item()), int(shard), int(num_shards)))


@op(
    "ShardedFilespec",
    ["basename: string", "num_shards: int32"],
    ["filename: string"],
    shape=_of_scalars,
)
def ShardedFilespec(basename: Array, num_shards: Array) -> bytes:
    """Return the pattern that matches every shard, as in "model-?????-of-00003"."""
    return os.fsencode(naming.shard_name(os.fsdecode(basename.item()), None, int(num_shards)))
