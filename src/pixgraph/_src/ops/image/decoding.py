"""Image files to pixels. The bytes choose the format, so most ops read each other's files."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.storage.codecs import bmp, format_of, gif, jpeg, png, webp
from pixgraph._src.storage.codecs.jpeg_header import read_header

_CONTENTS = "contents: string"
_CHANNELS = "channels: int = 0"
_JPEG_ATTRS = [
    _CHANNELS,
    "ratio: int = 1",
    "fancy_upscaling: bool = true",
    "try_recover_truncated: bool = false",
    "acceptable_fraction: float = 1.0",
    "dct_method: string = ''",
]
_CHANNELS_OF = {"JPEG": (1, 3), "PNG": (1, 3, 4), "GIF": (3,), "BMP": (3, 4), "WebP": (3, 4)}
_INTERCHANGEABLE = ("JPEG", "PNG", "GIF", "WebP")


def _decode(
    contents: Array,
    formats: Sequence[str],
    channels: int,
    dtype: dtypes.DType = dtypes.uint8,
    *,
    first_only: bool = False,
    options: jpeg.Options = jpeg.DEFAULTS,
) -> Array:
    """Return an image or, from a format that can hold several, a batch of frames."""
    data = contents.item()
    kind = format_of(data)
    if kind not in formats:
        raise ValueError(f"expected a {formats[0]}, got a {kind}. decode_image reads any format.")
    if channels and channels not in _CHANNELS_OF[kind]:
        allowed = [0, *_CHANNELS_OF[kind]]
        raise ValueError(f"channels must be one of {allowed} for a {kind}, got {channels}.")
    if kind == "JPEG":
        pixels = jpeg.decode(data, channels, options, sample_bytes=dtype.size)
    elif kind == "PNG":
        pixels = png.decode(data, channels, sample_bytes=dtype.size)
    elif kind == "BMP":
        pixels = bmp.decode(data, channels, sample_bytes=dtype.size)
    elif kind == "GIF":
        pixels = gif.decode(data, first_only=first_only, sample_bytes=dtype.size)
    else:
        pixels = webp.decode(data, channels, first_only=first_only, sample_bytes=dtype.size)

    if dtype == dtypes.uint8:
        return pixels if pixels.dtype == np.uint8 else pixels >> 8
    if kind == "PNG" and pixels.dtype == np.uint8:  # Only PNG stretches to the whole range.
        pixels = pixels * np.uint16(257)
    if dtype == dtypes.float32:
        return pixels * np.float32(1 / np.iinfo(pixels.dtype).max)
    return pixels if pixels.dtype == np.uint16 else pixels * np.uint16(256)


def _still(pixels: Array) -> Array:
    if pixels.ndim == 4 and len(pixels) > 1:
        raise ValueError(f"expected one image, got {len(pixels)} frames. Use decode_image.")
    return pixels.reshape(pixels.shape[-3:])


def _frames(pixels: Array) -> Array:
    return pixels.reshape(-1, *pixels.shape[-3:])


def _image_shape(contents: Operand, *, channels: int) -> Dims:
    contents.with_rank(0)
    if channels not in (0, 1, 3, 4):
        raise ValueError(f"channels must be 0, 1, 3 or 4, got {channels}.")
    return None, None, channels or None


def _jpeg_options(
    *,
    ratio: int,
    fancy_upscaling: bool,
    try_recover_truncated: bool,
    acceptable_fraction: float,
    dct_method: str,
) -> jpeg.Options:
    if ratio not in (1, 2, 4, 8):
        raise ValueError(f"ratio must be 1, 2, 4 or 8, got {ratio}.")
    if dct_method not in ("", "INTEGER_FAST", "INTEGER_ACCURATE"):
        raise ValueError(
            f"dct_method must be '', 'INTEGER_FAST' or 'INTEGER_ACCURATE', got {dct_method!r}."
        )
    fast = dct_method != "INTEGER_ACCURATE"
    return jpeg.Options(ratio, fast, fancy_upscaling, try_recover_truncated, acceptable_fraction)


_decoder = functools.partial(op, inputs=[_CONTENTS], outputs=["image: uint8"], shape=_image_shape)


@_decoder("DecodeJpeg", attrs=_JPEG_ATTRS)
def DecodeJpeg(contents: Array, *, channels: int, **attrs: Any) -> Array:
    """Decode a JPEG to [height, width, channels], `ratio` times smaller. EXIF is ignored."""
    return _still(_decode(contents, _INTERCHANGEABLE, channels, options=_jpeg_options(**attrs)))


@_decoder(
    "DecodeAndCropJpeg",
    inputs=[_CONTENTS, "crop_window: int32"],
    attrs=_JPEG_ATTRS,
    static=["crop_window"],
)
def DecodeAndCropJpeg(
    contents: Array, crop_window: list[int], *, channels: int, **attrs: Any
) -> Array:
    """Decode the window [top, left, height, width] of a JPEG."""
    options = _jpeg_options(**attrs)._replace(window=crop_window)
    return _decode(contents, ["JPEG"], channels, options=options)


@DecodeAndCropJpeg.shape
def _(contents: Operand, crop_window: Operand, *, channels: int) -> Dims:
    window = crop_window.vector(4) or []
    if any(x is not None and x < least for x, least in zip(window, (0, 0, 1, 1), strict=True)):
        raise ValueError(f"crop_window must have an area, inside the image, got {window}.")
    return *window[2:], _image_shape(contents, channels=channels)[2]


@_decoder(
    "DecodePng", outputs=["image: dtype"], attrs=[_CHANNELS, "dtype: {uint8, uint16} = DT_UINT8"]
)
def DecodePng(contents: Array, *, channels: int, dtype: dtypes.DType) -> Array:
    """Decode a PNG to [height, width, channels]. Alpha is dropped or added, and never blended."""
    return _still(_decode(contents, ["PNG", *_INTERCHANGEABLE], channels, dtype))


@_decoder("DecodeBmp", attrs=[_CHANNELS])
def DecodeBmp(contents: Array, *, channels: int) -> Array:
    """Decode an uncompressed BMP of 8, 24 or 32 bits to [height, width, channels]."""
    return _decode(contents, ["BMP"], channels)


@_decoder("DecodeGif", shape=lambda contents: (None, *_image_shape(contents, channels=3)))
def DecodeGif(contents: Array) -> Array:
    """Decode a GIF to [frames, height, width, 3], each frame drawn over the last."""
    return _frames(_decode(contents, ["GIF", *_INTERCHANGEABLE], 3))


@_decoder("DecodeWebP", outputs=["image: dtype"], attrs=[_CHANNELS, "dtype: {uint8} = DT_UINT8"])
def DecodeWebP(contents: Array, *, channels: int) -> Array:
    """Decode a WebP to [frames, height, width, channels]."""
    return _frames(_decode(contents, ["WebP", *_INTERCHANGEABLE], channels))


@DecodeWebP.shape
def _(contents: Operand, *, channels: int) -> Dims:
    return None, *_image_shape(contents, channels=channels)


@_decoder(
    "DecodeImage",
    outputs=["image: dtype"],
    attrs=[_CHANNELS, "dtype: {uint8, uint16, float} = DT_UINT8", "expand_animations: bool = true"],
)
def DecodeImage(
    contents: Array, *, channels: int, dtype: dtypes.DType, expand_animations: bool
) -> Array:
    """Decode a JPEG, PNG, BMP, GIF or WebP. With `expand_animations`, the last two give frames."""
    pixels = _decode(contents, [*_CHANNELS_OF], channels, dtype, first_only=not expand_animations)
    return pixels if expand_animations else _still(pixels)


@DecodeImage.shape
def _(contents: Operand, *, channels: int, expand_animations: bool) -> Shape:
    shape = _image_shape(contents, channels=channels)
    return None if expand_animations else shape


@op(
    "ExtractJpegShape",
    [_CONTENTS],
    ["image_shape: output_type"],
    ["output_type: {int32, int64} = DT_INT32"],
    shape=lambda contents: (*contents.with_rank(0), 3),
)
def ExtractJpegShape(contents: Array) -> Array:
    """Read [height, width, components] from a JPEG's header."""
    if (kind := format_of(contents.item())) != "JPEG":
        raise ValueError(f"expected a JPEG, got a {kind}.")
    header = read_header(contents.item())
    return [header.height, header.width, len(header.sampling)]
