"""Colour ops. Most are their portable kernels, traced."""

from __future__ import annotations

from typing import Any

from pixgraph._src.converting.onnx.arrays import Traced
from pixgraph._src.converting.onnx.rules.table import RULES, call, converts
from pixgraph._src.core.registry import OPS

_YIQ = ("AdjustHsvInYiq", "Addons>AdjustHsvInYiq")
RULES |= {
    name: OPS[name].kernel
    for name in ("RGBToHSV", "HSVToRGB", "AdjustHue", "AdjustSaturation", *_YIQ)
}


@converts("AdjustContrastv2")
def _(images: Traced, factor: Traced) -> Any:
    mean = call("Mean", (images, [-3, -2]), {"keep_dims": True})
    return (images - mean) * factor + mean
