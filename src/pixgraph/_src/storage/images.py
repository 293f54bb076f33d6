"""Image files, decoded to the pixels that TensorFlow's decoders give."""

from __future__ import annotations

import contextlib
import functools
import io
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt
import simplejpeg
from PIL import ExifTags, Image, UnidentifiedImageError
from pyspng.lib import c as spng

from pixgraph._src.storage.atomic import replacing

Pixels: TypeAlias = npt.NDArray[Any]

FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF")

# For each EXIF orientation, how to turn the stored pixels upright: swap the axes or not, and then
# the step along y and along x.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
_PNG_BIT_DEPTH_AT = 24


def is_image(path: Path) -> bool:
    """Tell by its first bytes whether a file is in one of the formats that are read."""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(path, formats=FORMATS):
            return True
    except Exception as error:  # Any other error is one for `read_image` to report.
        return not isinstance(error, OSError)


def read_image(path: Path, channels: int, *, upright: bool = True) -> Pixels:
    """Return [height, width, channels] of uint8 or, from 16-bit PNG or grey TIFF, uint16.

    The channels are grey, grey and alpha, RGB or RGBA. Alpha is dropped, or added opaque, and
    never blended. An animation gives its first frame. A bad file raises OSError or ValueError.
    """
    data = path.read_bytes()
    try:
        # Pillow warns of large images and of damaged metadata, and reads both well enough.
        with warnings.catch_warnings(action="ignore"):
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            orientation = _orientation(image)
            pixels = _decode(image, data, grey=channels < 3)
    except UnidentifiedImageError:
        known = f"it is not an image that can be read. The formats are {', '.join(FORMATS)}."
        raise ValueError(known if data else "the file is empty.") from None
    except MemoryError:
        raise
    except Exception as error:  # Pillow meets a damaged file with errors of many classes.
        raise ValueError(f"the image cannot be decoded: {error}") from None

    if image.format == "TIFF":  # Pillow has turned this one already.
        orientation = 1 if upright else {6: 8, 8: 6}.get(orientation, orientation)
    elif not upright:
        orientation = 1
    swap, down, across = _UPRIGHT.get(orientation, (False, 1, 1))
    return _with_channels((pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across], channels)


def write_png(path: Path, pixels: Pixels) -> None:
    """Write uint8 pixels of shape [height, width], or with 1, 3 or 4 channels."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    with replacing(path) as file:
        image.save(file, "PNG", compress_level=3)  # Near the default's size, in far less time.


def _orientation(image: Image.Image) -> int:
    if image.format == "PNG":
        image.load()  # The tag may follow the pixels, and a fault in those must not pass.
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged metadata is no reason to lose a photo.
        return 1


def _decode(image: Image.Image, data: bytes, grey: bool) -> Pixels:
    if image.format in ("JPEG", "MPO"):
        return _decode_jpeg(image, data, "GRAY" if grey and image.mode != "CMYK" else "RGB")
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)[..., None]
    if image.format == "PNG" and data[_PNG_BIT_DEPTH_AT] == 16:
        # Pillow would keep only 8 bits, and pyspng's own `load` fails on grey with alpha.
        pixels: Pixels = spng.spng_decode_image_bytes(data, spng.SPNG_FMT_RGBA16)
        return pixels
    if image.mode in ("I", "F"):
        raise ValueError("its pixels are 32-bit numbers, which have no agreed range.")
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))


def _decode_jpeg(image: Image.Image, data: bytes, colorspace: str) -> Pixels:
    # The fast DCT is TensorFlow's default. Pillow has only the accurate one.
    decode: Callable[..., Pixels] = functools.partial(
        simplejpeg.decode_jpeg, data, colorspace, fastdct=True
    )
    with contextlib.suppress(ValueError):
        return decode(strict=True)
    # Like TensorFlow, and unlike simplejpeg, Pillow tells a truncated file from harmless flaws.
    image.load()
    with contextlib.suppress(ValueError):
        return decode(strict=False)
    return np.asarray(image.convert("RGB"))  # For flawed headers, and for rare chroma layouts.


def _with_channels(pixels: Pixels, channels: int) -> Pixels:
    if pixels.shape[2] == channels:
        return pixels
    colour = pixels[..., : 1 if pixels.shape[2] < 3 else 3]
    if channels >= 3:
        colour = np.broadcast_to(colour, (*colour.shape[:2], 3))
    elif colour.shape[2] == 3:  # libpng's weights and rounding, which are not Pillow's.
        rounding = 1 << 14 if pixels.dtype == np.uint16 else 0
        luma = (colour @ np.array([9797, 19234, 3737], np.uint32) + rounding) >> 15
        colour = luma.astype(pixels.dtype)[..., None]
    if channels in (1, 3):
        return colour
    opaque = np.full_like(pixels[..., :1], np.iinfo(pixels.dtype).max)
    return np.concat([colour, pixels[..., -1:] if pixels.shape[2] in (2, 4) else opaque], axis=2)
