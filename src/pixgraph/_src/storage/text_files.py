"""Messages that people write by hand, whose errors must say on which line they are."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from google.protobuf import message, text_format

from pixgraph._src.core.concurrency import cached_property

M = TypeVar("M", bound=message.Message)

# Fields and their indices, from the top: ("op", 3, "attr", 0) is the first attr of the fourth op.
Route: TypeAlias = tuple[str | int, ...]


@dataclass(eq=False)
class TextFile:
    path: Path
    text: str = ""  # Empty for a binary file, which has no lines.

    @classmethod
    def read(cls, path: Path) -> TextFile:
        try:
            return cls(path, path.read_text("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(f"{path}:{line}: this is not UTF-8 text.") from None

    def parse(self, kind: type[M]) -> M:
        try:
            return text_format.Parse(self.text, kind())
        except text_format.ParseError as error:
            line = error.GetLine() or len(self.text.splitlines())
            cause = re.sub(r"^\d+:\d+ : ", "", str(error)).replace('"pixgraph.', '"')
            raise ValueError(f"{self.path}:{line}: {cause}") from None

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
