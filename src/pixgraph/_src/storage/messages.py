"""Message files, binary or in text format."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf import any_pb2, descriptor_pool, message, text_format

from pixgraph._src.core.errors import DataLossError
from pixgraph._src.storage import atomic
from pixgraph._src.storage.failures import os_errors_as_op_errors
from pixgraph._src.storage.text_files import PARSE_FAILURES, check_nesting, explain

M = TypeVar("M", bound=message.Message)

MOST_BYTES = (1 << 31) - 1  # Protobuf's limit.
_THEIR_PACKAGE, _OUR_PACKAGE = "tensorflow.", "pixgraph."


def write_message(path: Path, written: message.Message, *, text: bool = False) -> None:
    data = message_bytes(written, text=text)
    with os_errors_as_op_errors(path), atomic.replacing(path, durably=True) as file:
        file.write(data)


def message_bytes(written: message.Message, *, text: bool = False) -> bytes:
    if text:
        # With no types to look up, an Any stays bytes, which a reader needs no type for.
        pool = descriptor_pool.DescriptorPool()
        return text_format.MessageToString(written, descriptor_pool=pool).encode()
    try:
        data = written.SerializeToString(deterministic=True)
    except message.EncodeError:
        data = None
    if data is None or len(data) > MOST_BYTES:
        raise ValueError("A graph's file holds at most 2 GB. Keep larger weights in variables.")
    return data


def parse_message(path: Path, data: bytes, kind: type[M], *, text: bool) -> M:
    failure = f"{path} is not a whole {kind.__name__}"
    if not text:
        try:
            return kind.FromString(data)
        except (message.DecodeError, UnicodeError):
            cause = "it may be truncated, or have had its line ends converted."
            raise DataLossError(None, None, f"{failure}: {cause}") from None
    pool: Any = _PoolUnderTheirNames()
    source = ""
    try:
        source = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig").read()
        check_nesting(path, source)
        parsed = text_format.Parse(source, kind(), descriptor_pool=pool)
    except PARSE_FAILURES as error:
        line, cause = explain(error, source)
        where = f"at line {line}, " if line else ""
        raise DataLossError(None, None, f"{failure}: {where}{cause}") from None
    if pool.was_used:
        _restore_type_urls(parsed)
    return parsed


class _PoolUnderTheirNames:
    """Text format spells an Any out under its type's name, which is in TensorFlow's package."""

    was_used = False

    def FindMessageTypeByName(self, name: str) -> Any:
        self.was_used = True
        ours = name.replace(_THEIR_PACKAGE, _OUR_PACKAGE, 1)
        return descriptor_pool.Default().FindMessageTypeByName(ours)


def _restore_type_urls(root: message.Message) -> None:
    """The parser packs each Any under our name for its type. Put back the one from the file."""
    waiting: list[Any] = [root]
    while waiting:
        current = waiting.pop()
        if isinstance(current, any_pb2.Any):
            current.type_url = current.type_url.replace(f"/{_OUR_PACKAGE}", f"/{_THEIR_PACKAGE}")
        elif isinstance(current, message.Message):
            waiting += [value for field, value in current.ListFields() if field.message_type]
        elif not isinstance(current, str | int):  # A repeated field, or a map.
            waiting += current.values() if hasattr(current, "values") else current


def own_copy(given: Any, kind: type[M]) -> M:
    """Copy a caller's message. Through bytes, one of TensorFlow's will do too."""
    if type(given).__name__ != kind.__name__:
        raise TypeError(f"Expected a {kind.__name__}, got {type(given).__name__}.")
    try:
        return kind.FromString(given.SerializeToString())
    except message.Error as error:
        raise ValueError(
            f"The {kind.__name__} is too large, or nests too deeply: {error}"
        ) from None
