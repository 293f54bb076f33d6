"""`pixgraph run`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.classes import USUAL_TOP, read_labels
from pixgraph._src.batch.job import Job, run_job
from pixgraph._src.batch.journal import Line
from pixgraph._src.batch.recipe import Recipe, StoredModel
from pixgraph._src.batch.summary import Summary
from pixgraph._src.cli import feeding, watchdog
from pixgraph._src.cli.options import (
    AllowFileIo,
    Backend,
    Checkpoint,
    ModelPath,
    Plugins,
    Tags,
    split_tags,
)
from pixgraph._src.cli.output import SOME_FAILED, errors_as_messages, progress_bar, say

Inputs = Annotated[
    list[Path] | None,
    typer.Argument(
        readable=False, help="Image files, folders of them, or patterns such as '*.jpg'."
    ),
]
FilesFrom = Annotated[
    Path | None, typer.Option(metavar="FILE", help="More inputs, one on each line. - is stdin.")
]
Labels = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The classes' names, one on each line.")
]
Top = Annotated[
    int | None,
    typer.Option(
        metavar="K", min=1, help=f"List the K best classes. With --labels it is {USUAL_TOP}."
    ),
]
Batch = Annotated[
    int, typer.Option(metavar="N", min=1, help="Run up to N images of one size together.")
]
Workers = Annotated[
    int | None,
    typer.Option(metavar="N", min=1, help="Images in work at once. The default is one a core."),
]
Cluster = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler, or a `local` one."),
]
Timeout = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        callback=watchdog.expect,
        help="The most time for loading, and for each model call.",
    ),
]
Resume = Annotated[bool, typer.Option("--resume", help="Skip the inputs that are done.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Preview = Annotated[
    bool, typer.Option("--preview", help="Draw the first results in DIR/preview.png.")
]


def run(
    model: ModelPath,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    inputs: Inputs = None,
    files_from: FilesFrom = None,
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
    labels: Labels = None,
    top: Top = None,
    preview: Preview = False,
    batch: Batch = 1,
    workers: Workers = None,
    cluster: Cluster = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    timeout: Timeout = None,
) -> None:
    """Run a model on each image, and write a line for each to DIR/results.jsonl.

    Exits with 0 if all ran, 1 if some failed, and 2 for a wrong call or an unusable model.
    """
    with errors_as_messages(), progress_bar() as show:
        recipe = Recipe(
            StoredModel(model, split_tags(tags), checkpoint, allow_file_io, backend),
            feeding.parse_request(signature, image_input, outputs, settings),
            feeding.parse_preparation(exif, example_key, resize, mean, scale),
            plugins or (),
            read_labels(labels) if labels else None,
            top,
            batch,
            timeout,
        )

        def report(line: Line, so_far: Summary) -> None:
            show(so_far.ran + so_far.failed, so_far.total - so_far.resumed)
            if "error" in line:
                say(f"pixgraph: {line['input']}: {line['error']}")

        job = Job(
            recipe=recipe,
            inputs=inputs or (),
            out=out,
            files_from=files_from,
            workers=workers,
            cluster=cluster,
            overwrite=overwrite,
            resume=resume,
            preview=preview,
        )
        summary = run_job(job, report)
    say(str(summary))
    raise typer.Exit(SOME_FAILED if summary.failed else 0)
