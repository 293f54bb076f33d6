"""Recurrent cells that are one op each, as TensorFlow 1's contrib.rnn wrote them."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from pixgraph._src.core import deadlines
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import op
from pixgraph._src.core.shapes import Dim, Dims, Shape, count_elements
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


def _lstm_shapes(x: Operand, state: Operand, h: Operand, *parameters: Operand) -> tuple[Dims, ...]:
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


def _lstm_step_back(order: str, *inputs: Array, use_peephole: bool) -> tuple[Array, ...]:
    """Return the gradients for the old state, the gates and the peepholes. Clipping is ignored."""
    _, old, _, _, peep_in, peep_forget, peep_out, _, *results = map(widen_halves, inputs)
    admit, state, keep, show, candidate, squashed, for_state, for_h = results
    gates = {"o": show * (1 - show) * for_h * squashed}
    for_state = for_state + (1 - squashed**2) * for_h * show
    if use_peephole:
        for_state += gates["o"] * peep_out
    gates["i"] = admit * (1 - admit) * for_state * candidate
    gates["f"] = keep * (1 - keep) * for_state * old
    gates["c"] = (1 - candidate**2) * for_state * admit
    for_old, peepholes = for_state * keep, np.zeros((3, len(peep_in)), old.dtype)
    if use_peephole:
        for_old += gates["i"] * peep_in + gates["f"] * peep_forget
        peepholes = np.sum([gates["i"] * old, gates["f"] * old, gates["o"] * state], 1)
    return for_old, np.hstack([gates[name] for name in order]), *peepholes


_UPSTREAM, _FOR_PEEPHOLES = _typed("cs_grad h_grad"), _typed("wci_grad wcf_grad wco_grad")
_GRAD_ATTRS = ["use_peephole: bool", "T: {half, float}"]


def _lstm_grad_shapes(*operands: Operand) -> tuple[Shape, ...]:
    batch, cells = _lstm_shapes(*operands[:8])[0]
    for result in operands[8:]:
        result.with_shape(batch, cells)
    return (batch, cells), (batch, count_elements((4, cells))), *[(cells,)] * 3


op(
    "LSTMBlockCellGrad",
    [*_LSTM_INPUTS, *_LSTM_OUTPUTS[:6], *_UPSTREAM],
    [*_typed("cs_prev_grad dicfo"), *_FOR_PEEPHOLES],
    _GRAD_ATTRS,
    shape=_lstm_grad_shapes,
    summary="Return the gradients of LSTMBlockCell for the old state, the gates and the peepholes.",
)(functools.partial(_lstm_step_back, "icfo"))


def _sequence_shapes(length: Operand, x: Operand, *others: Operand) -> tuple[Dims, ...]:
    steps, batch, features = x.with_rank(3)
    if length.scalar() is not None and steps is not None and not 0 <= length.value <= steps:
        raise ValueError(f"seq_len_max must be from 0 to {steps}, got {length.value}.")
    return tuple((steps, *s) for s in _lstm_shapes(Operand(x.name, (batch, features)), *others))


def _block_lstm(version: str, order: str, specs: list[str]) -> None:
    @op(
        f"BlockLSTM{version}",
        ["seq_len_max: int64", *_LSTM_INPUTS],
        _LSTM_OUTPUTS,
        specs,
        shape=_sequence_shapes,
        static=["seq_len_max"],
        summary=f"Run `seq_len_max` steps of an LSTM with gates {', '.join(order)}.",
    )
    def run(
        length: int, x: Array, state: Array, h: Array, *parameters: Array, T: Any, **attrs: Any
    ) -> Any:
        outputs = np.zeros((7, len(x), *state.shape), x.dtype)
        for step in range(length):
            deadlines.check()
            outputs[:, step] = _lstm_step(order, x[step], state, h, *parameters, **attrs)
            state, h = outputs[1, step], outputs[6, step]
        return tuple(outputs)

    @op(
        f"BlockLSTMGrad{version}",
        [*run.inputs, *_LSTM_OUTPUTS, *_UPSTREAM],
        [*_typed("x_grad cs_prev_grad h_prev_grad w_grad"), *_FOR_PEEPHOLES, "b_grad: T"],
        _GRAD_ATTRS,
        static=["seq_len_max"],
        summary=f"Return the gradients of {run.name}, for each of its inputs.",
    )
    def run_back(length: int, *inputs: Array, use_peephole: bool) -> Any:
        x, state, h, *parameters = given = list(map(widen_halves, inputs[:8]))
        *results, hs, for_states, for_hs = map(widen_halves, inputs[8:])
        for_x, for_state, for_h, *totals = map(np.zeros_like, given)
        for step in reversed(range(length)):
            deadlines.check()
            before = (results[1][step - 1], hs[step - 1]) if step else (state, h)
            after = *(r[step] for r in results), for_states[step] + for_state, for_hs[step] + for_h
            for_state, gates, *peepholes = _lstm_step_back(
                order, x[step], *before, *parameters, *after, use_peephole=use_peephole
            )
            for_x[step], for_h = np.hsplit(gates @ parameters[0].T, [x.shape[2]])
            shares = np.hstack([x[step], before[1]]).T @ gates, *peepholes, gates.sum(0)
            totals = [total + share for total, share in zip(totals, shares, strict=True)]
        return for_x, for_state, for_h, *totals

    @run_back.shape
    def _(*operands: Operand) -> tuple[Shape, ...]:
        dims = _sequence_shapes(*operands[:9])[0]
        for result in operands[9:]:
            result.with_shape(*dims)
        return tuple(x.shape for x in operands[1:9])


_block_lstm("", "icfo", _LSTM_ATTRS)
_block_lstm("V2", "ifco", ["cell_clip: float = 0", *_PEEPHOLE])


@op("GRUBlockCell", _typed("x h_prev w_ru w_c b_ru b_c"), _typed("r u c h"), ["T: {float}"])
def GRUBlockCell(x: Array, h: Array, w_ru: Array, w_c: Array, b_ru: Array, b_c: Array) -> Any:
    """Run one step of a GRU. Return its reset and update gates, its candidate and its state."""
    reset, update = np.split(_sigmoid(np.hstack([x, h]) @ w_ru + b_ru), 2, 1)
    candidate = np.tanh(np.hstack([x, h * reset]) @ w_c + b_c)
    return reset, update, candidate, update * (h - candidate) + candidate


@GRUBlockCell.shape
def _gru_shapes(*operands: Operand) -> tuple[Dims, ...]:
    x, h, w_ru, w_c, b_ru, b_c = operands
    batch, features = x.with_rank(2)
    batch, cells = h.with_shape(batch, None)
    _check_gates(2, features, cells, w_ru, b_ru)
    _check_gates(1, features, cells, w_c, b_c)
    return ((batch, cells),) * 4


@op(
    "GRUBlockCellGrad",
    [*GRUBlockCell.inputs, *_typed("r u c d_h")],
    _typed("d_x d_h_prev d_c_bar d_r_bar_u_bar"),
    GRUBlockCell.attrs,
)
def GRUBlockCellGrad(x: Array, h: Array, w_ru: Array, w_c: Array, *others: Array) -> Any:
    """Return the gradients of GRUBlockCell for the input, state, candidate and gates."""
    *_, reset, update, candidate, g = others
    for_candidate = g * (1 - update) * (1 - candidate**2)
    for_x, for_reset_h = np.hsplit(for_candidate @ w_c.T, [x.shape[1]])
    for_reset = for_reset_h * h * reset * (1 - reset)
    for_gates = np.hstack([for_reset, g * (h - candidate) * update * (1 - update)])
    more_x, for_h = np.hsplit(for_gates @ w_ru.T, [x.shape[1]])
    return for_x + more_x, for_h + for_reset_h * reset + g * update, for_candidate, for_gates


@GRUBlockCellGrad.shape
def _(*operands: Operand) -> tuple[Shape, ...]:
    batch, cells = dims = _gru_shapes(*operands[:6])[0]
    for result in operands[6:]:
        result.with_shape(*dims)
    return operands[0].shape, dims, dims, (batch, count_elements((2, cells)))
