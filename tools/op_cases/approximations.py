"""Fractional pooling and ApproxTopK, whose results only seeds and TensorFlow's CPU pin down."""

import itertools

import numpy as np

from op_cases import Case
from op_cases.general import CLOSE, Draw


def fractional(d):
    for pseudo_random, overlapping in itertools.product([False, True], repeat=2):
        name = f"pseudo_{pseudo_random}_overlapping_{overlapping}".lower()
        dtype = np.int32 if pseudo_random == overlapping else np.float32
        images, g = d.ints([2, 11, 9, 2], -9, 9, dtype), d.ints([2, 3, 2, 2], -40, 40, dtype)
        attrs = {"pooling_ratio": [1, 1.44, 2.5 if overlapping else 1.7, 1]}
        attrs |= {"pseudo_random": pseudo_random, "overlapping": overlapping, "deterministic": True}
        attrs |= {"seed": d.integer(-9, 99), "seed2": d.integer(1, 99)}
        for op in ("FractionalMaxPool", "FractionalAvgPool"):
            yield Case(op, name, {"value": images}, attrs, **CLOSE)
        given = {"out_backprop": g, "row_pooling_sequence": np.int64([0, 4, 7, 11])}
        given["col_pooling_sequence"], attrs = np.int64([0, 4, 9]), {"overlapping": overlapping}
        shape = {"orig_input_tensor_shape": np.int64(images.shape)}
        yield Case("FractionalAvgPoolGrad", name, shape | given, attrs, **CLOSE)
        originals = {"orig_input": images, "orig_output": g}
        yield Case("FractionalMaxPoolGrad", name, originals | given, attrs)
    for name, attrs in {
        "ratio_below_1": {"pooling_ratio": [1, 0.5, 1, 1]},
        "ratio_past_the_size": {"pooling_ratio": [1, 12, 1, 1]},
        "channels": {"pooling_ratio": [1, 1, 1, 2]},
        "seed_alone": {"pooling_ratio": [1, 2, 2, 1], "seed": 1},
    }.items():
        yield Case("FractionalMaxPool", name, {"value": images}, attrs, refused=True)


def top(d):
    x = d.floats([3, 20])
    yield Case("ApproxTopK", "rows", {"input": x}, {"k": 4})
    yield Case("ApproxTopK", "low_recall", {"input": x[0]}, {"k": 2, "recall_target": 0.1})
    yield Case("ApproxTopK", "too_few", {"input": x[:, :2]}, {"k": 3}, refused=True)


def cases():
    yield from fractional(Draw(0))
    yield from top(Draw(0))
