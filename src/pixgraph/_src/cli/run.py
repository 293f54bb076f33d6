"""`pixgraph run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.job import Job
from pixgraph._src.batch.results import INDEX
from pixgraph._src.cli.output import SOME_FAILED, errors_as_messages, say, with_progress


def run(
    model: Annotated[Path, typer.Argument(help="A SavedModel's folder.")],
    inputs: Annotated[
        list[Path],
        typer.Argument(readable=False, help="Image files, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    signature: Annotated[
        str | None, typer.Option(metavar="KEY", help="Which signature, if there is a choice.")
    ] = None,
    tags: Annotated[
        str | None, typer.Option(metavar="A,B", help="Which graph, if there is a choice.")
    ] = None,
    exif: Annotated[bool, typer.Option(help="Turn each image upright by its EXIF tag.")] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results.")
    ] = False,
) -> None:
    """Run a model on each image, and write a line for each to DIR/results.jsonl.

    Exits with 0 if all ran, 1 if some failed, and 2 for a wrong call or an unusable model.
    """
    tag_set = None if tags is None else tags.replace(",", " ").split()
    failed = 0
    with errors_as_messages():
        job = Job(
            model, inputs, out, signature=signature, tags=tag_set, upright=exif, overwrite=overwrite
        )
        for line in with_progress(job.run(), len(job.inputs)):
            if "error" in line:
                failed += 1
                say(f"pixgraph: {line['input']}: {line['error']}")
    skipped = f", {job.skipped} other files skipped" if job.skipped else ""
    say(f"{len(job.inputs) - failed} ran, {failed} failed{skipped}. Results: {out / INDEX}")
    raise typer.Exit(SOME_FAILED if failed else 0)
