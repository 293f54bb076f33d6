"""Ops that write checkpoints."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.storage.access import UNRESTRICTED, FileAccess
from pixgraph._src.storage.checkpoints import writing
from pixgraph._src.storage.failures import os_errors_as_op_errors


def _index(prefix: bytes, files: FileAccess) -> Path:
    files.writable(prefix, or_its_shards=True)
    return writing.index_of(prefix.removeprefix(b"file://"))


@op(
    "SaveV2",
    ["prefix: string", "tensor_names: string", "shape_and_slices: string", "tensors: dtypes"],
    attrs=["dtypes: list(type) >= 1"],
    stateful=True,
    touches_files=True,
    gives_way=True,
)
def SaveV2(
    prefix: Array,
    tensor_names: Array,
    shape_and_slices: Array,
    tensors: list[Array],
    *,
    dtypes: Sequence[DType],
    files: FileAccess = UNRESTRICTED,
) -> None:
    """Write tensors to a checkpoint. A slice is as in "200 3 100,50:-", and "" is the whole."""
    index = _index(prefix.item(), files)
    names, parts = (map(os.fsdecode, x.flat) for x in (tensor_names, shape_and_slices))
    with os_errors_as_op_errors(index):
        writing.write_bundle(index, map(writing.Item, names, dtypes, tensors, parts))


@SaveV2.shape
def _(prefix: Operand, names: Operand, slices: Operand, tensors: list[Operand]) -> None:
    prefix.single()
    names.with_shape(len(tensors))
    slices.with_shape(len(tensors))


@op(
    "MergeV2Checkpoints",
    ["checkpoint_prefixes: string", "destination_prefix: string"],
    attrs=["delete_old_dirs: bool = true", "allow_missing_files: bool = false"],
    stateful=True,
    touches_files=True,
    gives_way=True,
)
def MergeV2Checkpoints(
    prefixes: Array,
    destination: Array,
    *,
    delete_old_dirs: bool,
    allow_missing_files: bool,
    files: FileAccess = UNRESTRICTED,
) -> None:
    """Make several checkpoints the shards of one, and remove them."""
    merged, parts = _index(destination.item(), files), [_index(x, files) for x in prefixes]
    if not (parts := [x for x in parts if x.exists() or not allow_missing_files]):
        raise ValueError("none of checkpoint_prefixes exists.")
    with os_errors_as_op_errors(merged):
        writing.merge_bundles(parts, merged)
    for folder in {x.parent for x in parts} if delete_old_dirs else ():
        with contextlib.suppress(OSError):  # It holds something else.
            folder.rmdir()


@MergeV2Checkpoints.shape
def _(prefixes: Operand, destination: Operand) -> None:
    prefixes.with_rank(1)
    destination.with_rank(0)
