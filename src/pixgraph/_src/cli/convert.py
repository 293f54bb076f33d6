"""`pixgraph convert`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated

import typer

from pixgraph._src.batch.plugins import load_plugins
from pixgraph._src.cli import feeding
from pixgraph._src.cli.options import (
    AllowFileIo,
    Checkpoint,
    ModelPath,
    Plugins,
    Tags,
    Timeout,
    split_tags,
)
from pixgraph._src.cli.output import errors_as_messages, print_lines, visible
from pixgraph._src.converting.checking import Check
from pixgraph._src.converting.formats import Conversion, Format
from pixgraph._src.converting.parts import Source
from pixgraph._src.core import deadlines
from pixgraph._src.core.shapes import Dims


def convert(
    model: ModelPath,
    out: Annotated[Path, typer.Argument(readable=False, help="The folder or file to write.")],
    to: Annotated[Format, typer.Option(help="The format.")],
    signature: feeding.SignatureKey = None,
    tags: Tags = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="NAME", help="A tensor at which to start. Repeatable."),
    ] = None,
    outputs: feeding.Outputs = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Make an input a constant. Repeatable."),
    ] = None,
    shapes: Annotated[
        list[str] | None,
        typer.Option(
            "--shape",
            metavar="[KEY=]1,224,224,3",
            help="For ONNX, fix an input's sizes. ? is open.",
        ),
    ] = None,
    keep_custom_ops: Annotated[
        bool,
        typer.Option("--keep-custom-ops", help="Write ops that stock TensorFlow 2 lacks."),
    ] = False,
    check: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="Run both models on this, and print the difference."),
    ] = None,
    example_key: feeding.ExampleKey = None,
    resize: feeding.Resize = None,
    mean: feeding.Mean = None,
    scale: feeding.Scale = None,
    checkpoint: Checkpoint = None,
    plugins: Plugins = None,
    allow_file_io: AllowFileIo = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
    timeout: Timeout = None,
) -> None:
    """Write a model as a SavedModel for TensorFlow 2, a frozen graph, ONNX, or its weights."""
    with errors_as_messages(), deadlines.timeout(timeout):
        request = feeding.parse_request(signature, None, outputs, settings)
        preparation = feeding.parse_preparation(True, example_key, resize, mean, scale)
        if check is None and (example_key or resize or mean or scale):
            raise ValueError(
                "--example-key, --resize, --mean and --scale prepare the image of --check, and "
                "change nothing in the model."
            )
        if check and to is Format.NPZ:
            raise ValueError("--check runs a model, and --to npz writes only weights.")
        load_plugins(plugins)
        cut = signature, inputs or (), request.outputs, request.settings
        source = Source(model, split_tags(tags), checkpoint, *cut, allow_file_io)
        sizes = dict(map(_shape, shapes or ()))
        options = {"overwrite": overwrite, "keeps_custom_ops": keep_custom_ops}
        conversion = Conversion(source, out, to, sizes, **options)
        checker = Check(source, check, preparation, sizes) if check else None
        written = conversion.write()
        print_lines(map(visible, [f"Wrote {out}", *(f"  {line}" for line in written.summary)]))
        if checker and written.runner:
            found = checker.differences(written.runner(checker.signature_key))
            worst = max(found, key=lambda difference: difference.largest)
            where = f"in {worst.key}, whose values reach {worst.magnitude:.3g}"
            print_lines([visible(f"Largest difference: {worst.largest:.3g}, {where}.")])


def _shape(text: str) -> tuple[str, Dims]:
    key, _, sizes = text.rpartition("=")
    parts = re.split(r"[,x]", sizes.strip("[]() ").replace(" ", ""))
    if not all(re.fullmatch(r"\?|-1|None|[1-9]\d{0,8}", part) for part in parts):
        raise ValueError(
            f"--shape takes sizes, with ? for an open one, as in ?,224,224,3. Got {text!r}."
        )
    return key, tuple(int(part) if part.isdecimal() else None for part in parts)
