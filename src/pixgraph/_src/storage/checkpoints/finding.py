"""From whatever a user calls a checkpoint to its prefix."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from google.protobuf import text_format

from pixgraph._src.core.errors import DataLossError, NotFoundError, PermissionDeniedError
from pixgraph._src.proto.checkpoint_pb2 import CheckpointState
from pixgraph._src.storage import formats
from pixgraph._src.storage.access import ADVICE
from pixgraph._src.storage.checkpoints import naming
from pixgraph._src.storage.checkpoints.files import blaming, size_of
from pixgraph._src.storage.checkpoints.table import is_table
from pixgraph._src.storage.model_folders import GRAPH_FILES
from pixgraph._src.storage.text_files import PARSE_FAILURES, explain

_MOST_LISTED = 8
_UNDOUBLED = "a backslash must be doubled, or written as /"


class NoCheckpointError(NotFoundError, ValueError):
    """TensorFlow raises one base class for a prefix, and the other for a folder."""


def find_checkpoint(path: Path, *, anywhere: bool = True) -> Path:
    """Return the prefix of a checkpoint that is named by that, its folder or any of its files.

    Unless `anywhere` is set, a folder's `checkpoint` file must name one within that folder.
    """
    if naming.index_file(path) == Path(f"{path}.index"):
        return path
    if path.is_dir():
        return _find_in_folder(path, anywhere)
    prefix = naming.prefix_of(path)
    if prefix == path and path.is_file() and not _is_v1_file(path):
        if path.name in (naming.STATE_FILE, *GRAPH_FILES):
            return _find_in_folder(path.parent, anywhere)
        what = formats.identify(path) or "not a checkpoint, or is a truncated one."
        raise NoCheckpointError(None, None, f"{path} is {what}")
    if naming.exists(prefix):
        return prefix
    raise no_checkpoint(prefix)


def read_state(file: Path) -> CheckpointState:
    """Read a `checkpoint` file, with its paths as they were recorded."""
    with blaming(file):
        size_of(file)
        text = ""
        try:
            text = file.read_text("utf-8-sig")
            state = text_format.Merge(text, CheckpointState())
        except PARSE_FAILURES as error:
            line, cause = explain(error, text)
            raise ValueError(
                f"at line {line}, {_UNDOUBLED if 'codec' in cause else cause}"
            ) from None
        # In a path that was pasted from Windows, \r and \n are taken for line ends.
        if re.search(r"[\0-\x1f]", state.model_checkpoint_path):
            line = text.count("\n", 0, text.find("\\")) + 1
            raise ValueError(f"at line {line}, {_UNDOUBLED}")
        return state


def follow(recorded: str, folder: Path) -> Path | None:
    """Return the checkpoint that a path in a folder's `checkpoint` file now stands for.

    The folder may have been moved or copied, even from Windows, so what is in it comes first.
    """
    literal = folder / recorded
    parts = PureWindowsPath(recorded).parts  # Which splits at both kinds of slash.
    tails = [folder.joinpath(*parts[start:]) for start in reversed(range(len(parts)))]
    if recorded.endswith(("/", "\\")):
        tails.insert(0, folder)
    is_own = literal.absolute().is_relative_to(folder.absolute())
    return next(filter(naming.exists, [literal, *tails] if is_own else [*tails, literal]), None)


def no_checkpoint(prefix: Path) -> NoCheckpointError:
    """Return the error for a prefix that has no files, with what is there in their place."""
    prefix = prefix.absolute()
    folder = prefix if prefix.is_dir() else prefix.parent
    names = naming.file_names(folder)
    indexes = {f"{name.rpartition('.data-')[0]}.index" for name in names if ".data-" in name}
    own = prefix.name if prefix != folder else ""
    if lost := sorted(name for name in indexes - set(names) if name.startswith(own)):
        found = f"There is data, but {folder / lost[0]} is missing."
    elif others := _prefixes_in(folder):
        found = f"{folder} has these: {_some(other.name for other in others)}."
    elif folder.is_dir():
        held = sorted(entry.name + "/" * entry.is_dir() for entry in folder.glob("*"))
        found = f"{folder} holds {_some(held) or 'nothing'}."
    else:
        found = f"The folder {folder} does not exist."
    return NoCheckpointError(None, None, f"There is no checkpoint at {prefix}. {found}")


def _find_in_folder(folder: Path, anywhere: bool) -> Path:
    state_file, recorded = folder / naming.STATE_FILE, ""
    if state_file.is_file():
        try:
            recorded = read_state(state_file).model_checkpoint_path
        except DataLossError:
            # It is often edited by hand, and is not needed if there is no choice.
            if formats.identify(state_file) or len(_prefixes_in(folder)) != 1:
                raise
    if recorded and (prefix := follow(recorded, folder)):
        home = (naming.index_file(prefix) or prefix).parent
        if not (anywhere or home.resolve().is_relative_to(folder.resolve())):
            message = (
                f"{state_file} names {prefix}, which is outside its folder. To use that "
                f"checkpoint, name it yourself. {ADVICE}"
            )
            raise PermissionDeniedError(None, None, message)
        return prefix
    if naming.exists(prefix := folder / "variables" / "variables"):
        return prefix
    found = _prefixes_in(folder)
    if not found:
        raise no_checkpoint(folder / PureWindowsPath(recorded).name)
    last_step = max(map(naming.step_of, found))
    latest = [prefix for prefix in found if naming.step_of(prefix) == last_step]
    if len(latest) > 1:
        names = _some(prefix.name for prefix in latest)
        raise NoCheckpointError(
            None, None, f"{folder} has several checkpoints. Name one of {names}."
        )
    if recorded and len(found) > 1:
        message = f"{state_file} names {recorded!r}, which is not there. Using {latest[0].name}."
        warnings.warn(message, stacklevel=1)
    return latest[0]


def _prefixes_in(folder: Path) -> list[Path]:
    files = [folder / name for name in naming.file_names(folder)]
    own = (file for file in files if file.name.endswith(".index") or _is_v1_file(file))
    return sorted(set(map(naming.prefix_of, own)))


def _is_v1_file(file: Path) -> bool:
    """Its name counts as well as its bytes, so that a damaged one is reported as damaged."""
    return (
        bool(re.search(r"\.ckpt(-\d+)*(-of-\d+)?$", file.name))
        or naming.is_file(Path(f"{file}.meta"))
        or is_table(file)
    )


def _some(names: Iterable[str]) -> str:
    listed = list(names)
    more = len(listed) - _MOST_LISTED
    return ", ".join(listed[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
