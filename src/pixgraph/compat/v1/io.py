"""`tf.io`, as TensorFlow 1 had it."""

from pixgraph._src.api.io import decode_raw_v1 as decode_raw
from pixgraph._src.models.exporting import write_graph
from pixgraph.io import (
    decode_and_crop_jpeg,
    decode_base64,
    decode_bmp,
    decode_compressed,
    decode_gif,
    decode_image,
    decode_jpeg,
    decode_png,
    decode_webp,
    encode_base64,
    encode_jpeg,
    encode_png,
    extract_jpeg_shape,
    gfile,
    is_jpeg,
    read_file,
    write_file,
)

__all__ = [
    "decode_and_crop_jpeg",
    "decode_base64",
    "decode_bmp",
    "decode_compressed",
    "decode_gif",
    "decode_image",
    "decode_jpeg",
    "decode_png",
    "decode_raw",
    "decode_webp",
    "encode_base64",
    "encode_jpeg",
    "encode_png",
    "extract_jpeg_shape",
    "gfile",
    "is_jpeg",
    "read_file",
    "write_file",
    "write_graph",
]
