"""From the ways in which callers describe a sliding window to the attrs that the ops take."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

# One number for both spatial axes, one for each, or one for each of the four axes. None is 1.
PerAxis: TypeAlias = int | Sequence[int] | None
# "SAME", "VALID", or a pair [before, after] for each of the four axes.
Padding: TypeAlias = str | Sequence[Sequence[int]]


def window_attrs(padding: Padding, data_format: str | None, **per_axis: PerAxis) -> dict[str, Any]:
    data_format = data_format or "NHWC"
    if data_format not in ("NHWC", "NCHW"):
        raise ValueError(f"data_format must be 'NHWC' or 'NCHW', got {data_format!r}.")
    spelled_out = {name: _four(name, value, data_format) for name, value in per_axis.items()}
    return {"data_format": data_format, **_padding_attrs(padding), **spelled_out}


def _four(name: str, value: PerAxis, data_format: str) -> list[int]:
    numbers: list[int] = np.ravel(1 if value is None else value).tolist()
    if len(numbers) == 4:
        return numbers
    if len(numbers) not in (1, 2):
        raise ValueError(f"{name} must be 1, 2 or 4 numbers, got {numbers}.")
    spatial = numbers[0], numbers[-1]
    return [1, *spatial, 1] if data_format == "NHWC" else [1, 1, *spatial]


def _padding_attrs(padding: Padding) -> dict[str, Any]:
    if isinstance(padding, str) and padding in ("SAME", "VALID"):
        return {"padding": padding}
    if np.shape(padding) != (4, 2):
        raise ValueError(
            f"padding must be 'SAME', 'VALID' or four pairs [before, after], got {padding!r}."
        )
    return {"padding": "EXPLICIT", "explicit_paddings": np.ravel(padding).tolist()}
