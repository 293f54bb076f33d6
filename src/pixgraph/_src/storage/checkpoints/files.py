"""Reading parts of a checkpoint's files, and the checksum that guards them."""

from __future__ import annotations

import contextlib
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
from google.protobuf.message import DecodeError

from pixgraph._src.core import errors, limits
from pixgraph._src.storage.formats import identify

_ALWAYS_READ = 1 << 24
_ERRORS: dict[type[OSError], type[errors.OpError]] = {
    FileNotFoundError: errors.NotFoundError,
    NotADirectoryError: errors.NotFoundError,
    IsADirectoryError: errors.NotFoundError,
    PermissionError: errors.PermissionDeniedError,
}


@contextlib.contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Report what goes wrong in reading or decoding a file as an OpError that names the file."""
    try:
        yield
    except OSError as error:
        kind = _ERRORS.get(type(error), errors.UnknownError)
        raise kind(None, None, f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, DecodeError) as error:
        what = identify(path) or f"damaged: {str(error).rstrip('.')}."
        raise errors.DataLossError(None, None, f"{path} is {what}") from None


def read_range(path: Path, offset: int, size: int) -> npt.NDArray[np.uint8]:
    """Return bytes of a file. Each read opens it anew, so that threads share nothing."""
    length = size_of(path)
    with path.open("rb") as file:
        if offset >= 0 and 0 <= size <= length - offset:
            check_room(size, path)
            data = np.empty(size, np.uint8)
            file.seek(offset)
            if file.readinto(data.data) == size:
                return data
    raise truncated(offset, size, length)


def size_of(path: Path) -> int:
    status = path.stat()
    if not (stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)):
        raise ValueError("it is a pipe or a device")  # Which opening could wait on for ever.
    return status.st_size


def check_room(size: int, path: Path) -> None:
    """A limit that is set low is meant for tensors, and not for the index that lists them."""
    if size > _ALWAYS_READ:
        limits.check_bytes(size, f"a part of {path}")


def truncated(offset: int, size: int, length: int) -> ValueError:
    return ValueError(
        f"it should have {size} bytes at offset {offset}, but is {length} bytes long, "
        "so it may be truncated"
    )


def checksum(*parts: Any) -> int:
    """Return the masked CRC32C of some buffers, one after another."""
    import google_crc32c

    crc = 0
    for part in parts:
        # Its older releases take arrays, though not memoryviews.
        crc = google_crc32c.extend(crc, np.frombuffer(part, np.uint8))
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF
