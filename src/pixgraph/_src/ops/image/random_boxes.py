"""The random crop of Inception-style training. Sizes are rounded in float32, as in TensorFlow."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import INDEX
from pixgraph._src.ops.philox import Blocks, Stream
from pixgraph._src.ops.random import SEEDS, random_op, stream_of_state

_INPUTS = ["image_size: T", "bounding_boxes: float", "min_object_covered: float", "seed: Tseed"]
_TYPE = "T: {signed, uint8}"
_LIMITS = [
    "aspect_ratio_range: list(float) = [0.75, 1.33]",
    "area_range: list(float) = [0.05, 1]",
    "max_attempts: int = 100",
    "use_image_if_no_bounding_boxes: bool = false",
]


def _shape(size: Operand, boxes: Operand, *others: Operand, **attrs: Any) -> tuple[Shape, ...]:
    size.with_shape(3)
    boxes.with_shape(None, None, 4)
    for other, dims in zip(others, [(), (2,)], strict=False):
        other.with_shape(*dims)
    for name, most in (("aspect_ratio_range", np.inf), ("area_range", 1)):
        if len(attrs[name]) != 2 or not all(0 < end <= most for end in attrs[name]):
            raise ValueError(f"{name} must be two numbers in (0, {most}], got {attrs[name]}.")
    if attrs["max_attempts"] < 1:
        raise ValueError(f"max_attempts must be positive, got {attrs['max_attempts']}.")
    return (3,), (3,), (1, 1, 4)


def _words(stream: Stream) -> Iterator[int]:
    for step in itertools.count(0, 8):
        deadlines.check()
        yield from stream._replace(counter=stream.counter + step).words(32).tolist()


def _attempt(words: Iterator[int], rows: int, columns: int, attrs: dict[str, Any]) -> Sequence[int]:
    """Draw a shape, then an area that allows it, then a place. Returns nothing if none fits."""
    lowest, highest = map(np.float32, attrs["aspect_ratio_range"])
    aspect = np.float32(next(words) % 2**23 / 2**23) * (highest - lowest) + lowest
    least, most = (np.float32(share) * columns * rows for share in attrs["area_range"])
    if least > most:
        return ()

    def width(height: int) -> int:
        return round(height * aspect)

    shortest, tallest = (round(np.sqrt(area / aspect)) for area in (least, most))
    if width(tallest) > columns:
        tallest = int((columns + 0.5 - 1e-7) / float(aspect))
        tallest -= width(tallest) > columns
    tallest = min(tallest, rows)
    height = shortest + next(words) % (tallest - shortest + 1) if shortest < tallest else tallest
    height += bool(height * width(height) < least)
    height -= bool(height * width(height) > most)
    sides = height, width(height)
    if not (least <= height * sides[1] <= most and 0 < height <= rows and 0 < sides[1] <= columns):
        return ()
    top, left = (
        next(words) % spare if spare else 0 for spare in (rows - height, columns - sides[1])
    )
    return top, left, top + height, left + sides[1]


def _sample(stream: Stream, size: Array, boxes: Array, covered: Any, attrs: dict[str, Any]) -> Any:
    rows, columns, _ = size.tolist()
    if not covered >= 0 or min(rows, columns) < 0:
        raise ValueError("image_size and min_object_covered must not be negative.")
    if not ((boxes >= 0) & (boxes <= 1)).all():
        raise ValueError("bounding_boxes must be in [0, 1].")
    if not boxes.size and not attrs["use_image_if_no_bounding_boxes"]:
        raise ValueError("there are no bounding_boxes. Set use_image_if_no_bounding_boxes.")
    whole, scale = (0, 0, rows, columns), np.array([rows, columns] * 2, np.float32)
    objects = (boxes.reshape(-1, 4) * scale).astype(int) if boxes.size else np.array([whole])
    areas = (objects[:, 2:] - objects[:, :2]).prod(1).astype(np.float32)

    def covers_enough(crop: Sequence[int]) -> bool:
        sides = np.minimum(objects[:, 2:], crop[2:]) - np.maximum(objects[:, :2], crop[:2])
        shared = np.maximum(sides, 0).prod(1).astype(np.float32)
        return bool(((areas >= 1) & (shared / areas >= covered)).any())

    words = _words(stream)
    attempts = (_attempt(words, rows, columns, attrs) for _ in range(attrs["max_attempts"]))
    top, left, bottom, right = crop = next(filter(covers_enough, filter(None, attempts)), whole)
    fractions = np.array([[crop]], np.float32) / scale
    return np.array([top, left, 0]), np.array([bottom - top, right - left, -1]), fractions


def _sampling(name: str, inputs: int, attrs: list[str]) -> Callable[[Rule], Op]:
    outputs = ["begin: T", "size: T", "bboxes: float"]
    all_attrs = [_TYPE, *attrs, *_LIMITS]
    register = random_op(
        name, _INPUTS[:inputs], outputs, all_attrs, shape=_shape, stateful=inputs < 4
    )

    def define(kernel: Rule) -> Op:
        definition = register(kernel)
        definition.flat_in("bounding_boxes", "min_object_covered")
        return definition

    return define


@_sampling("SampleDistortedBoundingBoxV2", 3, SEEDS)
def SampleDistortedBoundingBoxV2(
    blocks: Blocks, size: Array, boxes: Array, covered: Array, **attrs: Any
) -> Any:
    """Draw a crop that holds `min_object_covered` of one of `bounding_boxes`, or the whole image.

    Its width over its height is in `aspect_ratio_range`, and its share of the image in
    `area_range`. `begin` and `size` are for Slice, and `bboxes` is for DrawBoundingBoxes.
    """
    return _sample(
        stream_of_state(blocks, attrs["max_attempts"], attrs), size, boxes, covered, attrs
    )


@_sampling("SampleDistortedBoundingBox", 2, [*SEEDS, "min_object_covered: float = 0.1"])
def SampleDistortedBoundingBox(blocks: Blocks, size: Array, boxes: Array, **attrs: Any) -> Any:
    """Draw a crop as SampleDistortedBoundingBoxV2 does."""
    stream = stream_of_state(blocks, attrs["max_attempts"], attrs)
    return _sample(stream, size, boxes, attrs["min_object_covered"], attrs)


@_sampling("StatelessSampleDistortedBoundingBox", 4, [f"Tseed: {INDEX}"])
def StatelessSampleDistortedBoundingBox(
    blocks: Blocks, size: Array, boxes: Array, covered: Array, seed: list[int], **attrs: Any
) -> Any:
    """Draw a crop as SampleDistortedBoundingBoxV2 does, from `seed`'s stream."""
    return _sample(Stream.of_seed(blocks, seed), size, boxes, covered, attrs)
