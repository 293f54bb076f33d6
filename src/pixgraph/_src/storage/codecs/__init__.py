"""Image formats, a module to each, that give the pixels of TensorFlow's decoders.

They work on bytes, refuse with a ValueError, and import their libraries on first use. Each `decode`
takes `sample_bytes`, the size of a sample as the caller will hold it, for the limit on bytes.
"""

from __future__ import annotations

import re

_SIGNATURES = re.compile(
    rb"(?P<JPEG>\xff\xd8\xff)|(?P<PNG>\x89PNG\r\n\x1a\n)|(?P<GIF>GIF8)|(?P<BMP>BM)"
    rb"|(?P<WebP>RIFF....WEBP)",
    re.DOTALL,
)


def format_of(data: bytes) -> str:
    """Tell a file's format by its first bytes."""
    match = _SIGNATURES.match(data)
    if match and match.lastgroup:
        return match.lastgroup
    if not data:
        raise ValueError("the file is empty.")
    known = ", ".join(_SIGNATURES.groupindex)
    raise ValueError(f"expected an image in one of {known}, got a file that starts {data[:16]!r}.")
