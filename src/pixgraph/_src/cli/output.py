"""What the commands print besides their results: errors, and progress."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import typer

from pixgraph._src.batch.job import EXPECTED_ERRORS, explain

T = TypeVar("T")

SOME_FAILED, CANNOT_RUN = 1, 2


def say(message: str) -> None:
    """Print to standard error. Control codes in a file's name are shown, and not obeyed."""
    print(re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda m: repr(m[0])[1:-1], message), file=sys.stderr)


@contextlib.contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except EXPECTED_ERRORS as error:
        say(f"pixgraph: {explain(error)}")
        raise typer.Exit(CANNOT_RUN) from None


def with_progress(items: Iterable[T], total: int) -> Iterator[T]:
    """Yield the items, under a progress bar if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich import console, progress  # Slow to import, so a script does without.

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True)) as bar:
        yield from bar.track(items, total)
