"""`backend=`, PIXGRAPH_BACKEND and `explain`, wherever a graph is run."""

import numpy as np
import pytest
from recordings import DATA

import pixgraph as pg

AUGMENT = DATA / "models" / "augment" / "model"
IMAGES = np.random.default_rng(0).integers(0, 256, (1, 20, 30, 3), np.uint8)


def prepare(x):
    return pg.image.adjust_hue(pg.cast(x, pg.float32), 0.1)


def traced(**options):
    return pg.function(prepare, **options).explain(IMAGES)


def decorated(**options):
    return pg.function(**options)(prepare).get_concrete_function(IMAGES).explain(IMAGES)


def loaded(**options):
    return pg.load(AUGMENT, **options).signatures["serving_default"].explain(images=IMAGES)


def in_a_session(**options):
    with pg.Graph().as_default(), pg.compat.v1.Session(**options) as session:
        x = pg.compat.v1.placeholder(pg.uint8, IMAGES.shape)
        return session.explain(prepare(x), {x: IMAGES})


def backends_of(explanation):
    return {partition.backend for partition in explanation.partitions}


@pytest.mark.parametrize("route", [traced, decorated, loaded, in_a_session])
def test_the_argument_wins_over_the_environment(route, monkeypatch):
    assert backends_of(route()) == {"fused"}
    assert backends_of(route(backend="reference")) == {"op by op"}
    monkeypatch.setenv("PIXGRAPH_BACKEND", "reference")
    assert backends_of(route()) == {"op by op"}
    assert backends_of(route(backend="auto")) == {"fused"}


@pytest.mark.parametrize("route", [traced, loaded, in_a_session])
def test_a_wrong_name_is_refused_with_its_source(route, monkeypatch):
    with pytest.raises(ValueError, match="backend must be one of auto, reference, xla; got 'gpu'"):
        route(backend="gpu")
    monkeypatch.setenv("PIXGRAPH_BACKEND", "onnx")
    with pytest.raises(ValueError, match="PIXGRAPH_BACKEND must be one of"):
        route()


@pytest.mark.parametrize("value", ["", " Auto "])
def test_the_environment_as_people_type_it(value, monkeypatch):
    monkeypatch.setenv("PIXGRAPH_BACKEND", value)
    assert backends_of(traced()) == {"fused"}


def test_the_stored_augmentation_is_one_pass():
    (partition,) = loaded().partitions
    assert partition.ops.count("ImageProjectiveTransformV2") == 2
    assert {"ResizeBilinear", "AdjustHue", "AdjustContrastv2", "Cast"} <= set(partition.ops)


def test_an_explanation_is_a_table_with_its_parts_as_attributes():
    explanation = pg.function(lambda x: pg.exp(prepare(x), name="power")).explain(IMAGES)
    fused, rest = explanation.partitions
    assert (fused.ops, rest.nodes) == (("Cast", "AdjustHue"), ("power",))
    assert explanation.left_out == {"power": "no backend takes it here"}
    lines = [line.split() for line in explanation.splitlines()]
    assert lines[1] == ["fused", "2", f"{fused.seconds * 1e3:.2f}", "Cast,", "AdjustHue"]
    assert "power (Exp): no backend takes it here" in explanation


def test_explain_is_refused_in_a_trace():
    inner = pg.function(prepare)
    with pytest.raises(RuntimeError, match="outside graphs"):
        pg.function(inner.explain)(IMAGES)
