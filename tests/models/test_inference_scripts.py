"""The scripts that people have for their models, with only the import changed."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.special
from recordings import DATA, assert_matches, model_case

import pixgraph as pg
import pixgraph.compat.v1 as tf

FROZEN = DATA / "models/slim_inception/frozen.pb"
RUN = model_case("slim_inception")["runs"][0]
IMAGES, LOGITS = RUN["feeds"]["images:0"], RUN["fetches"]["logits:0"]
LABELLER = DATA / "models/vocabulary_main_op/model"
LABELLED = model_case("vocabulary_main_op")["runs"][0]


def import_frozen(**options):
    return tf.import_graph_def(tf.GraphDef.FromString(FROZEN.read_bytes()), **options)


def test_preparing_a_photo_in_a_session_of_its_own(tmp_path):
    pixels = np.arange(12, dtype=np.uint8).reshape(2, 2, 3)
    tf.write_file(str(tmp_path / "photo.png"), tf.image.encode_png(pixels))
    photo = tf.image.decode_png(tf.read_file(str(tmp_path / "photo.png"), "reader"), channels=3)
    batch = tf.image.resize_bilinear(tf.expand_dims(tf.cast(photo, tf.float32), 0), [2, 2])
    result = tf.compat.v1.Session().run(tf.divide(tf.subtract(batch, [1]), [2]))
    np.testing.assert_array_equal(result, (np.float32([pixels]) - 1) / 2, strict=True)


def test_probabilities_from_a_frozen_graph(session):
    assert tf.__version__.startswith("1.15.")
    (logits,) = import_frozen(return_elements=[b"logits:0"], op_dict=None, producer_op_list=None)
    for axis in (None, 0):
        got = session.run(tf.nn.softmax(logits, axis), {"import/images:0": IMAGES})
        assert_matches(got, scipy.special.softmax(LOGITS, -1 if axis is None else axis), RUN)


def test_a_frozen_graph_as_tensorflow_2_runs_it():
    wrapped = pg.compat.v1.wrap_function(lambda: import_frozen(name=""), [])
    find = wrapped.graph.as_graph_element
    pruned = wrapped.prune(
        pg.nest.map_structure(find, ["images:0"]), pg.nest.map_structure(find, ["logits:0"])
    )
    for (logits,) in (pruned(IMAGES), pruned(images=IMAGES), pg.function(pruned)(IMAGES)):
        assert_matches(logits, LOGITS, RUN)
    with pytest.raises(TypeError, match=r"takes \['images'\], got 0 positional .* \['x'\]"):
        pruned(x=IMAGES)
    with pytest.raises(ValueError, match="Try 'images:0'"):
        wrapped.prune("images", "logits:0")


def test_a_wrapped_function_with_a_signature():
    def score(images):
        return {"y": import_frozen(input_map={"images": images}, return_elements=["logits:0"])[0]}

    wrapped = tf.wrap_function(score, [tf.TensorSpec([None, 75, 75, 3])])
    assert_matches(wrapped(IMAGES)["y"], LOGITS, RUN)


def test_a_pruned_model_shares_the_models_state():
    model, run = pg.load(DATA / "models/train_adam"), model_case("train_adam")["runs"][0]
    loss, nothing = model.prune(list(run["feeds"]), ["loss:0", "train"])(*run["feeds"].values())
    assert_matches(loss, run["fetches"]["loss:0"], run)
    assert nothing is None
    assert int(model.prune([], "global_step:0")()) == 6


def test_the_step_of_a_checkpoint(session):
    folder = DATA / "models/train_adam"
    tf.train.import_meta_graph(folder / "model.ckpt-5.meta").restore(session, folder)
    assert tf.train.global_step(session, tf.train.get_global_step()) == 5


def test_a_signatures_types_and_shapes():
    signature = tf.saved_model.load_v2(LABELLER).signatures["serving_default"]
    assert signature.output_dtypes == {"classes": tf.string, "scores": tf.float32}
    assert signature.output_shapes["scores"].as_list() == [None, 3]


def test_a_predictor():
    predict = tf.contrib.predictor.from_saved_model(LABELLER)
    results = predict({"images": LABELLED["feeds"]["images:0"]})
    assert_matches(results["scores"], LABELLED["fetches"]["TopKV2:0"], LABELLED)
    with pytest.raises(ValueError, match=r"inputs are \['images'\], got \['x'\]"):
        predict({"x": 0})
    with pytest.raises(ValueError, match=r"no signature 'other'.*serving_default"):
        tf.contrib.predictor.from_saved_model(LABELLER, "other")


def test_what_a_script_does_before_it_loads(monkeypatch):
    monkeypatch.setattr(pg.get_logger(), "level", 0)
    pg.get_logger().setLevel("ERROR")
    assert tf.logging.get_verbosity() == tf.logging.ERROR
    assert pg.config.experimental.list_physical_devices("GPU") == []
    assert [x.device_type for x in pg.config.list_physical_devices()] == ["CPU"]


def test_nested_values():
    assert pg.nest.flatten({"b": [1, (2, None)], "a": 3}) == [3, 1, 2, None]
    with pytest.raises(ValueError, match="one layout"):
        pg.nest.map_structure(max, [1, [2]], [[1], 2])


def test_flags_and_main():
    script = """if True:
        import pixgraph.compat.v1 as tf
        FLAGS = tf.app.flags.FLAGS
        tf.app.flags.DEFINE_string("image", "cat.jpg", "100% a photo.")
        tf.flags.DEFINE_boolean("fast", False, "")
        tf.flags.DEFINE_bool("loud", True, "")
        assert FLAGS.fast
        tf.flags.DEFINE_integer("top", 5, "")
        tf.flags.DEFINE_float("scale", 1.0, "")
        FLAGS.image = FLAGS.image.upper()
        def main(argv):
            print(FLAGS.image, FLAGS.loud, FLAGS.top, FLAGS.scale, argv[1:])
            return 7
        tf.app.run()"""
    words = ["--fast", "first", "--top=2", "--noloud", "--scale", "-0.5", "fast"]
    ended = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (ended.stdout, ended.returncode) == ("CAT.JPG False 2 -0.5 ['first', 'fast']\n", 7)
