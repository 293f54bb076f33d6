"""V1 checkpoints: one table or several, each with a list of its slices and then their values."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeAlias

import numpy as np

from pixgraph._src.core import dtypes, errors, limits, tensor_proto
from pixgraph._src.proto.checkpoint_pb2 import SavedSlice, SavedSliceMeta, SavedTensorSlices
from pixgraph._src.proto.tensor_pb2 import TensorProto
from pixgraph._src.storage.checkpoints import slices
from pixgraph._src.storage.checkpoints.checkpoint import (
    Checkpoint,
    Piece,
    Spec,
    Values,
    check_version,
)
from pixgraph._src.storage.checkpoints.files import blaming
from pixgraph._src.storage.checkpoints.table import Table
from pixgraph._src.storage.wire import find_field

Listing: TypeAlias = dict[str, SavedSliceMeta]

# The fields whose values lie in the file just as they do in an array.
_RAW_FIELDS = {
    dtypes.float32: TensorProto.FLOAT_VAL_FIELD_NUMBER,
    dtypes.float64: TensorProto.DOUBLE_VAL_FIELD_NUMBER,
    dtypes.complex64: TensorProto.SCOMPLEX_VAL_FIELD_NUMBER,
    dtypes.complex128: TensorProto.DCOMPLEX_VAL_FIELD_NUMBER,
}

# Old graphs open a checkpoint once for each variable, and a listing is as long as they are many.
_LISTINGS: dict[object, Listing] = {}
_MOST_LISTINGS = 256


class V1Checkpoint(Checkpoint):
    def __init__(self, prefix: Path, files: Sequence[Path]) -> None:
        super().__init__(prefix)
        self._shards: list[tuple[Table, Listing]] = []
        for path in files:
            with blaming(path):
                table = Table(path.absolute())
                self._shards.append((table, _listing(table)))

    def _list(self) -> Iterator[tuple[str, Spec]]:
        for table, listing in self._shards:
            with blaming(table.path):
                yield from ((name, Spec.from_proto(x.type, x.shape)) for name, x in listing.items())

    def _find(self, name: str) -> tuple[Spec, list[Piece]] | None:
        specs, pieces = [], []
        for table, listing in self._shards:
            if name not in listing:
                continue
            with blaming(table.path):
                meta = listing[name]
                specs.append(Spec.from_proto(meta.type, meta.shape))
                if specs[-1] != specs[0]:
                    raise ValueError(f"{name!r} has another shape or dtype in an earlier shard")
                for extents in map(slices.from_proto, meta.slice):
                    box = slices.to_box(extents, specs[0].shape)
                    part = Spec(specs[0].dtype, slices.shape_of(box))
                    pieces.append(Piece(box, functools.partial(_read, table, name, extents, part)))
        return (specs[0], pieces) if specs else None


def _listing(table: Table) -> Listing:
    stamp = table.stamp(b"")
    listing = _LISTINGS.get(stamp)
    if listing is None:
        header = table.get(b"")
        if header is None or find_field(header, SavedTensorSlices.META_FIELD_NUMBER) is None:
            message = (
                f"{table.path} is not a V1 checkpoint. If it is an index, name it by its prefix."
            )
            raise errors.DataLossError(None, None, message)
        meta = SavedTensorSlices.FromString(bytes(header)).meta
        check_version(table.path, meta.versions)
        if len(_LISTINGS) >= _MOST_LISTINGS:
            _LISTINGS.clear()
        listing = _LISTINGS[stamp] = {tensor.name: tensor for tensor in meta.tensor}
    return listing


def _read(table: Table, name: str, extents: slices.Extents, spec: Spec) -> Values:
    with blaming(table.path):
        message = table.get(slices.slice_key(name, extents))
        if message is None:
            raise ValueError(f"it lists a slice of {name!r} that it does not have")
        for number in (SavedTensorSlices.DATA_FIELD_NUMBER, SavedSlice.DATA_FIELD_NUMBER):
            message = find_field(message, number) or memoryview(b"")
        values, count = _decode(message, spec.dtype), math.prod(spec.shape)
        if values.size != count:
            raise ValueError(f"{name!r} has {values.size} values, where its shape needs {count}")
        limits.check_bytes(values.nbytes, f"{name!r} in {table.path}")
        return values.reshape(spec.shape)


def _decode(tensor: memoryview, dtype: dtypes.DType) -> Values:
    """Return the values of a TensorProto that states neither its dtype nor its shape."""
    target = dtypes.to_numpy(dtype)
    if dtype in _RAW_FIELDS and (raw := find_field(tensor, _RAW_FIELDS[dtype])):
        return np.frombuffer(raw, target.newbyteorder("<")).astype(target)
    return tensor_proto.typed_values(TensorProto.FromString(bytes(tensor)), dtype)
