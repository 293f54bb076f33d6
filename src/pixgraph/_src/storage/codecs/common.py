"""What the formats share."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from pixgraph._src.core import limits
from pixgraph._src.core.errors import InvalidArgumentError, ResourceExhaustedError

Pixels: TypeAlias = npt.NDArray[Any]

USUAL_PIXELS = limits.Limits().image_pixels


class ImageTooLargeError(ResourceExhaustedError, InvalidArgumentError):
    """It is past one of our limits. TensorFlow raises the second class past its own."""


def check_size(height: int, width: int, pixel_bytes: int, frames: int = 1) -> None:
    """Refuse the sizes that a header claims, ahead of any allocation."""
    if min(height, width) <= 0:
        raise ValueError(f"the image is empty: {height} x {width}.")
    pixels, most = height * width, limits.current.image_pixels
    found = f"the image is too large: it has {height:,} x {width:,} pixels"
    try:
        if pixels > most:
            raise limits.exceeded("image_pixels", found)
        if frames * pixels > 2 * most:  # A frame of a few bytes takes a whole canvas.
            rule = f"in each of {frames:,} frames, which together may have twice the limit"
            raise limits.exceeded("image_pixels", f"{found} {rule}")
        limits.check_bytes(frames * pixels * pixel_bytes, f"{found}, which")
    except ResourceExhaustedError as error:
        raise ImageTooLargeError(None, None, error.message) from None


def limit_is_raised() -> bool:
    """Until it is, the lower limits of TensorFlow and of Pillow hold as well."""
    return limits.current.image_pixels > USUAL_PIXELS


def past_their_limit(library: str, most: str) -> ImageTooLargeError:
    message = (
        f"the image is too large: {library} stops at {most}. To lift that, raise the limit on "
        f"pixels above {USUAL_PIXELS:,}: call pixgraph.config.set_limits(image_pixels=...) or set "
        "PIXGRAPH_MAX_IMAGE_PIXELS."
    )
    return ImageTooLargeError(None, None, message)


@contextlib.contextmanager
def within_pillows_limit() -> Iterator[None]:
    """Its readers of whole files have a limit, which is a setting of the whole process."""
    from PIL import Image

    most = limits.current.image_pixels
    if limit_is_raised() and Image.MAX_IMAGE_PIXELS:  # It refuses what has twice as many.
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, -(-most // 2))
    try:
        yield
    except Image.DecompressionBombError:
        if (theirs := 2 * (Image.MAX_IMAGE_PIXELS or 0)) < most and not limit_is_raised():
            raise past_their_limit("Pillow", f"{theirs:,} pixels") from None
        found = f"the image is too large: it has over {theirs:,} pixels"
        raise ImageTooLargeError(
            None, None, limits.exceeded("image_pixels", found).message
        ) from None


def check_not_empty(pixels: Pixels) -> None:
    if not pixels.size:
        raise ValueError(f"the image is empty: {' x '.join(map(str, pixels.shape))}.")


def fields(layout: str, data: bytes, start: int = 0) -> tuple[Any, ...]:
    try:
        return struct.unpack_from(layout, data, start)
    except struct.error:
        raise ValueError("the image is truncated or damaged.") from None


def decompress(mode: str, height: int, width: int, data: bytes, *decoder: Any) -> Pixels:
    """Return [height, width, channels] from one of Pillow's decoders, given by name and arguments.

    Its readers of whole files are passed over, since they convert pixels by other rules.
    """
    from PIL import Image

    try:
        image = Image.frombytes(mode, (width, height), data, *decoder)
    except ValueError as error:
        raise ValueError(f"the image is truncated or damaged: {error}.") from None
    return np.asarray(image).reshape(height, width, -1)


def luma(colour: Pixels, *, rounded: bool = False) -> Pixels:
    """Return grey by libpng's weights. It rounds 16 bits, and truncates 8 unless told not to."""
    half = 1 << 14 if rounded or colour.dtype == np.uint16 else 0
    weighted = colour @ np.array([[9797], [19234], [3737]], np.uint32)
    grey: Pixels = ((weighted + half) >> 15).astype(colour.dtype)
    return grey


def with_channels(
    pixels: Pixels,
    channels: int,
    *,
    to_grey: Callable[[Pixels], Pixels] = luma,
    opaque: int | None = None,
) -> Pixels:
    """Convert between grey, grey and alpha, RGB and RGBA. Alpha is never blended."""
    present = pixels.shape[-1]
    if channels in (0, present):
        return pixels
    colour = pixels[..., : 1 if present < 3 else 3]
    if channels >= 3 > present:
        colour = colour.repeat(3, axis=-1)
    elif channels < 3 <= present:
        colour = to_grey(colour)
    if channels in (1, 3):
        return colour
    alpha = pixels[..., -1:]
    if present in (1, 3):
        alpha = np.full_like(alpha, opaque or np.iinfo(pixels.dtype).max)
    return np.concat([colour, alpha], axis=-1)
