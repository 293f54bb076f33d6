"""How the commands print: results, errors and progress."""

from __future__ import annotations

import contextlib
import sys
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator

import typer

from pixgraph._src.batch.failures import EXPECTED_ERRORS, explain
from pixgraph._src.core.errors import InSeveralLines
from pixgraph._src.models.files import TagsError
from pixgraph._src.storage.images import ignore_pillows_warnings

SOME_FAILED, CANNOT_RUN, INTERRUPTED = 1, 2, 130


def visible(text: str) -> str:
    """Return text from a file with its control codes spelt out, so that no terminal obeys them."""
    return text if text.isprintable() else "".join(map(_spelt_out, text))


def _spelt_out(character: str) -> str:
    harmful = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    return repr(character)[1:-1] if harmful else character


def say(message: str) -> None:
    if sys.stderr:  # If it is closed, `print` would put this among the results.
        print(visible(message), file=sys.stderr)


def print_lines(lines: Iterable[str]) -> None:
    """Print a result. What the terminal's encoding lacks is spelt out."""
    if not sys.stdout:
        raise OSError("Standard output is closed.")
    encoding = sys.stdout.encoding
    for line in lines:
        print(line.encode(encoding, "backslashreplace").decode(encoding))
    sys.stdout.flush()  # A full disk is reported now, and not as Python exits.


@contextlib.contextmanager
def errors_as_messages(status: int = CANNOT_RUN, tags_flag: str = "--tags") -> Iterator[None]:
    """Print warnings and expected errors, with no trace of the code."""
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: say(f"pixgraph: warning: {message}")
            ignore_pillows_warnings()
            yield
    except BrokenPipeError:  # As into `head`. Typer ends quietly on it.
        raise
    except EXPECTED_ERRORS as error:
        hint = f" (pass one as {tags_flag})" if isinstance(error, TagsError) else ""
        message = f"pixgraph: {explain(error)}{hint}"
        for line in message.split("\n") if isinstance(error, InSeveralLines) else [message]:
            say(line)
        raise typer.Exit(status) from None


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function of how many are done, and of how many. Only a terminal shows anything."""
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda done, total: None
        return
    from rich import console, progress  # Slow to import, so a script does without.

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(*columns, console=console.Console(stderr=True, soft_wrap=True)) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
