"""The OpDefs in a file: an OpList, binary or text, or a model's own list."""

from __future__ import annotations

import re
from pathlib import Path

from google.protobuf.message import DecodeError

from pixgraph._src.core.errors import DataLossError
from pixgraph._src.models.files import find_model
from pixgraph._src.proto.op_def_pb2 import OpDef, OpList
from pixgraph._src.storage.text_files import Place, TextFile


def read_op_list(path: Path) -> list[tuple[OpDef, Place]]:
    try:
        model = find_model(path, allow_file_io=True)
    except (DataLossError, FileNotFoundError) as error:
        if not path.is_file() or path.name.startswith("saved_model.pb"):
            raise
        file, op_defs = _read_plain_list(path, error)
    else:
        file = TextFile(model.path)
        op_defs = [x for own in model.meta_graphs for x in own.meta_info_def.stripped_op_list.op]
        if not op_defs:
            raise ValueError(
                f"{model.path} holds no list of ops, and a frozen graph never does. "
                "To run it, pg.register_kernel needs none."
            )
    if not op_defs:
        raise ValueError(f"{path} holds no ops.")
    return [(op_def, Place(file, ("op", index))) for index, op_def in enumerate(op_defs)]


def _read_plain_list(path: Path, as_model: Exception) -> tuple[TextFile, list[OpDef]]:
    data = path.read_bytes()
    if not re.search(rb"[\x00-\x08\x10-\x19]", data):  # Tags and lengths, which no text has.
        file = TextFile.read(path)
        return file, list(file.parse(OpList).op)
    try:
        return TextFile(path), list(OpList.FromString(data).op)
    except DecodeError:
        problem = f"{path} is neither a whole OpList nor a model. If it is text, save it as UTF-8."
        raise ValueError(f"{problem} {as_model}") from None
