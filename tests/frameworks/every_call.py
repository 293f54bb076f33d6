"""Calls of each image function: drawn ones for tf.image, and recorded ones for the others."""

import operator

import numpy as np
import pytest
from differential.drawn_calls import CALLS, CODECS, Draw
from recorded_calls import CASES, MODULES, revive

import pixgraph as pg
from pixgraph._src.core import nest


def _drawn(path, smooth):
    args = CALLS[path].draw(Draw([0, 1], smooth and path.removeprefix("image.") not in CODECS))
    args = nest.map_leaves(lambda x: pg.as_dtype(x) if isinstance(x, np.dtype) else x, args)
    return operator.attrgetter(path)(pg), *(((), args) if isinstance(args, dict) else (args, {}))


def _recorded(library, case):
    kwargs = {key: revive(value, np.asarray) for key, value in case["kwargs"].items()}
    return getattr(MODULES[library], case["function"]), revive(case["args"], np.asarray), kwargs


def every_call(smooth=False):
    """Return (function, args, kwargs) parameters. With `smooth`, the arrays have gradients."""
    calls = {
        path: _drawn(path, smooth)
        for path in CALLS
        if path.startswith("image.")
        or (path.startswith("compat.v1.image.") and CALLS[path].rounds > 1)
    }
    for library, case in (parameter.values for parameter in CASES):
        if "outputs" in case and case["function"] in MODULES[library].__all__:
            name, call = f"{library}.{case['function']}", _recorded(library, case)
            if name not in calls or _floats(call) > _floats(calls[name]):
                calls[name] = call
    calls["addons.region_properties"] = (
        pg.addons.image.region_properties,
        [np.eye(3, dtype="i")],
        {},
    )
    calls["image.encode_png"] = pg.image.encode_png, [np.ones((2, 2, 3), np.uint8)], {}
    return [pytest.param(*call, id=name) for name, call in calls.items() if arrays_of(call)]


def _floats(call):
    return sum(x.dtype == np.float32 for x in arrays_of(call))


def _is_numeric(leaf):
    return isinstance(leaf, np.ndarray) and leaf.dtype.kind not in "OSU"


def arrays_of(arguments):
    return list(filter(_is_numeric, nest.leaves(arguments)))


def call_with(function, args, kwargs, values):
    """Return the results as a list, with `values` in place of the numeric arrays."""
    remaining = iter(values)
    args, kwargs = nest.map_leaves(
        lambda x: next(remaining) if _is_numeric(x) else x, (args, kwargs)
    )
    pg.random.set_seed(1)
    return nest.leaves(function(*args, **kwargs))


def weights_like(x):
    return np.random.default_rng(0).uniform(-1, 1, tuple(x.shape)).astype(np.float32)


def gradients_on_tape(function, args, kwargs):
    """Return our own gradient for each array, of the float results under `weights_like`."""
    inputs = list(map(pg.constant, arrays_of((args, kwargs))))
    with pg.GradientTape() as tape:
        tape.watch([x for x in inputs if x.dtype.is_floating])
        outputs = [y for y in call_with(function, args, kwargs, inputs) if y.dtype.is_floating]
    weights = [pg.cast(weights_like(y), y.dtype) for y in outputs]
    return tape.gradient(outputs, inputs, weights)
