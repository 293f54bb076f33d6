"""Whether a model's other files will serve, as far as can be told without reading any weights."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pixgraph._src.compiler.prune import with_called_nodes
from pixgraph._src.core.errors import InvalidArgumentError
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.shapes import as_shape, compatible, describe
from pixgraph._src.core.tensor_proto import usable
from pixgraph._src.runtime.variables import spec_of
from pixgraph._src.storage.access import FileAccess
from pixgraph._src.storage.checkpoints import open_checkpoint
from pixgraph._src.storage.failures import os_errors_as_op_errors
from pixgraph._src.storage.formats import refuse_pointer

RESTORE_OPS = {"Restore", "RestoreSlice", "RestoreV2"}


def check_checkpoint(
    prefix: Path, restoring: Sequence[Operation], variables: Sequence[Operation]
) -> None:
    """Raise if it is cut short, or is another model's."""
    checkpoint = open_checkpoint(prefix)
    checkpoint.check_lengths()
    saved = {key: checkpoint.spec_of(key) for key in _keys_read_by(restoring)}
    for node in (x for x in variables if x.name in saved):  # TensorFlow 2's keys are other names.
        wanted, found = as_shape(spec_of(node).shape), saved[node.name].shape
        if not compatible(wanted, found):
            problem = f"has shape {describe(wanted)}, but {describe(found)} in {prefix}"
            raise InvalidArgumentError(None, None, f"{node.name!r} {problem}.")


def _keys_read_by(nodes: Sequence[Operation]) -> Iterator[str]:
    for node in with_called_nodes(nodes):
        if node.type in RESTORE_OPS and (source := node.inputs[1].op).type == "Const":
            keys = usable(source._attrs["value"])
            for key in keys.flat if keys.dtype == object else ():
                yield key.decode(errors="surrogateescape")


@os_errors_as_op_errors()
def check_assets(paths: Iterable[Array], files: FileAccess) -> None:
    for name in paths:
        path = files.readable(name.item())
        path.stat()
        refuse_pointer(path)
