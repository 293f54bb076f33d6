"""`pixgraph run`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.choosing import Request, open_model
from pixgraph._src.batch.job import Job
from pixgraph._src.batch.preparing import Preparation
from pixgraph._src.batch.results import INDEX
from pixgraph._src.cli.options import Checkpoint, ModelPath, Plugins, Tags, split_tags
from pixgraph._src.cli.output import SOME_FAILED, errors_as_messages, say, with_progress
from pixgraph._src.cli.plugins import load_plugins


def run(
    model: ModelPath,
    inputs: Annotated[
        list[Path],
        typer.Argument(readable=False, help="Image files, or folders of them."),
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")],
    signature: Annotated[
        str | None, typer.Option(metavar="KEY", help="Which signature, if there is a choice.")
    ] = None,
    tags: Tags = None,
    image_input: Annotated[
        str | None,
        typer.Option("--input", metavar="NAME", help="The key or tensor that gets the image."),
    ] = None,
    outputs: Annotated[
        list[str] | None,
        typer.Option("--output", metavar="NAME", help="A key or tensor to compute. Repeatable."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="Another input: a literal or a .npy file. Repeatable.",
        ),
    ] = None,
    example_key: Annotated[
        str | None,
        typer.Option(metavar="KEY", help="Wrap each file's bytes in an Example, as this feature."),
    ] = None,
    resize: Annotated[
        str | None, typer.Option(metavar="HxW", help="Stretch each image to this size first.")
    ] = None,
    mean: Annotated[
        str | None,
        typer.Option(metavar="M", help="Subtract this, or R,G,B, from pixels of 0 to 255."),
    ] = None,
    scale: Annotated[
        str | None,
        typer.Option(
            metavar="S",
            help="Then multiply by this. It is 1/255, so pass 1 if the model takes 0 to 255.",
        ),
    ] = None,
    checkpoint: Checkpoint = None,
    plugins: Plugins = None,
    allow_file_io: Annotated[
        bool, typer.Option("--allow-file-io", help="Let the model read and write any file.")
    ] = False,
    exif: Annotated[bool, typer.Option(help="Turn each image upright by its EXIF tag.")] = True,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace earlier results.")
    ] = False,
) -> None:
    """Run a model on each image, and write a line for each to DIR/results.jsonl.

    Exits with 0 if all ran, 1 if some failed, and 2 for a wrong call or an unusable model.
    """
    failed = 0
    with errors_as_messages():
        request = Request(signature, image_input, outputs or (), dict(map(_pair, settings or ())))
        preparation = Preparation(
            exif, example_key, _size(resize), _numbers("--mean", mean), _numbers("--scale", scale)
        )
        load_plugins(plugins)
        opened = open_model(model, split_tags(tags), checkpoint, allow_file_io=allow_file_io)
        job = Job(opened, request, inputs, out, preparation, overwrite=overwrite)
        for line in with_progress(job.run(), len(job.inputs)):
            if "error" in line:
                failed += 1
                say(f"pixgraph: {line['input']}: {line['error']}")
    skipped = f", {job.skipped} other files skipped" if job.skipped else ""
    say(f"{len(job.inputs) - failed} ran, {failed} failed{skipped}. Results: {out / INDEX}")
    raise typer.Exit(SOME_FAILED if failed else 0)


def _pair(setting: str) -> tuple[str, str]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise ValueError(f"--set takes KEY=VALUE, got {setting!r}.")
    return key, value


def _size(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (sides := re.fullmatch(r"([1-9]\d{0,5})[xX]([1-9]\d{0,5})", text)):
        raise ValueError(f"--resize takes a height and a width, as in 224x224, got {text!r}.")
    return int(sides[1]), int(sides[2])


def _numbers(flag: str, text: str | None) -> list[float]:
    try:
        parts = [] if text is None else [part.partition("/") for part in text.split(",")]
        return [float(above) / float(below if slash else 1) for above, slash, below in parts]
    except (ValueError, ZeroDivisionError):
        raise ValueError(
            f"{flag} takes a number or a fraction, or one for each channel with commas between "
            f"them, got {text!r}."
        ) from None
