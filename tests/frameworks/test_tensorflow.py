"""TensorFlow's own tensors, and the recipe for tf.data in the docs."""

import re

import numpy as np
import pytest
from recordings import DATA

import pixgraph as pg

pytestmark = pytest.mark.tensorflow
IMAGE = np.random.default_rng(0).random((8, 9, 3), np.float32)
CALLS = [
    pg.image.flip_left_right,
    pg.function(pg.image.flip_left_right),
    lambda x: pg.reverse(x, [1]),
    lambda x: pg.reverse([x], [2])[0],
]


@pytest.mark.parametrize("call", CALLS)
def test_an_eager_tensor_is_an_array_and_a_symbolic_one_is_refused(tf, call):
    for given in (tf.constant(IMAGE), tf.Variable(IMAGE)):
        np.testing.assert_array_equal(call(given).numpy(), IMAGE[:, ::-1], strict=True)
    with pytest.raises(TypeError, match=r"tf\.numpy_function"):
        tf.data.Dataset.from_tensors(IMAGE).map(call)


def test_a_string_keeps_its_zero_bytes(tf):
    assert pg.identity(tf.constant(b"a\0")).numpy() == b"a\0"


def test_the_recipe(tf):
    page = (DATA.parent.parent / "docs/frameworks.md").read_text("utf-8")
    (recipe,) = (x for x in re.findall(r"(?s)```python\n(.*?)```", page) if "numpy_function" in x)
    exec(recipe, names := {})
    prepared = tf.data.Dataset.from_tensor_slices([IMAGE] * 4).map(names["in_pipeline"], 2)
    assert prepared.element_spec.shape == [224, 224, 3]
    expected = tf.image.resize(pg.addons.image.rotate(IMAGE, 0.3, "bilinear").numpy(), [224, 224])
    np.testing.assert_array_equal(list(prepared), [expected] * 4)
