"""`pixgraph demo`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.cli.output import errors_as_messages


def demo(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PNG to write.")] = Path(
        "pixgraph-demo.png"
    ),
) -> None:
    """Straighten a picture of a tray, label its parts and match them to their places."""
    from pixgraph._src.demo.sheet import write_demo  # Other commands need not load its fonts.

    with errors_as_messages():
        typer.echo(write_demo(out))
    typer.echo(f"Wrote {out}")
