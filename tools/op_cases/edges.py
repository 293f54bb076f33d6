"""The general and network ops at their edges: poles, NaN, the limits of integers, odd shapes."""

import numpy as np
import tensorflow as tf

from op_cases import Case
from op_cases.general import CLOSE, Draw, i32

NAN, INF = np.nan, np.inf


def f32(value):
    return np.array(value, np.float32)


def arithmetic(d):
    poles = {"y": f32([0, INF, NAN, 0, 2]), "dy": f32([0, 0, 0, 1, 3])}
    for op in ("SqrtGrad", "RsqrtGrad", "ReciprocalGrad"):
        yield Case(op, "poles", poles, **CLOSE)
    pair = {name: d.floats([5], np.complex64) for name in ("y", "dy")}
    for op in ("SqrtGrad", "RsqrtGrad", "ReciprocalGrad", "SigmoidGrad", "TanhGrad"):
        yield Case(op, "complex", pair, **CLOSE)
    for op in ("FloorDiv", "TruncateDiv"):
        yield Case(op, "complex", {"x": pair["y"], "y": pair["dy"]}, refused=True)
    yield Case("Cast", "imaginary", {"x": np.complex64([1j, 0, 1])}, {"DstT": tf.bool})
    texts = np.array([b"a", b"bc"], object)
    yield Case("Einsum", "strings", {"inputs": [texts]}, {"equation": "i->"}, refused=True)
    limits = {"values": i32([2**31 - 1, -(2**31), 7]), "value_range": i32([-1, 255])}
    yield Case("HistogramFixedWidth", "integer_limits", limits | {"nbins": i32(4)})
    close = {"values": f32([-1e-8, 0, 1 - 6e-8]), "value_range": f32([-2, 2]), "nbins": i32(4)}
    yield Case("HistogramFixedWidth", "just_below_an_edge", close)
    large = {"data": np.uint64([2**63 - 3, 2**63 - 5]), "segment_ids": i32([0, 0])}
    yield Case("SegmentMean", "past_float64", large)
    bounds = {"shape": i32([4]), "begin": i32([1]), "end": i32([3]), "strides": i32([1])}
    yield Case("StridedSliceGrad", "strings", bounds | {"dy": texts})
    for name, x in {"negative": [1, -2], "too_large": [0, 2]}.items():
        yield Case("InvertPermutation", name, {"x": i32(x)}, refused=True)
    for k in (1, 3):
        for name, top in {"ties": 9, "distinct": 10**6}.items():
            yield Case("TopKV2", f"{k}_of_many_{name}", {"input": d.ints([2, 40], 0, top), "k": k})
    boxes = {"boxes": np.float16([[0, 0, 1, 1]]), "scores": np.float16([0.353])}
    rules = {"max_output_size": 1, "iou_threshold": 0.5, "score_threshold": 0.35295}
    yield Case("NonMaxSuppressionV3", "threshold_rounds_to_half", boxes | rules)


def networks(d):
    pool = {"ksize": [1, 1, 2, 1], "strides": [1, 1, 2, 1], "padding": "VALID"}
    row = f32([NAN, 1, 2, NAN, NAN, NAN]).reshape(1, 1, 6, 1)
    yield Case("MaxPool", "nan", {"input": row}, pool)
    wide = pool | {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 0, 0, 2, 0, 0, 0]}
    yield Case("MaxPool", "window_of_padding", {"input": row}, wide, refused=True)
    for op in ("Elu", "Selu"):
        yield Case(op, "tiny", {"features": f32([-1e-10, 0])})
    yield Case("SeluGrad", "nan", {"gradients": f32([1, 2]), "outputs": f32([NAN, 0])}, **CLOSE)


def cases():
    yield from arithmetic(Draw(0))
    yield from networks(Draw(0))
