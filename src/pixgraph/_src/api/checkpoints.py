"""Looking into checkpoints, as `tf.train` does."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any, TypeAlias

from pixgraph._src.core import dtypes
from pixgraph._src.core.errors import DataLossError, NotFoundError
from pixgraph._src.proto.checkpoint_pb2 import CheckpointState
from pixgraph._src.proto.tensor_pb2 import DataType
from pixgraph._src.storage.checkpoints import find_checkpoint, finding, naming, open_checkpoint

PathLike: TypeAlias = str | bytes | os.PathLike[str]


class CheckpointReader:
    """The tensors of a checkpoint, each read when it is asked for. Threads may share one."""

    def __init__(self, path: PathLike) -> None:
        prefix = find_checkpoint(Path(os.fsdecode(path)))
        self._checkpoint = open_checkpoint(prefix)

    def get_tensor(self, tensor_str: str | bytes) -> Any:
        """Return a new array or, for rank 0, a NumPy scalar or `bytes`. Partitions are joined."""
        array = self._checkpoint.read(_text(tensor_str))
        return array if array.ndim else array[()]

    def has_tensor(self, tensor_str: str | bytes) -> bool:
        return _text(tensor_str) in self._checkpoint

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        return {name: list(spec.shape) for name, spec in self._checkpoint.specs.items()}

    def get_variable_to_dtype_map(self) -> dict[str, dtypes.DType]:
        return {name: spec.dtype for name, spec in self._checkpoint.specs.items()}

    def debug_string(self) -> bytes:
        """Return a line for each tensor, such as `fc/kernel (DT_FLOAT) [8,5]`."""
        lines = (
            f"{name} ({DataType.Name(dtypes.to_enum(dtype))}) [{','.join(map(str, shape))}]\n"
            for name, (dtype, shape) in sorted(self._checkpoint.specs.items())
        )
        return "".join(lines).encode(errors="surrogateescape")


def load_checkpoint(ckpt_dir_or_file: PathLike) -> CheckpointReader:
    """Open a checkpoint in either of TensorFlow's formats.

    Parameters
    ----------
    ckpt_dir_or_file : path
        Its prefix, any of its files, its folder, or a SavedModel's folder. In a folder, the
        `checkpoint` file chooses among several, and failing that the highest step does.
    """
    return CheckpointReader(ckpt_dir_or_file)


def NewCheckpointReader(filepattern: PathLike) -> CheckpointReader:
    """Open a checkpoint, as `load_checkpoint` does."""
    return CheckpointReader(filepattern)


def list_variables(ckpt_dir_or_file: PathLike) -> list[tuple[str, list[int]]]:
    """Return the name and shape of each tensor in a checkpoint, in order of name."""
    return sorted(load_checkpoint(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: PathLike, name: str) -> Any:
    """Return one tensor of a checkpoint, without reading the others. `name` may end in ":0"."""
    return load_checkpoint(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))


def get_checkpoint_state(
    checkpoint_dir: PathLike, latest_filename: str | None = None
) -> CheckpointState | None:
    """Return what a folder's `checkpoint` file says, or None if there is no readable one.

    Its paths lead to where the checkpoints are now, even if the folder was moved or copied.
    """
    folder = os.fsdecode(checkpoint_dir)
    file = Path(folder, latest_filename or naming.STATE_FILE)
    try:
        state = finding.read_state(file)
    except NotFoundError:
        return None
    except DataLossError as error:  # Or training would start from nothing, without a word.
        warnings.warn(str(error), stacklevel=2)
        return None
    if not state.model_checkpoint_path:
        raise ValueError(f"{file} names no checkpoint: it has no model_checkpoint_path.")
    state.model_checkpoint_path = _current_path(state.model_checkpoint_path, folder)
    paths = state.all_model_checkpoint_paths
    paths[:] = [_current_path(path, folder) for path in paths]
    return state


def latest_checkpoint(checkpoint_dir: PathLike, latest_filename: str | None = None) -> str | None:
    """Return the prefix that a folder's `checkpoint` file names, or None if either is missing."""
    state = get_checkpoint_state(checkpoint_dir, latest_filename)
    if state is None or not naming.exists(Path(state.model_checkpoint_path)):
        return None
    return state.model_checkpoint_path


def checkpoint_exists(checkpoint_prefix: PathLike) -> bool:
    """Return whether a prefix or a pattern has files. As in TensorFlow, any existing path does."""
    prefix = os.fsdecode(checkpoint_prefix)
    return bool(prefix) and (naming.exists(Path(prefix)) or os.path.exists(prefix))  # noqa: PTH110


def _current_path(recorded: str, folder: str) -> str:
    """Keep the caller's spelling of the folder, such as "./", which Path would tidy away."""
    found = finding.follow(recorded, Path(folder))
    if found is not None and found != Path(folder, recorded):
        recorded = os.fspath(found.relative_to(folder))
    return os.path.join(folder, recorded)  # noqa: PTH118


def _text(name: str | bytes) -> str:
    return name.decode(errors="surrogateescape") if isinstance(name, bytes) else name
