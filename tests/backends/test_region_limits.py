"""The limit on a tensor's bytes holds for the values inside a compiled region too."""

import numpy as np
import pytest

import pixgraph as pg

IMAGES, WEIGHTS = np.ones((1, 32, 32, 16), np.float32), np.ones((3, 3, 16, 16), np.float32)
# Each makes 4 MiB of the 64 KiB.
GROWTH = {
    "Pad": lambda x: pg.pad(x, [[0, 0], [0, 224], [0, 224], [0, 0]]),
    "Tile": lambda x: pg.tile(x, [1, 8, 8, 1]),
    "ResizeBilinear": lambda x: pg.image.resize(x, [256, 256]),
    "MatMul": lambda x: pg.reshape(
        pg.matmul(pg.reshape(x, [-1, 16]), pg.reshape(x, [16, -1])), [1, 256, 256, 16]
    ),
}


@pytest.fixture(params=["auto", "xla"])
def backend(request):
    if request.param == "xla":
        pytest.importorskip("jax")
    return request.param


def network(grow, backend):
    def body(images):
        grown = grow(pg.nn.conv2d(images, WEIGHTS, 1, "SAME"))
        return pg.nn.conv2d(grown, WEIGHTS, 64, "VALID")

    return pg.function(body, backend=backend)


@pytest.mark.parametrize("name", GROWTH)
def test_a_value_between_layers_is_refused(name, backend):
    pg.config.set_limits(tensor_bytes=(4 << 20) - 1)
    with pytest.raises(pg.errors.ResourceExhaustedError, match=rf"{name} node .* 4,194,304 bytes"):
        network(GROWTH[name], backend)(IMAGES)


def test_a_value_at_the_limit_stays_in_its_region():
    pg.config.set_limits(tensor_bytes=4 << 20)
    partitions = network(GROWTH["Tile"], "auto").explain(IMAGES).partitions
    assert [x.backend for x in partitions] == ["onnx"]
