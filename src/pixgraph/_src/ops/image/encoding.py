"""Pixels to image files."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dims, Shape
from pixgraph._src.storage.codecs import jpeg, png

_CHANNELS_OF = {"": (1, 3), "grayscale": (1,), "rgb": (3,)}


@op(
    "EncodeJpeg",
    ["image: uint8"],
    ["contents: string"],
    [
        "format: {'', 'grayscale', 'rgb'} = ''",
        "quality: int = 95",
        "progressive: bool = false",
        "optimize_size: bool = false",
        "chroma_downsampling: bool = true",
        "density_unit: {'in', 'cm'} = 'in'",
        "x_density: int = 300",
        "y_density: int = 300",
        "xmp_metadata: string = ''",
    ],
)
def EncodeJpeg(
    image: Array,
    *,
    quality: int,
    progressive: bool,
    optimize_size: bool,
    chroma_downsampling: bool,
    density_unit: str,
    x_density: int,
    y_density: int,
    xmp_metadata: str,
) -> bytes:
    """Encode [height, width, 1 or 3] as a JPEG, at a `quality` from 0 to 100."""
    return jpeg.encode(
        image,
        quality,
        progressive=progressive,
        optimize=optimize_size,
        halve_chroma=chroma_downsampling,
        density=(1 if density_unit == "in" else 2, x_density, y_density),
        xmp=xmp_metadata.encode(errors="surrogateescape"),
    )


@EncodeJpeg.shape
def _jpeg_shape(image: Operand, *, format: str, quality: int | None) -> Dims:
    if image.with_rank(3)[2] not in (None, *_CHANNELS_OF[format]):
        raise image.refuse(f"have {' or '.join(map(str, _CHANNELS_OF[format]))} channels")
    if quality is not None and not 0 <= quality <= 100:
        raise ValueError(f"quality must be from 0 to 100, got {quality}.")
    return ()


@op(
    "EncodeJpegVariableQuality",
    ["images: uint8", "quality: int32"],
    ["contents: string"],
    shape=lambda images, quality: _jpeg_shape(images, format="", quality=quality.scalar()),
    static=["quality"],
)
def EncodeJpegVariableQuality(images: Array, quality: int) -> bytes:
    """Encode one image as a JPEG, at a quality that is a tensor."""
    return jpeg.encode(images, quality)


@op(
    "EncodePng",
    ["image: T"],
    ["contents: string"],
    ["compression: int = -1", "T: {uint8, uint16} = DT_UINT8"],
)
def EncodePng(image: Array, *, compression: int) -> Array:
    """Encode [..., height, width, 1 to 4 channels] as a PNG for each image, at zlib's level."""
    files = np.empty(image.shape[:-3], object)
    for index in np.ndindex(files.shape):
        files[index] = png.encode(image[index], compression)
    return files


@EncodePng.shape
def _(image: Operand, *, compression: int) -> Shape:
    if not -1 <= compression <= 9:
        raise ValueError(f"compression must be from -1 to 9, got {compression}.")
    shape = image.with_rank_at_least(3)
    if shape and shape[-1] not in (None, 1, 2, 3, 4):
        raise image.refuse("have 1 to 4 channels")
    return shape and shape[:-3]
