"""The options that say how an image reaches a model, which `run` and `bench` share."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from pixgraph._src.batch.choosing import Request
from pixgraph._src.batch.preparing import Preparation

SignatureKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="Which signature, if there is a choice.")
]
ImageInput = Annotated[
    str | None,
    typer.Option("--input", metavar="NAME", help="The key or tensor that gets the image."),
]
Outputs = Annotated[
    list[str] | None,
    typer.Option("--output", metavar="NAME", help="A key or tensor to compute. Repeatable."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set", metavar="KEY=VALUE", help="Another input: a literal or a .npy file. Repeatable."
    ),
]
ExampleKey = Annotated[
    str | None,
    typer.Option(metavar="KEY", help="Wrap each file's bytes in an Example, as this feature."),
]
Resize = Annotated[
    str | None, typer.Option(metavar="HxW", help="Stretch each image to this size first.")
]
Mean = Annotated[
    str | None, typer.Option(metavar="M", help="Subtract this, or R,G,B, from pixels of 0 to 255.")
]
Scale = Annotated[
    str | None,
    typer.Option(
        metavar="S",
        help="Then multiply by this. It is 1/255, so pass 1 if the model takes 0 to 255.",
    ),
]
Exif = Annotated[bool, typer.Option(help="Turn each image upright by its EXIF tag.")]


def parse_request(
    signature: SignatureKey, image_input: ImageInput, outputs: Outputs, settings: Settings
) -> Request:
    return Request(signature, image_input, outputs or (), dict(map(_pair, settings or ())))


def parse_preparation(
    exif: Exif, example_key: ExampleKey, resize: Resize, mean: Mean, scale: Scale
) -> Preparation:
    means, scales = _numbers("--mean", mean), _numbers("--scale", scale)
    return Preparation(exif, example_key, _size(resize), means, scales)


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
