"""RE2's patterns, which models hold, as Python's. The two read the same text differently."""

from __future__ import annotations

import functools
import itertools
import re
import sys
import unicodedata

from pixgraph._src.core.errors import UnimplementedError

_ESCAPE = r"\\(?:[pPx]\{[^}]*\}|[pP].|x..|0[0-7]{0,2}|[1-7][0-7]{1,2}|.)"
_MEMBER = rf"\[:\^?[a-z]+:\]|{_ESCAPE}|."
_TOKEN = rf"""(?sx)
    \\Q(?P<quoted>.*?)(?:\\E|\Z)
  | \[(?P<negated>\^?+)(?P<members>(?>{_MEMBER})(?>(?!\])(?:{_MEMBER}))*+)\]
  | \(\?(?P<on>[imsU]*)(?:-(?P<off>[imsU]+))?(?P<scope>[:)])
  | (?P<group>\((?:\?P?<\w+>|(?!\?)))
  | (?P<repeat>[*+?]|\{{[0-9]+(?:,[0-9]*)?\}})(?P<lazy>\?)?(?P<again>[*+?])?
  | {_ESCAPE} | .
"""
_ASCII_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\0-\x7f",
    "blank": r"\t ",
    "cntrl": r"\0-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": "0-9A-Za-z_",
    "xdigit": "0-9A-Fa-f",
    "d": "0-9",
    "s": r"\t\n\f\r ",
    "w": "0-9A-Za-z_",
}
# What each matches with no flag, and the flag that makes it match as it does in Python.
_FLAGGED = {".": (".", "s"), "^": (r"\A", "m"), "$": (r"\Z", "m")}
_ASSERTIONS = {r"\A": r"\A", r"\z": r"\Z", r"\b": r"(?a:\b)", r"\B": r"(?a:(?!\b))"}


@functools.lru_cache(maxsize=256)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(_translate(pattern))
    except (re.error, IndexError, KeyError) as error:
        raise ValueError(f"{pattern!r} is not a valid pattern: {error}.") from None


def _translate(pattern: str) -> str:
    """RE2's flags may change anywhere, so each atom is given its own."""
    parts, scopes = [], [set[str]()]
    for match in re.finditer(_TOKEN, pattern):
        token, flags = match[0], scopes[-1]
        if match["scope"]:
            changed = (flags | set(match["on"])) - set(match["off"] or "")
            scopes[-1:] = [changed] if match["scope"] == ")" else [flags, changed]
            parts.append("" if match["scope"] == ")" else "(?:")
        elif match["group"]:
            scopes.append(flags)
            parts.append("(")
        elif token in ")|":
            del scopes[max(len(scopes) - (token == ")"), 1) :]
            parts.append(token)
        elif match["again"] or token in ("(", "[", "\\"):
            raise re.error(f"RE2 has no {pattern[match.start() : match.start() + 4]}")
        elif match["repeat"]:
            parts.append(match["repeat"] + "?" * (bool(match["lazy"]) != ("U" in flags)))
        elif token in _FLAGGED:
            plain, flag = _FLAGGED[token]
            parts.append(f"(?{flag}:{token})" if flag in flags else f"(?:{plain})")
        else:
            parts += [f"(?i:{atom})" if "i" in flags else atom for atom in _atoms(match)]
    return "".join(parts)


def _atoms(match: re.Match[str]) -> list[str]:
    if match["quoted"] is not None:
        return list(map(re.escape, match["quoted"]))
    if not match["members"]:
        return [_ASSERTIONS.get(match[0]) or f"[{_member(match[0])}]"]
    members = re.findall(rf"(?s)((?>{_MEMBER}))(?:-({_MEMBER}))?", match["members"])
    return [f"[{match['negated']}{''.join(itertools.starmap(_span, members))}]"]


def _span(first: str, last: str) -> str:
    is_class = re.match(r"\[:|\\[dswpDSWP]", first)
    return _member(first) + (last and (r"\-" if is_class else "-") + _member(last))


def _member(token: str) -> str:
    """Return a character or a named class, as it stands between Python's brackets."""
    if len(token) == 1:
        return re.escape(token)
    if token.startswith("[:"):
        return _ranges(token.strip("[:^]"), unicode=False, negated="^" in token)
    letter, name = token[1], token[2:].strip("{^}")
    if letter in "dswDSW":
        return _ranges(letter.lower(), unicode=False, negated=letter.isupper())
    if letter in "pP":
        return _ranges(name, unicode=True, negated=(letter == "P") != ("^" in token))
    if letter == "x" or letter == "0" or name:
        return rf"\U{int(name, 16) if letter == 'x' else int(token[1:], 8):08x}"
    if letter.isalnum() and letter not in "afnrtv":
        raise re.error(f"the escape {token} is not known")
    return token


@functools.cache
def _ranges(name: str, *, unicode: bool, negated: bool) -> str:
    """Spell out a class, since Python has few of them, and cannot negate one within brackets."""
    if not unicode:
        found = re.compile(f"[{_ASCII_CLASSES[name]}]").match
        inside = [*(bool(found(chr(code))) for code in range(128)), False]
    else:
        kinds = map(unicodedata.category, map(chr, range(sys.maxunicode + 1)))
        inside = [name == "Any" or (kind.startswith(name) and kind != "Cn") for kind in kinds]
        if not any(inside):
            message = rf"\p{{{name}}} is not a general category, and scripts are not supported."
            raise UnimplementedError(None, None, message)
    edges = [code for code, x in enumerate(inside) if x != (inside[code - 1] if code else negated)]
    spans = itertools.zip_longest(edges[::2], edges[1::2], fillvalue=sys.maxunicode + 1)
    return "".join(rf"\U{start:08x}-\U{stop - 1:08x}" for start, stop in spans)
