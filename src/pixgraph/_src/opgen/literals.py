"""Values as Python source. Text from a file reaches a module only through these."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.shapes import TensorShape

WIDTH = 88


def string(text: str) -> str:
    # A surrogate stands for a byte that is not UTF-8, and repr spells it out.
    spelt = repr(text)
    return spelt if '"' in text else f'"{spelt[1:-1]}"'


def long_string(text: str, width: int) -> list[str]:
    """Return literals that join to `text`, which is one line with no tabs."""
    return list(map(string, textwrap.wrap(text, width, drop_whitespace=False)))


def docstring(text: str) -> str:
    """Return a function's docstring, indented. `text` ends in a newline."""
    lines = ["".join(map(_in_docstring, line.rstrip())) for line in text.split("\n")]
    escaped = "\n".join(lines).replace('"""', r"\"\"\"")
    return textwrap.indent(f'"""{escaped}"""', "    ")


def _in_docstring(character: str) -> str:
    is_plain = character.isprintable() and character != "\\"
    return character if is_plain else repr(character)[1:-1]


def value(item: Any, qualified: Callable[[str], str]) -> str:
    """Return an attr's value, unless it is a tensor or a function."""
    if isinstance(item, TensorShape):
        return "None" if item.rank is None else value(tuple(item.as_list()), qualified)
    if isinstance(item, tuple):
        return f"({', '.join(value(x, qualified) for x in item)}{',' * (len(item) == 1)})"
    if isinstance(item, float) and not math.isfinite(item):
        return "-" * (item < 0) + qualified("inf" if math.isinf(item) else "nan")
    if isinstance(item, float):
        return repr(float(str(np.float32(item))))  # The shortest that is the same float32.
    if isinstance(item, DType | str):
        return string(item if isinstance(item, str) else item.name)
    return repr(item)


def bracketed(head: str, items: Sequence[str], tail: str, indent: int = 0) -> str:
    """Lay out a list on one line if it fits, and else on lines of its own."""
    joined = ", ".join(items)
    is_flat = "\n" not in joined
    if not items or (is_flat and indent + len(head + joined + tail) <= WIDTH):
        return head + joined + tail
    fits = is_flat and indent + 4 + len(joined) <= WIDTH
    inside = joined if fits else ",\n".join(items) + ","
    return f"{head}\n{textwrap.indent(inside, '    ')}\n{tail}"
