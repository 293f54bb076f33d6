"""`pixgraph bench`."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.choosing import open_model
from pixgraph._src.batch.plugins import load_plugins
from pixgraph._src.batch.timing import Timing, time_model
from pixgraph._src.cli import feeding
from pixgraph._src.cli.options import (
    AllowFileIo,
    Backend,
    Checkpoint,
    ModelPath,
    Plugins,
    Tags,
    Timeout,
    split_tags,
)
from pixgraph._src.cli.output import errors_as_messages, print_lines, visible
from pixgraph._src.core import deadlines, native


def bench(
    model: ModelPath,
    image: Annotated[
        Path | None,
        typer.Argument(readable=False, help="The default is a made-up picture of a fitting size."),
    ] = None,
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
    threads: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, max=1024, help="The default is one for each core."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with every node.")] = False,
    timeout: Timeout = None,
) -> None:
    """Time a model on one image, and show which backend runs which of its nodes."""
    with errors_as_messages(), deadlines.timeout(timeout):
        request = feeding.parse_request(signature, image_input, outputs, settings)
        preparation = feeding.parse_preparation(exif, example_key, resize, mean, scale)
        load_plugins(plugins)
        opened = open_model(
            model, split_tags(tags), checkpoint, allow_file_io=allow_file_io, backend=backend
        )
        if threads:
            native.set_num_threads(threads)
        timing = time_model(opened, request, image, preparation)
        print_lines([_json(timing)] if as_json else map(visible, _table(timing)))


def _table(timing: Timing) -> Iterator[str]:
    threads = native.num_threads()
    yield f"Input       {timing.key}: {timing.dtype} {list(timing.shape)}"
    yield f"First call  {timing.first_seconds * 1e3:.2f} ms, with compiling"
    yield (
        f"Later calls {timing.seconds * 1e3:.2f} ms, the median of {timing.calls}, "
        f"on {threads} thread{'s' * (threads > 1)}"
    )
    yield ""
    yield from timing.explanation.split("\n")


def _json(timing: Timing) -> str:
    fields = timing._asdict()
    explanation = fields.pop("explanation")
    partitions = [partition._asdict() for partition in explanation.partitions]
    more = {"partitions": partitions, "left_out": explanation.left_out}
    return json.dumps(fields | {"threads": native.num_threads()} | more, indent=2)
