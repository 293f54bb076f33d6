"""Python's names for what an OpDef names. An OpDef's own can be any text."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections.abc import Container


def identifier(name: str, taken: Container[str] = ()) -> str:
    """Return `name`, changed as little as Python and the `taken` names allow."""
    normal = unicodedata.normalize("NFKC", name)  # As Python's parser does.
    spelt = "".join(c if f"_{c}".isidentifier() and c.isprintable() else "_" for c in normal)
    if not spelt.isidentifier() or spelt.startswith("__"):  # Such as __all__ or __debug__.
        spelt = f"x{spelt}"
    while keyword.iskeyword(spelt) or spelt in taken:
        spelt += "_"
    return spelt


def snake_case(op_name: str) -> str:
    joined = op_name.replace(">", "")  # As in Addons>Resampler.
    return re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W_])(?=[A-Z][a-z])", "_", joined).lower()
