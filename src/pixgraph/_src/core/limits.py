"""How much a model or a file may ask for. Each limit is checked before the memory is allocated."""

from __future__ import annotations

import dataclasses
import math
import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import numpy.typing as npt

from pixgraph._src.core.errors import ResourceExhaustedError

_MOST_AXES_OF_STRINGS = 32  # NumPy's `flat` takes no more.
_EMPTY_TENSOR_BYTES = 128
_MEMORY = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


@dataclasses.dataclass(frozen=True, kw_only=True, slots=True)
class Limits:
    """The limits of this process. See `set_limits`."""

    tensor_bytes: int = max(_MEMORY // 2, 1 << 32)
    image_pixels: int = 1 << 29
    nesting_depth: int = 2500
    call_depth: int = 2500


def _variable(name: str) -> str:
    return f"PIXGRAPH_MAX_{name.upper()}"


def _from_environment() -> Limits:
    given = {}
    for field in dataclasses.fields(Limits):
        if text := os.environ.get(_variable(field.name)):
            if not (text.isdecimal() and int(text)):
                variable = _variable(field.name)
                raise ValueError(f"{variable} must be a whole number above 0, got {text!r}.")
            given[field.name] = int(text)
    return Limits(**given)


current = _from_environment()


def get_limits() -> Limits:
    """Return the limits on what a model or a file may ask for."""
    return current


def set_limits(
    *,
    tensor_bytes: int | None = None,
    image_pixels: int | None = None,
    nesting_depth: int | None = None,
    call_depth: int | None = None,
) -> None:
    """Change some of the limits, for all threads. Those that are not given stay as they are."""
    global current
    given = {
        "tensor_bytes": tensor_bytes,
        "image_pixels": image_pixels,
        "nesting_depth": nesting_depth,
        "call_depth": call_depth,
    }
    changes = {name: operator.index(most) for name, most in given.items() if most is not None}
    for name, most in changes.items():
        if most < 1:
            raise ValueError(f"{name} must be above 0, got {most}.")
    current = dataclasses.replace(current, **changes)


def exceeded(name: str, found: str) -> ResourceExhaustedError:
    """Return the error for a limit. `found` is a clause: "the image has 9,000 x 9,000 pixels"."""
    message = (
        f"{found}, and the limit is {getattr(current, name):,}. To raise it, call "
        f"pixgraph.config.set_limits({name}=...) or set {_variable(name)}."
    )
    return ResourceExhaustedError(None, None, message)


def check_bytes(size: int, what: str = "a tensor") -> None:
    if size > current.tensor_bytes:
        raise exceeded("tensor_bytes", f"{what} would take {size:,} bytes")


def check_array(shape: Sequence[int], dtype: npt.DTypeLike) -> int:
    """Return the bytes of an array that is about to be made, unless they are too many.

    A size of 0 counts as 1, since kernels lay out tables and loops for each of the other axes.
    """
    sizes = list(map(int, shape))  # NumPy's integers would overflow.
    size = math.prod(filter(None, sizes)) * np.dtype(dtype).itemsize
    if size >= 1 << 63:
        raise ValueError(f"no tensor can have shape {sizes}, since its size would not fit int64.")
    if size > current.tensor_bytes:
        verb = "counts as" if 0 in sizes else "would take"
        raise exceeded("tensor_bytes", f"a tensor of shape {sizes} {verb} {size:,} bytes")
    return size


def check_list(count: int, what: str = "a list") -> None:
    """Refuse so many tensors that even empty ones would fill the limit."""
    check_bytes(count * _EMPTY_TENSOR_BYTES, f"{what} of {count:,} tensors")


def check_axes_of_strings(count: int) -> None:
    if count > _MOST_AXES_OF_STRINGS:
        raise ValueError(f"strings may have {_MOST_AXES_OF_STRINGS} axes at most, got {count}.")


def check_strings(strings: npt.NDArray[Any], more: int = 0) -> None:
    """Copies of a string share its memory, but only until an op edits them."""
    check_bytes(_total_length(strings) + more, "the strings")


def check_joined(parts: Sequence[npt.NDArray[Any]], separator_length: int = 0) -> None:
    """Refuse strings that broadcast together, if they would be too long once joined."""
    count = math.prod(np.broadcast_shapes(*(x.shape for x in parts)))
    lengths = (_total_length(x) * count // max(x.size, 1) for x in parts)
    check_bytes(sum(lengths) + separator_length * count * len(parts), "the strings")


def _total_length(strings: npt.NDArray[Any]) -> int:
    return sum(map(operator.length_hint, strings.flat))  # An old handle is a string, with no `len`.
