"""The error for a part of a model that contradicts the rest. Parts are read when first needed."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from pixgraph._src.core.errors import DataLossError


class DamagedModelError(DataLossError, ValueError):
    """TensorFlow raises one base class or the other, by what is damaged."""


@contextlib.contextmanager
def reading(part: str) -> Iterator[None]:
    """Name the part, such as "The signature's 'x'", in what its reader refuses."""
    try:
        yield
    except DamagedModelError:
        raise
    except ValueError as error:
        raise DamagedModelError(None, None, f"{part} is not valid. {error}") from None
