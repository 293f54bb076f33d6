"""Ops that match regular expressions, which are in RE2's syntax and match UTF-8 characters."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.strings.editing import as_bytes, each
from pixgraph._src.ops.strings.re2_syntax import compile_pattern

_GLOBAL = "replace_global: bool = true"


def _text(string: bytes) -> str:
    return string.decode(errors="surrogateescape")


def _shape(strings: Operand, *scalars: Operand) -> Shape:
    for scalar in scalars:
        scalar.with_rank(0)
    return strings.shape


@op("StaticRegexFullMatch", ["input: string"], ["output: bool"], ["pattern: string"], shape=_shape)
def StaticRegexFullMatch(strings: Array, *, pattern: str) -> Array:
    """Tell whether `pattern` matches the whole of each string."""
    compiled = compile_pattern(pattern)
    return each(lambda string: bool(compiled.fullmatch(_text(string))), strings)


@op("RegexFullMatch", ["input: string", "pattern: string"], ["output: bool"], shape=_shape)
def RegexFullMatch(strings: Array, pattern: Array) -> Array:
    """Tell whether `pattern` matches the whole of each string."""
    return StaticRegexFullMatch.kernel(strings, pattern=_text(pattern.item()))


def _matches(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Unlike Python, RE2 takes no empty match where the one before it ended."""
    position, last_end = 0, None
    while position <= len(text) and (match := pattern.search(text, position)):
        if match.end() == last_end:
            position += 1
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
    compiled = compile_pattern(pattern)
    allowed = {"\\", *map(str, range(compiled.groups + 1))}
    if not allowed.issuperset(re.findall(r"(?s)\\(.?)", rewrite)):
        raise ValueError(f"a backslash in {rewrite!r} must precede another, or a group's number.")
    template = re.sub(r"\\(.)", lambda x: x[0] if x[1] == "\\" else rf"\g<{x[1]}>", rewrite)

    def replace(string: bytes) -> bytes:
        text, parts, done = _text(string), [], 0
        for match in _matches(compiled, text):
            parts += [text[done : match.start()], match.expand(template)]
            done = match.end()
            if not replace_global:
                break
        return as_bytes("".join(parts) + text[done:])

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
