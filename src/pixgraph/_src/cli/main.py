"""The `pixgraph` command."""

from __future__ import annotations

from typing import Annotated

import typer

from pixgraph._src.cli import watchdog
from pixgraph._src.cli.bench import bench
from pixgraph._src.cli.convert import convert
from pixgraph._src.cli.demo import demo
from pixgraph._src.cli.opgen import opgen
from pixgraph._src.cli.run import run
from pixgraph._src.cli.saved_model_cli.command import saved_model_cli
from pixgraph._src.cli.show import show
from pixgraph._src.core import native

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(show)
app.command()(run)
app.command()(bench)
app.command()(convert)
app.command(
    "saved_model_cli",
    add_help_option=False,  # It reads its own flags.
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
)(saved_model_cli)
app.command()(opgen)
app.command()(demo)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version  # Slow to import, and needed nowhere else.

        typer.echo(f"pixgraph {version('pixgraph')}, with {native.target()} kernels")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            callback=_print_version,
            is_eager=True,
            help="Show the version and the instruction set in use.",
        ),
    ] = False,
) -> None:
    """TensorFlow's image graphs, without TensorFlow."""


def main() -> None:
    watchdog.start()
    app(prog_name="pixgraph")
