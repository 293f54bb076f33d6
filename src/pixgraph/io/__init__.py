"""`tf.io`: local files, and images as bytes."""

from pixgraph._src.api.io import (
    decode_image,
    decode_raw,
    encode_png,
    is_jpeg,
    read_file,
    write_file,
)
from pixgraph._src.models.exporting import write_graph
from pixgraph._src.opgen.generated_functions import decode_webp
from pixgraph._src.opgen.generated_ops import (
    decode_and_crop_jpeg,
    decode_base64,
    decode_bmp,
    decode_compressed,
    decode_gif,
    decode_jpeg,
    decode_png,
    encode_base64,
    encode_jpeg,
    extract_jpeg_shape,
)
from pixgraph.io import gfile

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
