"""Text files that people write by hand, whose errors must say on which line they are."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from google.protobuf import message, text_format

from pixgraph._src.core import limits
from pixgraph._src.core.concurrency import cached_property

M = TypeVar("M", bound=message.Message)

# Fields and their indices, from the top: ("op", 3, "attr", 0) is the first attr of the fourth op.
Route: TypeAlias = tuple[str | int, ...]


NOT_UTF8 = "this is not UTF-8 text. Save the file as UTF-8."
# The parser lets some of its own failures through, and recurses on the depth of a message.
PARSE_FAILURES = (text_format.ParseError, ValueError, RecursionError)
_LONGEST_CAUSE = 400
_DEEPEST_MESSAGE = 100  # Protobuf reads none deeper in binary form, which a copy goes through.
_NO_BRACKETS = re.compile(
    r"""(?:[^{}<>"'#]++|"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|#.*+)++"""
)


def check_nesting(path: Path, text: str) -> None:
    """Refuse text that nests too deeply, ahead of the parser, which recurses."""
    steps = (1 if x in "{<" else -1 for x in _NO_BRACKETS.sub("", text))
    depth = max(itertools.accumulate(steps), default=0)
    if depth > limits.current.nesting_depth:
        raise limits.exceeded("nesting_depth", f"The messages of {path} nest {depth:,} deep")
    if depth > _DEEPEST_MESSAGE:
        raise ValueError(f"its messages nest too deeply: {depth:,}, where protobuf reads 100.")


def explain(error: Exception, text: str = "") -> tuple[int, str]:
    """Return the line and the cause of a failure to decode or parse. The line is 0 if unknown."""
    if isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8" and not text:
        return error.object.count(b"\n", 0, error.start) + 1, NOT_UTF8
    if isinstance(error, RecursionError):
        return 0, "its messages nest too deeply."
    line = error.GetLine() if isinstance(error, text_format.ParseError) else 0
    cause = re.sub(r"^\d+:\d+ : ", "", str(error)).replace('"pixgraph.', '"')
    if len(cause) > _LONGEST_CAUSE:  # It quotes the line, which may hold a whole tensor.
        cause = f"{cause[: _LONGEST_CAUSE // 2]} ... {cause[-_LONGEST_CAUSE // 2 :]}"
    return len(text.splitlines()) if line is None else line, cause


def located(path: Path, line: int, cause: str) -> str:
    return f"{path}:{line}: {cause}" if line else f"{path}: {cause}"


@dataclass(eq=False)
class TextFile:
    path: Path
    text: str = ""  # Empty for a binary file, which has no lines.

    @classmethod
    def read(cls, path: Path) -> TextFile:
        limits.check_bytes(path.stat().st_size, str(path))
        try:
            text = path.read_text("utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(located(path, *explain(error))) from None
        if (at := text.find("\0")) >= 0:
            raise ValueError(located(path, text.count("\n", 0, at) + 1, NOT_UTF8))
        return cls(path, text)

    def parse(self, kind: type[M]) -> M:
        try:
            check_nesting(self.path, self.text)
            return text_format.Parse(self.text, kind())
        except PARSE_FAILURES as error:
            raise ValueError(located(self.path, *explain(error, self.text))) from None

    @cached_property
    def lines(self) -> dict[Route, int]:
        """Where each message starts. The parser does not say, so this reads the tokens again."""
        tokens: Any = text_format.Tokenizer(self.text.split("\n"))
        found: dict[Route, int] = {}
        counts: Counter[Route] = Counter()
        route: Route = ()
        field: str | int = ""
        while not tokens.AtEnd():
            if tokens.token in ("{", "<"):
                counts[*route, field] += 1
                route = (*route, field, counts[*route, field] - 1)
                found[route] = tokens.ParseError("").GetLine()
            elif tokens.token in ("}", ">"):
                route, field = route[:-2], route[-2]  # In a list, the next has the same field.
            elif tokens.token.isidentifier():
                field = tokens.token
            tokens.NextToken()
        return found


@dataclass(frozen=True)
class Place:
    """Of a message in a file. As text, it is the file and the line."""

    file: TextFile
    route: Route

    def inside(self, field: str, index: int) -> Place:
        return Place(self.file, (*self.route, field, index))

    def __str__(self) -> str:
        line = self.file.lines.get(self.route)
        return f"{self.file.path}:{line}" if line else str(self.file.path)
