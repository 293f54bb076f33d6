"""`pixgraph run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.choosing import open_model
from pixgraph._src.batch.job import Job
from pixgraph._src.batch.results import INDEX
from pixgraph._src.cli import feeding
from pixgraph._src.cli.options import (
    AllowFileIo,
    Backend,
    Checkpoint,
    ModelPath,
    Plugins,
    Tags,
    split_tags,
)
from pixgraph._src.cli.output import SOME_FAILED, errors_as_messages, say, with_progress
from pixgraph._src.cli.plugins import load_plugins


def run(
    model: ModelPath,
    inputs: Annotated[
        list[Path],
        typer.Argument(readable=False, help="Image files, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    signature: feeding.SignatureKey = None,
    tags: Tags = None,
    image_input: feeding.ImageInput = None,
    outputs: feeding.Outputs = None,
    settings: feeding.Settings = None,
    example_key: feeding.ExampleKey = None,
    resize: feeding.Resize = None,
    mean: feeding.Mean = None,
    scale: feeding.Scale = None,
    checkpoint: Checkpoint = None,
    plugins: Plugins = None,
    backend: Backend = None,
    allow_file_io: AllowFileIo = False,
    exif: feeding.Exif = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results.")
    ] = False,
) -> None:
    """Run a model on each image, and write a line for each to DIR/results.jsonl.

    Exits with 0 if all ran, 1 if some failed, and 2 for a wrong call or an unusable model.
    """
    failed = 0
    with errors_as_messages():
        request = feeding.parse_request(signature, image_input, outputs, settings)
        preparation = feeding.parse_preparation(exif, example_key, resize, mean, scale)
        load_plugins(plugins)
        opened = open_model(
            model, split_tags(tags), checkpoint, allow_file_io=allow_file_io, backend=backend
        )
        job = Job(opened, request, inputs, out, preparation, overwrite=overwrite)
        for line in with_progress(job.run(), len(job.inputs)):
            if "error" in line:
                failed += 1
                say(f"pixgraph: {line['input']}: {line['error']}")
    skipped = f", {job.skipped} other files skipped" if job.skipped else ""
    say(f"{len(job.inputs) - failed} ran, {failed} failed{skipped}. Results: {out / INDEX}")
    raise typer.Exit(SOME_FAILED if failed else 0)
