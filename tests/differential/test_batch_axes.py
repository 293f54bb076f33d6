"""`pixgraph run` drops an axis if, and only if, it grows with the batch in TensorFlow."""

import json

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from pixgraph._src.cli.main import app

pytestmark = pytest.mark.tensorflow


def test_batches_are_told_from_lists_of_one(tf, tmp_path):
    @tf.function(input_signature=[tf.TensorSpec([None, None, None, 3], tf.uint8)])
    def serve(images):
        scores = tf.reshape(tf.image.resize(images, [2, 2]), [tf.shape(images)[0], 12])
        best = tf.boolean_mask(scores[0], scores[0] == tf.reduce_max(scores))
        return {
            "list": best,
            "mapped_list": tf.map_fn(lambda x: x * 2, best),
            "mapped": tf.map_fn(tf.sort, scores),
            "branched": tf.cond(best[0] > 9, lambda: scores, lambda: -scores),
            "recurrent": tf.transpose(tf.scan(tf.add, tf.transpose(scores))),
        }

    tf.saved_model.save(tf.Module(), tmp_path / "model", serve)
    pixels = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    arguments = ["run", tmp_path / "model", tmp_path / "a.png", "--out", tmp_path / "out"]
    assert CliRunner().invoke(app, list(map(str, arguments))).exit_code == 0

    one, two = serve(pixels[None]), serve(np.stack([pixels, pixels]))
    expected = {k: (x[0] if len(two[k]) == 2 else x).numpy().tolist() for k, x in one.items()}
    assert json.loads((tmp_path / "out/results.jsonl").read_text())["outputs"] == expected
