"""The arguments that several commands take."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.cli import watchdog

ModelPath = Annotated[
    Path, typer.Argument(help="A SavedModel, a checkpoint with its .meta, or a frozen graph.")
]
Tags = Annotated[str | None, typer.Option(metavar="A,B", help="Which graph, if there is a choice.")]
Checkpoint = Annotated[
    Path | None,
    typer.Option(metavar="PATH", help="The variables' values, if not the model's own."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", metavar="FILE.py", help="Python that registers ops. Repeatable."),
]
BACKEND_HELP = "auto, reference or xla. The default is $PIXGRAPH_BACKEND, or else auto."
Backend = Annotated[str | None, typer.Option(metavar="NAME", help=BACKEND_HELP)]
AllowFileIo = Annotated[
    bool, typer.Option("--allow-file-io", help="Let the model read and write any file.")
]
TIMEOUT_HELP = "Give up after this long."
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", callback=watchdog.expect, help=TIMEOUT_HELP)
]


def split_tags(tags: str | None) -> list[str] | None:
    return None if tags is None else tags.replace(",", " ").split()
