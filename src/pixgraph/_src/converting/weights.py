"""A model's weights, as a NumPy archive."""

from __future__ import annotations

import warnings
import zipfile
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from pixgraph._src.converting.parts import Source
from pixgraph._src.core import dtypes
from pixgraph._src.core.errors import NotFoundError
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.tensor_proto import make_ndarray
from pixgraph._src.models.damage import reading
from pixgraph._src.models.editing import all_nodes
from pixgraph._src.models.files import ModelFile
from pixgraph._src.models.objects import OBJECT_GRAPH_KEY, objects_in
from pixgraph._src.runtime.variables import VARIABLE_OPS
from pixgraph._src.storage.checkpoints import Checkpoint, find_checkpoint, open_checkpoint

_VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"


def write_weights(source: Source, file: BinaryIO) -> int:
    """Write one array at a time, in forms that need no pickle, and return how many there were."""
    count = 0
    with zipfile.ZipFile(file, "w") as archive:
        for count, (name, value) in enumerate(_weights(source), 1):  # noqa: B007
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, _plain(value), allow_pickle=False)
    if not count:
        raise ValueError(f"{source.path} holds no weights: no variables, and no arrays of floats.")
    return count


def _weights(source: Source) -> Iterator[tuple[str, Array]]:
    try:
        file = source.locate()
    except FileNotFoundError as no_graph:
        try:
            return _of_checkpoint(
                open_checkpoint(find_checkpoint(source.checkpoint or source.path))
            )
        except NotFoundError:
            raise no_graph from None
    if any(x.op in VARIABLE_OPS for own in file.meta_graphs for x in own.graph_def.node):
        return _of_checkpoint(open_checkpoint(file.find_variables()))
    return _constants(file, source)


def _of_checkpoint(checkpoint: Checkpoint) -> Iterator[tuple[str, Array]]:
    """TensorFlow 2's variables go by their own names if those differ, or else by their paths."""
    names = {key: key.removesuffix(_VALUE) for key in checkpoint.specs if key != OBJECT_GRAPH_KEY}
    if OBJECT_GRAPH_KEY in checkpoint:
        objects = objects_in(checkpoint)
        stored = [x for node in objects.nodes for x in node.attributes if x.checkpoint_key in names]
        own = names | {x.checkpoint_key: x.full_name for x in stored if x.full_name}
        names = own if len(set(own.values())) == len(own) else names
    for key, name in names.items():
        dtype = checkpoint.specs[key].dtype
        if dtype in (dtypes.variant, dtypes.resource, dtypes.unknown):
            warnings.warn(f"Left out {name!r}, since no array holds a {dtype.name}.", stacklevel=1)
        else:
            yield name, checkpoint.read(key)


def _constants(file: ModelFile, source: Source) -> Iterator[tuple[str, Array]]:
    """In a frozen graph, all that tells weights from sizes and settings is their dtype and rank."""
    seen = set()
    for node in (x for x in all_nodes(file.choose(source.tags).graph_def) if x.op == "Const"):
        tensor, name = node.attr["value"].tensor, node.name
        with reading(f"The constant {name!r} of {file.path}"):
            dtype = dtypes.of_enum(tensor.dtype)
            if tensor.tensor_shape.dim and (
                dtype.is_floating or dtype.is_complex or dtype.size == 1
            ):
                while name in seen:  # Each function names its nodes by itself.
                    name += "_"
                seen.add(name)
                yield name, make_ndarray(tensor)


def _plain(value: Array) -> Array:
    if value.dtype == object:
        return value.astype(bytes)
    return value.astype(np.float32) if value.dtype.isbuiltin == 2 else value  # As bfloat16 is.
