"""An install that found no C++ compiler, and so has no native module."""

import subprocess
import sys

import numpy as np

HIDE = "import sys; sys.modules['pixgraph._native'] = None\n"
WORK = """
import sys
import numpy as np
import pixgraph as pg
from pixgraph._src.cli.main import main

def prepare(image):
    x = pg.image.convert_image_dtype(pg.addons.image.rotate(image, 0.3), pg.float32)
    x = pg.image.adjust_hue(pg.image.resize(x[::-1], [40, 50], "lanczos3"), 0.1)
    return pg.nn.conv2d(pg.image.rgb_to_yuv(x)[None], np.ones((3, 3, 3, 8), "f"), 1, "SAME")

pg.set_num_threads(3)
image = np.random.default_rng(0).integers(256, size=(64, 80, 3), dtype=np.uint8)
np.savez(
    sys.argv.pop(),
    eager=prepare(image),
    traced=pg.function(prepare)(image),
    regions=pg.contrib.image.connected_components(image[..., 0] > 100),
    drawn=pg.random.normal([9], seed=1),
    shuffled=pg.random.shuffle(np.arange(9)).shape,
    threads=pg.get_num_threads(),
)
main()
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_portable_kernels_give_the_results_after_one_warning(tmp_path):
    built = python(WORK, "--version", tmp_path / "built.npz")
    portable = python(HIDE + WORK, "--version", tmp_path / "portable.npz")
    assert (built.returncode, portable.returncode) == (0, 0), built.stderr + portable.stderr
    assert "slower" not in built.stderr
    assert "portable" not in built.stdout
    assert portable.stderr.count("slower") == 1
    assert portable.stdout.endswith("with portable kernels\n")
    with np.load(tmp_path / "built.npz") as expected, np.load(tmp_path / "portable.npz") as got:
        for name in expected:  # Only the native colour matrix fuses its multiplies and adds.
            np.testing.assert_allclose(got[name], expected[name], atol=1e-5, strict=True)


def test_a_module_that_fails_to_load_is_an_error(tmp_path):
    (tmp_path / "_native.so").write_bytes(b"damaged")
    script = """if True:
        import sys
        from importlib.util import spec_from_file_location

        class Finder:
            def find_spec(name, *_):
                if name == "pixgraph._native":
                    return spec_from_file_location(name, sys.argv[1])

        sys.meta_path.insert(0, Finder)
        import pixgraph"""
    result = python(script, tmp_path / "_native.so")
    assert result.returncode == 1
    assert f"ImportError: {tmp_path / '_native.so'}" in result.stderr
