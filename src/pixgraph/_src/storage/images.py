"""Image files, decoded to the pixels that TensorFlow's decoders give."""

from __future__ import annotations

import io
import warnings
import zlib
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from pixgraph._src.core import limits
from pixgraph._src.core.errors import ResourceExhaustedError
from pixgraph._src.storage.atomic import replacing
from pixgraph._src.storage.codecs import jpeg, png, webp
from pixgraph._src.storage.codecs.common import (
    Pixels,
    check_size,
    with_channels,
    within_pillows_limit,
)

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
_SIGNS_OF_EXIF = (b"eXIf", b"exif", b"XML:com.adobe.xmp")


def ignore_pillows_warnings() -> None:
    """It warns of large images and of damaged metadata, and reads both well enough.

    The filters belong to the process, so a read on one of many threads cannot set them itself.
    """
    warnings.filterwarnings("ignore", module=r"PIL\.")


def is_image(path: Path) -> bool:
    """Tell by its first bytes whether a file is in one of the formats that are read."""
    try:
        with Image.open(path, formats=FORMATS):
            return True
    except Exception as error:  # Any other error is one for `read_image` to report.
        return not isinstance(error, OSError)


def read_whole(path: Path) -> bytes:
    limits.check_bytes(path.stat().st_size, "the file")
    return path.read_bytes()


def read_image(path: Path, channels: int, *, upright: bool = True) -> Pixels:
    """Return [height, width, channels] of uint8 or, from 16-bit PNG or grey TIFF, uint16.

    The channels are grey, grey and alpha, RGB or RGBA. Alpha is dropped, or added opaque, and
    never blended. An animation gives its first frame. A bad file raises OSError or ValueError,
    and one that is past a limit a ResourceExhaustedError.
    """
    data = read_whole(path)
    try:
        webp.check_canvas(data)
        with within_pillows_limit():
            image = Image.open(io.BytesIO(data), formats=FORMATS)
            check_size(image.height, image.width, channels)
            orientation = _orientation(image, data)
            pixels = _decode(image, data, channels)
    except UnidentifiedImageError:
        known = f"it is not an image that can be read. The formats are {', '.join(FORMATS)}."
        raise ValueError(known if data else "the file is empty.") from None
    except (MemoryError, ResourceExhaustedError):
        raise
    except Exception as error:  # Pillow meets a damaged file with errors of many classes.
        cause = str(error).partition(" try_recover_truncated")[0]  # Which only the op has.
        raise ValueError(f"the image cannot be decoded: {cause}") from None

    if image.format == "TIFF":  # Pillow has turned this one already.
        orientation = 1 if upright else {6: 8, 8: 6}.get(orientation, orientation)
    elif not upright:
        orientation = 1
    swap, down, across = _UPRIGHT.get(orientation, (False, 1, 1))
    return with_channels((pixels.swapaxes(0, 1) if swap else pixels)[::down, ::across], channels)


def write_png(path: Path, pixels: Pixels) -> None:
    """Write uint8 pixels of shape [height, width], or with 1, 3 or 4 channels."""
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)
    with replacing(path) as file:
        # On filtered photos, runs compress as well as a search for repeats, in half the time.
        image.save(file, "PNG", compress_type=zlib.Z_RLE)


def _orientation(image: Image.Image, data: bytes) -> int:
    # Pillow decodes a whole PNG to look for the tag, which may be in a chunk of its own or in text.
    if image.format == "PNG" and not any(sign in data for sign in _SIGNS_OF_EXIF):
        return 1
    try:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))
    except Exception:  # Damaged metadata is no reason to lose a photo.
        return 1


def _decode(image: Image.Image, data: bytes, channels: int) -> Pixels:
    if image.format in ("JPEG", "MPO"):
        return jpeg.decode(data, 1 if channels < 3 and image.mode != "CMYK" else 3)
    if image.format == "PNG":
        return png.decode(data, channels, full_alpha=True)
    if image.format == "WEBP":
        return webp.decode(data, first_only=True)[0, ...]
    # GIF and BMP are read as a viewer shows them. TensorFlow drops their alpha and a BMP's palette.
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)[..., None]
    if image.mode in ("I", "F"):
        raise ValueError("its pixels are 32-bit numbers, which have no agreed range.")
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
