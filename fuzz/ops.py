"""Calls the ops' kernels on recorded cases whose inputs and attrs have been changed."""

import atheris
import numpy as np
from recordings import attrs_of, op_cases

import pixgraph as pg
from pixgraph._src.core import dispatch, nest

COVERED = ["pixgraph._src.ops"]

_CASES = [
    (op, case)
    for op, case in op_cases("ops")
    if "outputs" in case and hasattr(pg.raw_ops, op) and not op.startswith("_")
    if sum(np.size(x) for x in nest.leaves(case["inputs"])) < 2000
]
_INTEGERS = [0, 1, -1, 2, -2, 3, 7, 64, 1000, 2**16, 2**31 - 1, -(2**31), 2**40, 2**63 - 1]
_REALS = [0.0, 1.0, -1.0, 0.5, 1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan]


def _unless_unexplained(failure, op_type, blame=dispatch.blame):
    """An IndexError names its op like any other failure, but not its cause."""
    return failure if isinstance(failure, IndexError | MemoryError) else blame(failure, op_type)


dispatch.blame = _unless_unexplained


def seeds():
    first = {op: number for number, (op, _) in reversed(list(enumerate(_CASES)))}
    return [number.to_bytes(2) for number in first.values()]


def run(data):
    op, case = _CASES[int.from_bytes(data[:2]) % len(_CASES)]
    arguments = case["inputs"] | attrs_of(case)
    choices = atheris.FuzzedDataProvider(data[2:])
    while arguments and choices.remaining_bytes():
        name = choices.PickValueInList(sorted(arguments))
        arguments[name] = _changed(arguments[name], choices)
    with pg.config.timeout(1):
        getattr(pg.raw_ops, op)(**arguments)


def _changed(value, choices):
    match value:
        case bool():
            return not value
        case int():
            return choices.PickValueInList(_INTEGERS)
        case float():
            return choices.PickValueInList(_REALS)
        case [_, *_]:
            at = choices.ConsumeIntInRange(0, len(value) - 1)
            return [*value[:at], _changed(value[at], choices), *value[at + 1 :]]
        case np.ndarray() if choices.ConsumeBool():
            return _reshaped(value, choices)
        case np.ndarray() if value.size:
            return _with_another_element(value, choices)
    return value


def _reshaped(array, choices):
    shape = list(array.shape)
    at, removed = choices.ConsumeIntInRange(0, len(shape)), choices.ConsumeIntInRange(0, 1)
    shape[at : at + removed] = choices.PickValueInList([[], [0], [1], [2], [3], [4]])
    return np.resize(array, shape) if array.size and np.prod(shape) < 10_000 else array


def _with_another_element(array, choices):
    array = array.copy()
    flat, at = array.reshape(-1), choices.ConsumeIntInRange(0, array.size - 1)
    if array.dtype == object:  # An edit, since a string may be a whole file or message.
        start, count = choices.ConsumeIntInRange(0, len(flat[at])), choices.ConsumeIntInRange(0, 4)
        flat[at] = flat[at][:start] + choices.ConsumeBytes(count) + flat[at][start + 1 :]
    elif array.dtype.kind in "iuf":
        number = choices.PickValueInList(_REALS if array.dtype.kind == "f" else _INTEGERS)
        with np.errstate(all="ignore"):
            flat[at] = np.array(number).astype(array.dtype)
    return array
