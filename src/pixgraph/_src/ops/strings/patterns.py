"""Ops that match regular expressions, which are in RE2's syntax and match UTF-8 characters."""

from __future__ import annotations

import contextlib
import itertools
import re
from collections.abc import Iterator
from typing import Any

from pixgraph._src.core import limits
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.strings.editing import as_bytes, each

_GLOBAL = "replace_global: bool = true"


def _text(string: bytes) -> str:
    return string.decode(errors="surrogateescape")


def _compiled(pattern: str) -> Any:
    import re2  # Few models need it.

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(as_bytes(pattern), options)
    except re2.error as error:
        raise ValueError(f"{pattern[:80]!r} is not a pattern: {_text(error.args[0])}") from None


def _shape(strings: Operand, *scalars: Operand) -> Shape:
    for scalar in scalars:
        scalar.with_rank(0)
    return strings.shape


@op("StaticRegexFullMatch", ["input: string"], ["output: bool"], ["pattern: string"], shape=_shape)
def StaticRegexFullMatch(strings: Array, *, pattern: str) -> Array:
    """Tell whether `pattern` matches the whole of each string."""
    compiled = _compiled(pattern)
    return each(lambda string: bool(compiled.fullmatch(string)), strings)


@op("RegexFullMatch", ["input: string", "pattern: string"], ["output: bool"], shape=_shape)
def RegexFullMatch(strings: Array, pattern: Array) -> Array:
    """Tell whether `pattern` matches the whole of each string."""
    return StaticRegexFullMatch.kernel(strings, pattern=_text(pattern.item()))


def _character_length(start: bytes) -> int:
    """To RE2 a surrogate is a character too. A byte that begins none is one by itself."""
    for length in range(2, len(start) + 1) if start[:1] >= b"\x80" else ():
        with contextlib.suppress(UnicodeDecodeError):
            start[:length].decode(errors="surrogatepass")
            return length
    return 1


def _matches(pattern: Any, string: bytes) -> Iterator[Any]:
    """RE2 replaces no empty match where the one before it ended. Its `finditer` gives those."""
    position, last_end = 0, None
    while position <= len(string) and (match := pattern.search(string, position)):
        if match.end() == last_end:
            position += _character_length(string[position : position + 4])
        else:
            yield match
            position = last_end = match.end()


@op(
    "StaticRegexReplace",
    ["input: string"],
    ["output: string"],
    ["pattern: string", "rewrite: string", _GLOBAL],
    shape=_shape,
)
def StaticRegexReplace(
    strings: Array, *, pattern: str, rewrite: str, replace_global: bool
) -> Array:
    """Put `rewrite` in place of each match, or of the first. It may name groups 0 to 9."""
    compiled = _compiled(pattern)
    allowed = {"\\", *map(str, range(compiled.groups + 1))}
    if not allowed.issuperset(re.findall(r"(?s)\\(.?)", rewrite)):
        raise ValueError(f"a backslash in {rewrite!r} must precede another, or a group's number.")
    # A group's number, or bytes that stand for themselves.
    pieces = [
        int(group) if group else backslash or plain
        for group, backslash, plain in re.findall(rb"\\(\d)|\\(\\)|([^\\]+)", as_bytes(rewrite))
    ]
    growth = 0

    def replace(string: bytes) -> bytes:
        nonlocal growth
        view, parts, done = memoryview(string), [], 0
        for match in itertools.islice(_matches(compiled, string), None if replace_global else 1):
            new = [view[slice(*match.span(x))] if isinstance(x, int) else x for x in pieces]
            growth += sum(map(len, new))
            limits.check_bytes(growth, "the strings")
            parts += [view[done : match.start()], *new]
            done = match.end()
        return b"".join([*parts, view[done:]])

    return each(replace, strings)


@op(
    "RegexReplace",
    ["input: string", "pattern: string", "rewrite: string"],
    ["output: string"],
    [_GLOBAL],
    shape=_shape,
    summary=StaticRegexReplace.summary,
)
def RegexReplace(strings: Array, pattern: Array, rewrite: Array, *, replace_global: bool) -> Array:
    texts = {"pattern": _text(pattern.item()), "rewrite": _text(rewrite.item())}
    return StaticRegexReplace.kernel(strings, **texts, replace_global=replace_global)
