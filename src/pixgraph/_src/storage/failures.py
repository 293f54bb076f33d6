"""The operating system's errors, as the ones that TensorFlow raises for files."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from pathlib import Path

from pixgraph._src.core import errors

_CAUSES: dict[type[errors.OpError], tuple[int, ...]] = {
    errors.NotFoundError: (errno.ENOENT,),
    errors.AlreadyExistsError: (errno.EEXIST,),
    errors.PermissionDeniedError: (errno.EACCES, errno.EPERM, errno.EROFS),
    errors.FailedPreconditionError: (errno.EISDIR, errno.ENOTDIR, errno.ENOTEMPTY, errno.EBUSY),
    errors.InvalidArgumentError: (errno.EINVAL, errno.ENAMETOOLONG, errno.ESPIPE),
    errors.ResourceExhaustedError: (
        errno.ENOSPC,
        errno.EDQUOT,
        errno.EFBIG,
        errno.EMFILE,
        errno.ENFILE,
    ),
}


@contextlib.contextmanager
def os_errors_as_op_errors(subject: Path | None = None) -> Iterator[None]:
    """Turn an OSError into the OpError for its cause. This can also decorate a function.

    `subject` is the path to name, where the work is done under a temporary one.
    """
    try:
        yield
    except OSError as error:
        kinds = (kind for kind, codes in _CAUSES.items() if error.errno in codes)
        path = subject or error.filename2 or error.filename  # Of a rename, the target.
        message = str(error) if path is None else f"{os.fsdecode(path)}: {error.strerror or error}."
        raise next(kinds, errors.UnknownError)(None, None, message) from None
