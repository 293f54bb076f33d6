"""Runs networks on ONNX Runtime. This module picks their steps, and is all that others import."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from pixgraph._src.backends.interface import DeclinedError
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.plans import SHAPE_READERS, Plan, Slot, Step

NAME, HOLDS_WEIGHTS = "onnx", True

# Multiplications in a run. NumPy does fewer in a fraction of the time that the import would take.
LEAST_WORK = 1_000_000
_LEAST_CHANNELS = 8  # Filters and colour matrices over fewer are image ops, and not layers.

_CONVOLUTIONS = ("Conv2D", "Conv3D", "DepthwiseConv2dNative")
_TRANSPOSED = ("Conv2DBackpropInput", "Conv3DBackpropInputV2", "DepthwiseConv2dNativeBackpropInput")
_PRODUCTS = ("MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "Einsum")
_LAYERS = frozenset((*_CONVOLUTIONS, *_TRANSPOSED, *_PRODUCTS))
_RESIZES = ("ResizeBilinear", "ResizeNearestNeighbor")


def choose(steps: Sequence[Step]) -> Mapping[Step, str]:
    """Want the layers, what follows from them, and the arithmetic on their weights.

    What comes before the first layer is left to the fused backend, so that a photo's size does not
    decide what the network is compiled for. So is a resize after the last.
    """
    if not (layers := [step for step in steps if _is_layer(step)]):
        return {}
    from pixgraph._src.backends.onnx.rules import refusal

    verdicts = {step: refusal(step) for step in layers}
    before_a_layer = _upstream(steps, layers)
    activations: set[Slot] = set()
    sizes: set[Slot] = set()
    fixed: set[Slot] = set()
    for step in steps:
        if step.left_out or not step.op or not (step.is_pure or step.type == "Assert"):
            continue
        follows = not activations.isdisjoint(step.inputs)
        if step in verdicts or (follows and step.type not in SHAPE_READERS):
            if step.type not in _RESIZES or step in before_a_layer:
                verdicts[step] = refusal(step)
                activations.update(() if verdicts[step] else step.outputs)
        elif follows or not sizes.isdisjoint(step.inputs):
            verdicts[step] = ""
            sizes.update(step.outputs)
        elif all(x.value is not None or x.is_weight or x in fixed for x in step.inputs):
            fixed.update(step.outputs)

    read: set[Slot] = set()
    for step in reversed(steps):
        is_part = _may_begin_a_layer(step) and not step.left_out and not refusal(step)
        if not read.isdisjoint(step.outputs) and (is_part or fixed.issuperset(step.outputs)):
            verdicts[step] = ""
        if verdicts.get(step) == "":
            read.update(step.inputs)
    return verdicts


def must_know(step: Step) -> Sequence[Slot]:
    return step.static_inputs


def compile(region: Plan) -> Kernel:
    work = [_work(step) for step in region.steps if _is_layer(step)]
    if None not in work and sum(filter(None, work)) < LEAST_WORK:
        raise _all_declined(region, "its network is too small to be worth compiling")
    from pixgraph._src.backends.onnx import models, rules, sessions

    model = models.write(*rules.lower(region))
    # ONNX Runtime's errors have no base class of their own.
    try:
        session = sessions.session_for(model)
    except ImportError:
        raise
    except Exception as error:
        raise _all_declined(region, f"the network runtime refused it: {error}") from None

    def run(*arrays: Array) -> Sequence[Array]:
        try:
            return session(*arrays)
        except Exception as error:
            raise _all_declined(region, f"the network runtime failed: {error}") from None

    return run


def _all_declined(region: Plan, reason: str) -> DeclinedError:
    return DeclinedError(dict.fromkeys(region.steps, reason))


def _is_layer(step: Step) -> bool:
    if step.type not in _LAYERS or step.left_out or len(step.inputs) < 2:
        return False
    shape: Any = step.inputs[1].shape
    if step.inputs[1].value is None or step.type in ("Conv2D", "Conv3D", "Einsum", *_TRANSPOSED):
        return True
    return bool(max(shape[-2:], default=0) >= _LEAST_CHANNELS)


def _may_begin_a_layer(step: Step) -> bool:
    if step.type in ("Pad", "PadV2"):  # A border that follows the photo's size is not the layer's.
        return step.inputs[1].value is not None
    return step.type in ("Transpose", "SpaceToBatchND")


def _upstream(steps: Sequence[Step], ends: Sequence[Step]) -> set[Step]:
    found = set(ends)
    read: set[Slot] = set()
    for step in reversed(steps):
        if step in found or not read.isdisjoint(step.outputs):
            found.add(step)
            read.update(step.inputs)
    return found


def _work(layer: Step) -> int | None:
    """Return about how many multiplications it makes, or None if that is not known yet."""
    shapes: Any = [slot.shape for slot in (*layer.inputs, *layer.outputs)]
    if any(shape is None or None in shape for shape in shapes):
        return None
    if layer.type in _PRODUCTS:
        return math.isqrt(math.prod(map(math.prod, shapes)))
    # Each position of the window, on the side that has fewer, takes all the weights once.
    weights, narrow = shapes[1], shapes[2]
    channels = narrow[1 if layer.attrs["data_format"].startswith("NC") else -1]
    return int(math.prod(weights) * math.prod(narrow) // max(channels, 1))
