"""The functions of `pg.io` that are more than one op's wrapper."""

from __future__ import annotations

import os

from pixgraph._src.api.image.colour import convert_image_dtype
from pixgraph._src.core import dtypes
from pixgraph._src.core.dispatch import convert_to_tensor
from pixgraph._src.core.foreign import bridged
from pixgraph._src.core.graph import Operation
from pixgraph._src.core.tensor import Tensor, TensorLike
from pixgraph._src.opgen import generated_ops as ops


def _file_name(filename: TensorLike | os.PathLike[str]) -> TensorLike:
    return os.fsencode(filename) if isinstance(filename, str | os.PathLike) else filename


def read_file(filename: TensorLike | os.PathLike[str], name: str | None = None) -> Tensor:
    """Return a local file's bytes, as a scalar string."""
    return ops.read_file(_file_name(filename), name)


def write_file(
    filename: TensorLike | os.PathLike[str], contents: TensorLike, name: str | None = None
) -> Operation | None:
    """Write a scalar string as a local file, which is whole or absent. Missing folders are made."""
    return ops.write_file(_file_name(filename), contents, name)


@bridged
def decode_image(
    contents: TensorLike,
    channels: int | None = None,
    dtype: dtypes.DTypeLike = dtypes.uint8,
    name: str | None = None,
    expand_animations: bool = True,
) -> Tensor:
    """Decode a JPEG, PNG, BMP, GIF or WebP, whichever the bytes are. EXIF rotation is ignored.

    Returns
    -------
    image : tensor of shape (height, width, channels)
        Floats are in [0, 1]. A GIF or a WebP has a leading axis of frames, even if it has just
        one. Without `expand_animations` it gives its first frame, so the rank is always 3.

    Examples
    --------
    >>> file = pg.io.encode_png(np.array([[[0], [255]]], np.uint8))
    >>> pg.io.decode_image(file, channels=3, dtype=pg.float32).numpy().tolist()
    [[[0.0, 0.0, 0.0], [1.0, 1.0, 1.0]]]
    """
    if dtypes.as_dtype(dtype) in (dtypes.uint8, dtypes.uint16, dtypes.float32):
        return ops.decode_image(contents, channels, dtype, expand_animations, name)
    image = ops.decode_image(contents, channels, dtypes.uint16, expand_animations)
    return convert_image_dtype(image, dtype, name=name)


@bridged
def is_jpeg(contents: TensorLike, name: str | None = None) -> Tensor:
    """Tell whether each string starts as a JPEG does."""
    return ops.equal(ops.substr(contents, 0, 3), b"\xff\xd8\xff", name=name)


@bridged
def encode_png(image: TensorLike, compression: int = -1, name: str | None = None) -> Tensor:
    """Encode uint8 or uint16 [..., height, width, 1 to 4 channels], as a PNG for each image."""
    # The op alone would take an array of 0.0 and 1.0 as uint8, and write it nearly black.
    return ops.encode_png(convert_to_tensor(image), compression, name)


@bridged
def decode_raw(
    input_bytes: TensorLike,
    out_type: dtypes.DTypeLike,
    little_endian: bool = True,
    fixed_length: TensorLike | None = None,
    name: str | None = None,
) -> Tensor:
    """Read strings as numbers, along a new last axis.

    They must have one length, unless `fixed_length` cuts or pads each to that many bytes.
    """
    if fixed_length is None:
        return ops.decode_raw(input_bytes, out_type, little_endian, name)
    return ops.decode_padded_raw(input_bytes, fixed_length, out_type, little_endian, name)


@bridged
def decode_raw_v1(
    input_bytes: TensorLike | None = None,
    out_type: dtypes.DTypeLike | None = None,
    little_endian: bool = True,
    name: str | None = None,
    bytes: TensorLike | None = None,
) -> Tensor:
    """Read strings of one length as numbers. `bytes` is the old name of `input_bytes`."""
    strings = [x for x in (input_bytes, bytes) if x is not None]
    if len(strings) != 1 or out_type is None:
        raise ValueError("decode_raw takes out_type, and one of input_bytes and bytes.")
    return ops.decode_raw(strings[0], out_type, little_endian, name)
