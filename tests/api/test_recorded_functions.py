"""The functions of tf.contrib.image and Addons, against what those libraries returned."""

import inspect

import numpy as np
import pytest
from recorded_calls import CASES, MODULES, RECORDED, revive
from recordings import assert_matches

import pixgraph as pg
from pixgraph._src.core import nest

v1 = pg.compat.v1
# The error allowed in float16, float32 and float64, as epsilons of a result's largest value.
# Integer results, and all that is not listed, must match exactly.
EPSILONS = {
    "angles_to_projective_transforms": (0, 1, 0),  # The last bit of a sine.
    "compose_transforms": (0, 2, 0),  # From here, the order or the width of a sum.
    "adjust_hsv_in_yiq": (0, 2, 2),
    "random_hsv_in_yiq": (0, 2, 0),
    "AdjustHsvInYiq": (0, 2, 0),
    "mean_filter2d": (1, 1, 2),
    "gaussian_filter2d": (1, 0, 0),
    "resampler": (1, 0, 0),
    "ResamplerGrad": (1, 2, 1),
    "interpolate_spline": (0, 128, 4096),  # A linear solve magnifies them, most at order 5.
    "sparse_image_warp": (0, 64, 128),
}


def tolerance(library, case, want):
    name = case["function"].removeprefix("Addons")
    if want.dtype.kind != "f" or name not in EPSILONS:
        return 0
    # Even for float64, contrib mixes colours in float32, and Addons takes thirds of an edge in it.
    thirds = case["kwargs"].get("num_boundary_points") == 3
    single = name == "adjust_hsv_in_yiq" if library == "contrib" else thirds
    count = EPSILONS[name][[16, 32, 64].index(np.finfo(want.dtype).bits)]
    error = 2 * np.finfo(np.float32).eps if single else count * np.finfo(want.dtype).eps
    return float(error) * float(np.abs(want).max())


def call(library, case, make_input=pg.constant):
    name = case["function"]
    function = getattr(pg.raw_ops if name[0].isupper() else MODULES[library], name)
    kwargs = {key: revive(value, make_input) for key, value in case["kwargs"].items()}
    pg.random.set_seed(case.get("global_seed"))
    try:
        return nest.leaves(function(*revive(case["args"], make_input), **kwargs))
    finally:
        pg.random.set_seed(None)


def in_graph(shape_of):
    def run(library, case):
        feeds = {}

        def placeholder(x):
            tensor = v1.placeholder(x.dtype, shape_of(x))
            feeds[tensor] = x
            return tensor

        with pg.Graph().as_default(), v1.Session() as session:
            outputs = call(library, case, placeholder)
            results = session.run(outputs, feeds)
        for tensor, result in zip(outputs, results, strict=True):
            assert tensor.shape.is_compatible_with(result.shape)
        return results

    return run


# Eagerly, on placeholders of known rank, and on placeholders of unknown rank.
ROUTES = [call, in_graph(lambda x: [None] * x.ndim), in_graph(lambda x: None)]


@pytest.mark.parametrize(("library", "case"), CASES)
def test_function(library, case):
    for run in ROUTES:
        if case.get("error"):
            with pytest.raises((ValueError, TypeError, pg.errors.OpError)):
                run(library, case)
            continue
        outputs = case["outputs"] if run is call else case.get("graph_outputs", case["outputs"])
        for got, want in zip(run(library, case), outputs, strict=True):
            assert_matches(got, want, {"atol": tolerance(library, case, want)})


@pytest.mark.parametrize(
    ("library", "name"), [(lib, name) for lib in MODULES for name in RECORDED[lib]["signatures"]]
)
def test_signature(library, name):
    def row(parameter):
        star = "*" if parameter.kind is parameter.VAR_POSITIONAL else ""
        default = [] if parameter.default is parameter.empty else [parameter.default]
        return [star + parameter.name, *(list(x) if isinstance(x, tuple) else x for x in default)]

    parameters = inspect.signature(getattr(MODULES[library], name)).parameters.values()
    ours = [row(parameter) for parameter in parameters if parameter.name != "connectivity"]
    theirs = revive(RECORDED[library]["signatures"][name])
    shared = getattr(pg.contrib.image, name, None) is getattr(pg.addons.image, name, None)
    assert ours == theirs or (library == "contrib" and shared and ours == [*theirs, ["name", None]])


@pytest.mark.parametrize("library", MODULES)
def test_every_function_has_a_case(library):
    module, own = MODULES[library], {"RegionProperties", "region_properties"}
    functions = {name for name in module.__all__ if callable(getattr(module, name))}
    recorded = {case["function"] for case in RECORDED[library]["cases"] if "outputs" in case}
    assert functions - recorded == own
