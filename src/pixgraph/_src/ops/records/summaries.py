"""Ops that give serialized Summary messages."""

from __future__ import annotations

import collections
import functools
import itertools
import operator
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from pixgraph._src.core import tensor_proto
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops.common import common_shape
from pixgraph._src.ops.records.features import parse_all
from pixgraph._src.ops.records.tensors import require_data
from pixgraph._src.proto.summary_pb2 import HistogramProto, Summary, SummaryMetadata
from pixgraph._src.storage.codecs import png

_SUMMARY = ["summary: string"]
_REAL = "T: {floats, signed, unsigned}"


def _serialized(values: Iterable[Any]) -> bytes:
    return Summary(value=values).SerializeToString()


def _tagged(tag: Operand, *_: Operand) -> Shape:
    return tag.with_rank(0)


@op("ScalarSummary", ["tags: string", "values: T"], _SUMMARY, [_REAL])
def ScalarSummary(tags: Array, values: Array) -> bytes:
    """Return a Summary that has each of `values` under its tag."""
    pairs = zip(tags.flat, values.astype(np.float32).ravel().tolist(), strict=True)
    return _serialized({"tag": tag, "simple_value": value} for tag, value in pairs)


@ScalarSummary.shape
def _(tags: Operand, values: Operand) -> Shape:
    common_shape([tags, values])
    return ()


@functools.cache
def _bucket_limits() -> Array:
    growing = itertools.accumulate(itertools.repeat(1.1), operator.mul, initial=1e-12)
    positive = np.array([*itertools.takewhile(lambda x: x < 1e20, growing), sys.float_info.max])
    return np.concat([-positive[::-1], [0], positive])


@op(
    "HistogramSummary",
    ["tag: string", "values: T"],
    _SUMMARY,
    [f"{_REAL} = DT_FLOAT"],
    shape=_tagged,
)
def HistogramSummary(tag: Array, values: Array) -> bytes:
    """Return a Summary with a histogram of `values`, whose buckets each grow by a tenth."""
    values, limits = values.astype(np.float64).ravel(), _bucket_limits()
    if not np.isfinite(values).all():
        raise ValueError(f"the histogram {tag.item()!r} is given a NaN or an infinity.")
    counts = np.bincount(np.searchsorted(limits[:-1], values, "right"), minlength=len(limits))
    kept = counts + np.append(counts[1:], 1) > 0  # A run of empty buckets becomes its last.
    histogram = HistogramProto(
        min=values.min(initial=limits[-1]),
        max=values.max(initial=limits[0]),
        num=len(values),
        sum=np.cumulative_sum(values, include_initial=True)[-1],  # In order, so to the same bits.
        sum_squares=np.cumulative_sum(values * values, include_initial=True)[-1],
        bucket_limit=limits[kept].tolist(),
        bucket=counts[kept].tolist(),
    )
    return _serialized([{"tag": tag.item(), "histo": histogram}])


@op(
    "ImageSummary",
    ["tag: string", "tensor: T"],
    _SUMMARY,
    [
        "max_images: int >= 1 = 3",
        "T: {uint8, half, float, double} = DT_FLOAT",
        "bad_color: tensor = {dtype: DT_UINT8 tensor_shape {dim {size: 4}} int_val: [255,0,0,255]}",
    ],
)
def ImageSummary(tag: Array, images: Array, *, max_images: int, bad_color: Array) -> bytes:
    """Return a Summary with the first images of a batch as PNGs. Floats are scaled to fit."""
    _, height, width, channels = images.shape
    return _serialized(
        {
            "tag": tag.item() + (b"/image/%d" % number if max_images > 1 else b"/image"),
            "image": Summary.Image(
                height=height,
                width=width,
                colorspace=channels,
                encoded_image_string=png.encode(_displayed(image, bad_color)),
            ),
        }
        for number, image in enumerate(images[:max_images])
    )


@ImageSummary.shape
def _(tag: Operand, images: Operand) -> Shape:
    if images.with_rank(4)[3] not in (1, 3, 4, None):
        raise images.refuse("have 1, 3 or 4 channels")
    return _tagged(tag)


def _displayed(image: Array, bad_color: Array) -> Array:
    """Scale so that zero is black or, if any value is negative, middle grey."""
    if image.dtype == np.uint8:
        return image
    if bad_color.size < image.shape[-1]:
        raise ValueError(f"bad_color must have {image.shape[-1]} values, got {bad_color.size}.")
    finite = np.isfinite(image).all(axis=-1)
    largest = np.float32(np.abs(image[finite]).max(initial=0))
    reach, zero = (127, 128) if (image[finite] < 0).any() else (255, 0)
    scale = image.dtype.type(0 if largest < 1e-6 else reach / largest)
    pixels = np.where(finite[..., None], image * scale + zero, bad_color[: image.shape[-1]])
    return pixels.astype(np.uint8)


@op(
    "TensorSummaryV2",
    ["tag: string", "tensor: T", "serialized_summary_metadata: string"],
    _SUMMARY,
    ["T: type"],
    shape=lambda tag, _, metadata: _tagged(tag) + metadata.with_rank(0),
)
def TensorSummaryV2(tag: Array, tensor: Array, metadata: Array, *, T: DType) -> bytes:
    """Return a Summary that holds `tensor` whole, with a serialized SummaryMetadata."""
    require_data(T)
    (parsed,) = parse_all(metadata, SummaryMetadata)
    value = {"tag": tag.item(), "tensor": tensor_proto.make_proto(tensor), "metadata": parsed}
    return _serialized([value])


@op("MergeSummary", ["inputs: N * string"], _SUMMARY, ["N: int >= 1"], shape=lambda _: ())
def MergeSummary(inputs: list[Array]) -> bytes:
    """Return one Summary with all the values of `inputs`. No two may have the same tag."""
    values = [x for texts in inputs for summary in parse_all(texts, Summary) for x in summary.value]
    for tag, count in collections.Counter(value.tag for value in values).items():
        if tag and count > 1:
            raise ValueError(f"{count} of the summaries have the tag {tag!r}.")
    return _serialized(values)
