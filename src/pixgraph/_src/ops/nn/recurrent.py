"""Recurrent cells that are one op each, as TensorFlow 1's contrib.rnn wrote them."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dim, Shape, count_elements
from pixgraph._src.ops.common import widen_halves
from pixgraph._src.ops.elementwise import Sigmoid

_sigmoid = Sigmoid.kernel


def _typed(names: str) -> list[str]:
    return [f"{name}: T" for name in names.split()]


def _check_gates(count: int, features: Dim, cells: Dim, weights: Operand, bias: Operand) -> None:
    """Check the weights that turn the input and the state, side by side, into some gates."""
    rows = None if features is None or cells is None else features + cells
    bias.with_shape(weights.with_shape(rows, count_elements((count, cells)))[1])


_LSTM_INPUTS, _LSTM_OUTPUTS = _typed("x cs_prev h_prev w wci wcf wco b"), _typed("i cs f o ci co h")
_PEEPHOLE = ["use_peephole: bool = false", "T: {half, float}"]
_LSTM_ATTRS = ["forget_bias: float = 1", "cell_clip: float = 3", *_PEEPHOLE]


def _lstm_step(
    order: str, *inputs: Array, cell_clip: float, use_peephole: bool, forget_bias: float = 0
) -> tuple[Array, ...]:
    """Run one step. `order` is that of the input, cell, forget and output gates in the weights."""
    x, state, h, weights, peep_in, peep_forget, peep_out, bias = map(widen_halves, inputs)
    gates = dict(zip(order, np.split(np.hstack([x, h]) @ weights + bias, 4, 1), strict=True))

    def gate(name: str, state: Array, peephole: Array, bias: float = 0) -> Array:
        return _sigmoid(gates[name] + bias + (state * peephole if use_peephole else 0))

    admit, keep = gate("i", state, peep_in), gate("f", state, peep_forget, forget_bias)
    candidate = np.tanh(gates["c"])
    state = candidate * admit + state * keep
    if cell_clip > 0:
        state = state.clip(-cell_clip, cell_clip)
    show, squashed = gate("o", state, peep_out), np.tanh(state)
    return admit, state, keep, show, candidate, squashed, squashed * show


def _lstm_shapes(x: Operand, state: Operand, h: Operand, *parameters: Operand) -> tuple[Shape, ...]:
    weights, *peepholes, bias = parameters
    batch, features = x.with_rank(2)
    batch, cells = h.with_shape(*state.with_shape(batch, None))
    _check_gates(4, features, cells, weights, bias)
    for peephole in peepholes:
        peephole.with_shape(cells)
    return ((batch, cells),) * 7


op(
    "LSTMBlockCell",
    _LSTM_INPUTS,
    _LSTM_OUTPUTS,
    _LSTM_ATTRS,
    shape=_lstm_shapes,
    summary="Run one step of an LSTM, whose weights hold the gates in the order i, c, f, o.",
)(functools.partial(_lstm_step, "icfo"))


def _block_lstm(name: str, order: str, specs: list[str]) -> None:
    @op(
        name,
        ["seq_len_max: int64", *_LSTM_INPUTS],
        _LSTM_OUTPUTS,
        specs,
        static=["seq_len_max"],
        summary=f"Run `seq_len_max` steps of an LSTM with gates {', '.join(order)}.",
    )
    def run(
        length: int, x: Array, state: Array, h: Array, *parameters: Array, T: Any, **attrs: Any
    ) -> Any:
        outputs = np.zeros((7, len(x), *state.shape), x.dtype)
        for step in range(length):
            outputs[:, step] = _lstm_step(order, x[step], state, h, *parameters, **attrs)
            state, h = outputs[1, step], outputs[6, step]
        return tuple(outputs)

    @run.shape
    def _(length: Operand, x: Operand, *others: Operand) -> tuple[Shape, ...]:
        steps, batch, features = x.with_rank(3)
        if length.scalar() is not None and steps is not None and not 0 <= length.value <= steps:
            raise ValueError(f"seq_len_max must be from 0 to {steps}, got {length.value}.")
        each = _lstm_shapes(Operand(x.name, (batch, features)), *others)
        return tuple((steps, *(shape or ())) for shape in each)


_block_lstm("BlockLSTM", "icfo", _LSTM_ATTRS)
_block_lstm("BlockLSTMV2", "ifco", ["cell_clip: float = 0", *_PEEPHOLE])


@op("GRUBlockCell", _typed("x h_prev w_ru w_c b_ru b_c"), _typed("r u c h"), ["T: {float}"])
def GRUBlockCell(x: Array, h: Array, w_ru: Array, w_c: Array, b_ru: Array, b_c: Array) -> Any:
    """Run one step of a GRU. Return its reset and update gates, its candidate and its state."""
    reset, update = np.split(_sigmoid(np.hstack([x, h]) @ w_ru + b_ru), 2, 1)
    candidate = np.tanh(np.hstack([x, h * reset]) @ w_c + b_c)
    return reset, update, candidate, update * (h - candidate) + candidate


@GRUBlockCell.shape
def _(x: Operand, h: Operand, w_ru: Operand, w_c: Operand, b_ru: Operand, b_c: Operand) -> Any:
    batch, features = x.with_rank(2)
    batch, cells = h.with_shape(batch, None)
    _check_gates(2, features, cells, w_ru, b_ru)
    _check_gates(1, features, cells, w_c, b_c)
    return ((batch, cells),) * 4
