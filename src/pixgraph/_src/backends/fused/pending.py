"""What the steps of a chain do as they run: each adds its stages to those that it is handed."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from pixgraph._src.backends.fused.images import Images, UnfusableError
from pixgraph._src.backends.fused.rules import BINARY, VIEWS, image_positions, rule_for
from pixgraph._src.core import explaining, kernels
from pixgraph._src.core.kernels import Array, Kernel
from pixgraph._src.core.plans import Step
from pixgraph._src.ops.image.stages import dtype_of

NAME = "fused"

_LEAST_GREY_PIXELS = 4096  # A smaller matrix is taken for no picture.
_LEAST_ROW_ELEMENTS = 8  # Each row costs a call for each stage.
_MOST_CHANNELS = 16  # A tensor of rank 3 with more is taken for a batch of grey pictures.
_MOST_STEPS = 256  # Stages call one another, on the threads' stacks.
# These ops and the resizes may compute a row of their input twice, and that would compound.
_REREADING = ("SelectV2", "DepthwiseConv2dNative")
_MOST_REREADS = 8
_ONE_ELEMENT = bytes(8)
_LENGTH = operator.attrgetter("steps")


@dataclass(slots=True)
class Pending:
    """Images that are yet to be computed, and the chain of steps that will do it."""

    images: Images
    first: Step
    last: Step
    steps: int = 0
    rereads: int = 0
    ndim: ClassVar[int] = 4  # Its stage's, so that one test tells it from a vector or a number.


def extending(step: Step, *, is_last: bool) -> Kernel:
    """Return the action of a step in a chain. It has the same results and errors as its own."""
    own: Any = step.action
    positions, takes_channels = image_positions(step), _takes_channels(step)
    is_binary, may_reread = step.type in BINARY, takes_channels or step.type in _REREADING
    parts = None  # Made on first use, since most steps never see an image.

    def fuse(values: list[Any]) -> Sequence[Any]:
        nonlocal parts
        check, rule = parts = parts or _check_and_rule(step)
        chosen = positions
        if is_binary:  # The smaller input is the operand, whose numbers are needed now.
            operand = int(_size(values[1]) <= _size(values[0]))
            values[operand] = _computed(values[operand])
            chosen = (1 - operand,)
        elif takes_channels and type(values[0]) is Pending and values[0].images.is_grey:
            values[0] = _computed(values[0])
        try:
            arguments = list(check(*map(_stand_in, values)))
            chains = [_begun(values[at], step) for at in chosen]
            for at, chain in zip(chosen, chains, strict=True):
                arguments[at] = chain.images
            images = rule(*arguments)
        except (UnfusableError, ValueError) as reason:
            explaining.declined(str(reason))
            return own(*map(_computed, values))  # type: ignore[no-any-return]
        chain = max(chains, key=_LENGTH)
        explaining.claimed(NAME, chain.first)
        rereads = chain.rereads + (
            may_reread and (not takes_channels or images.shape != chain.images.shape)
        )
        if is_last or 0 in images.shape or chain.steps >= _MOST_STEPS or rereads >= _MOST_REREADS:
            return (images.computed(),)
        return (Pending(images, chain.first, step, chain.steps + 1, rereads),)

    def run(*values: Any) -> Sequence[Any]:
        for x in values:
            if x.ndim > 2 or (x.ndim == 2 and x.size >= _LEAST_GREY_PIXELS):
                return fuse(list(values))
        return own(*values)  # type: ignore[no-any-return]

    if is_binary:  # On counters and sizes, the loop in `run` would cost as much as the op.
        return lambda x, y: own(x, y) if x.ndim < 2 and y.ndim < 2 else run(x, y)
    return run


def measuring(step: Step) -> Kernel:
    """Return the action of a step that reads the shape of what may be pending."""
    own: Any = step.action

    def run(*values: Any) -> Sequence[Any]:
        if type(values[0]) is Pending:
            explaining.claimed(NAME, values[0].first)
        return own(*map(_stand_in, values))  # type: ignore[no-any-return]

    return run


def _check_and_rule(step: Step) -> tuple[Callable[..., Any], Callable[..., Images]]:
    assert step.op
    return kernels.checked(step.op, step.attrs, lambda *inputs: inputs), rule_for(step)


def _takes_channels(step: Step) -> bool:
    """Tell an image op, for which the last axis is always the channels, from a general one."""
    return bool(step.op and step.op.stage_rule)


def _begun(array: Any, step: Step) -> Pending:
    if type(array) is Pending:
        return array
    if step.type in VIEWS and not array.flags.c_contiguous:
        raise UnfusableError("all of its strided input would be copied")
    if _takes_channels(step):
        is_grey, is_image = False, array.ndim >= 3
    else:
        is_grey = array.ndim == 2 or (array.ndim == 3 and array.shape[-1] > _MOST_CHANNELS)
        row = array.shape[-1] * (1 if is_grey else array.shape[-2]) if array.ndim >= 2 else 0
        is_image = row >= _LEAST_ROW_ELEMENTS
    if not (is_image and array.size):
        raise UnfusableError("it has no image")
    return Pending(Images.of(array, is_grey=is_grey), step, step)


def _size(value: Any) -> int:
    return math.prod((value.images if type(value) is Pending else value).shape)


def _stand_in(value: Any) -> Array:
    """Return an array of the right shape and dtype, for the checks. It takes no memory."""
    if type(value) is not Pending:
        return value
    shape = value.images.shape
    return np.ndarray(shape, dtype_of(value.images.stage), _ONE_ELEMENT, strides=[0] * len(shape))


def _computed(value: Any) -> Array:
    if type(value) is not Pending:
        return value
    with explaining.resuming(value.last):
        explaining.claimed(NAME, value.first)
        return value.images.computed()
