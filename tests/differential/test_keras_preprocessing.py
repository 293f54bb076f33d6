"""Exported Keras layers and everyday functions against TensorFlow. Run with `-m tensorflow`."""

import inspect

import numpy as np
import pytest
from routes import find

import pixgraph as pg

pytestmark = pytest.mark.tensorflow

IMAGES = np.random.default_rng(0).uniform(0, 255, (3, 8, 10, 3)).astype(np.float32)
LAYERS = {
    "Resizing": {"height": 5, "width": 7, "crop_to_aspect_ratio": True},
    "AutoContrast": {},
    "RandomFlip": {"seed": 1},
    "RandomRotation": {"factor": 0.2, "seed": 1},
    "RandomColorJitter": {"hue_factor": 0.2, "contrast_factor": 0.2, "seed": 1},
    "MixUp": {"seed": 1},
    "CutMix": {"seed": 1},
}


@pytest.mark.parametrize("name", LAYERS)
def test_layer_in_training_mode(tf, name, tmp_path):
    layer = getattr(tf.keras.layers, name)(**LAYERS[name])
    layer.build(IMAGES.shape)
    module = tf.Module()
    module.seeds = [variable.value for variable in layer.variables]
    serve = tf.function(
        lambda images: {"result": layer(images, training=True)},
        input_signature=[tf.TensorSpec((None, *IMAGES.shape[1:]))],
        autograph=False,
    )
    tf.saved_model.save(module, tmp_path, serve)
    ours = pg.load(tmp_path).signatures["serving_default"]
    for _ in range(2):  # The second call starts from the seeds that the first one left.
        np.testing.assert_allclose(ours(images=IMAGES)["result"], serve(IMAGES)["result"], 0, 1e-3)


@pytest.mark.parametrize("module", ["", "compat.v1."])
@pytest.mark.parametrize(
    "name",
    [
        *("argsort", "clip_by_norm", "one_hot", "roll", "sort", "tensordot", "unique_with_counts"),
        *("tensor_scatter_nd_add", "tensor_scatter_nd_update", "math.erf", "math.xlogy"),
    ],
)
def test_signature(tf, module, name):
    def parameters(library):
        found = inspect.signature(find(library, module + name)).parameters.values()
        return [(x.name, getattr(x.default, "name", x.default)) for x in found]

    assert parameters(pg) == parameters(tf)
