"""The code around detectors, segmenters and text readers, exported by TensorFlow.

Run with `-m tensorflow`. Each model is exported as a function, and as a TensorFlow 1 graph.
"""

import numpy as np
import pytest

import pixgraph as pg

pytestmark = pytest.mark.tensorflow

RNG = np.random.default_rng(0)
PHOTOS = [RNG.integers(0, 256, (*size, 3), np.uint8) for size in [(20, 28), (31, 17), (24, 24)]]
TAGS = [[b"cat", b"emu"], [], [b"dog"]]
WEIGHTS = RNG.normal(0, 0.3, (3, 3, 3, 7)).astype(np.float32)


def examples(tf):
    def example(photo, tags):
        features = {"image": [tf.io.encode_jpeg(photo).numpy()], "tags": tags}
        lists = {key: {"bytes_list": {"value": value}} for key, value in features.items()}
        return tf.train.Example(features={"feature": lists}).SerializeToString()

    return np.array(list(map(example, PHOTOS, TAGS)), object)


def parse(tf, serialized):
    features = {
        "image": tf.io.FixedLenFeature([], tf.string),
        "tags": tf.io.VarLenFeature(tf.string),
    }
    return tf.io.parse_example(serialized, features)


def prepare(tf, file):
    return tf.image.resize(tf.io.decode_jpeg(file, 3), [16, 16]) / 127.5 - 1


def table(tf, keys, values, default):
    with tf.init_scope():
        return tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(keys, values), default)


def detector(tf, module):
    module.names = table(tf, [0, 1, 2], ["cat", "dog", "owl"], "")
    centres = np.mgrid[1:16:2, 1:16:2].reshape(2, -1).T.astype(np.float32)

    def detect(file):
        heads = tf.reshape(tf.nn.conv2d(prepare(tf, file)[None], WEIGHTS, 2, "SAME"), [-1, 7])
        middles, reach = centres + heads[:, :2], 2 * tf.exp(heads[:, 2:4])
        boxes, found = tf.concat([middles - reach, middles + reach], 1), []
        for label, scores in enumerate(tf.unstack(tf.sigmoid(heads[:, 4:]), axis=1)):
            rows = tf.concat([boxes, scores[:, None], tf.fill([64, 1], float(label))], 1)
            rows = tf.boolean_mask(rows, scores > 0.6)
            found.append(tf.gather(rows, tf.image.non_max_suppression(rows[:, :4], rows[:, 4], 3)))
        rows = tf.concat([*found, -tf.ones([8, 6])], 0)
        return tf.gather(rows, tf.math.top_k(rows[:, 4], 8).indices)

    def serve(serialized):
        rows = tf.map_fn(detect, parse(tf, serialized)["image"], fn_output_signature=tf.float32)
        return {"rows": rows, "names": module.names.lookup(tf.cast(rows[..., 5], tf.int32))}

    return serve


def segmenter(tf, module):
    def serve(serialized):
        files = tf.data.Dataset.from_tensor_slices(parse(tf, serialized)["image"])
        images = files.map(lambda file: prepare(tf, file), 2).batch(8).get_single_element()
        logits = tf.nn.atrous_conv2d(images, WEIGHTS, 3, "SAME")
        labels = tf.argmax(tf.image.resize(logits, [21, 21]), -1)
        places = tf.where(tf.equal(labels, 2))
        pixels = tf.RaggedTensor.from_value_rowids(places[:, 1:], places[:, 0])
        return {"labels": labels, "pixels": pixels[:, :9].to_tensor(-1)}

    return serve


def reader(tf, module):
    module.letters = table(tf, np.arange(7), list("abcdé01"), "?")

    def serve(serialized):
        parsed = parse(tf, serialized)
        images = tf.map_fn(
            lambda x: prepare(tf, x), parsed["image"], fn_output_signature=tf.float32
        )
        best = tf.argmax(tf.nn.conv2d(images, WEIGHTS, 1, "SAME")[:, 8], -1)
        decoded = tf.ragged.boolean_mask(best, best > 0).to_sparse()
        letters = tf.RaggedTensor.from_sparse(module.letters.lookup(decoded))
        words = tf.concat([letters, tf.RaggedTensor.from_sparse(parsed["tags"])], 1)
        text = tf.strings.regex_replace(tf.strings.reduce_join(words, -1), "[0-9]+", "#")
        return {"text": text, "lengths": words.row_lengths()}

    return serve


def as_function(tf, make, folder, inputs):
    module = tf.Module()
    spec = tf.TensorSpec([None], tf.string)
    serve = tf.function(make(tf, module), input_signature=[spec], autograph=False)
    tf.saved_model.save(module, folder, serve)
    return {key: value.numpy() for key, value in serve(inputs).items()}


def as_graph(tf, make, folder, inputs):
    v1 = tf.compat.v1
    v1.disable_control_flow_v2()
    try:
        with tf.Graph().as_default(), v1.Session() as session:
            serialized = v1.placeholder(tf.string, [None])
            outputs, start = make(tf, tf.Module())(serialized), v1.tables_initializer()
            v1.saved_model.simple_save(session, str(folder), {"x": serialized}, outputs, start)
            session.run(start)
            return session.run(outputs, {serialized: inputs})
    finally:
        v1.enable_control_flow_v2()


@pytest.mark.parametrize("export", [as_function, as_graph])
@pytest.mark.parametrize("make", [detector, segmenter, reader])
def test_model(tf, make, export, tmp_path):
    inputs = examples(tf)
    expected = export(tf, make, tmp_path, inputs)
    results = pg.load(tmp_path).signatures["serving_default"](inputs)
    assert results.keys() == expected.keys()
    for key, want in expected.items():
        assert want.size
        if want.dtype == np.float32:
            np.testing.assert_allclose(results[key].numpy(), want, 1e-5, 1e-5, strict=True)
        else:
            np.testing.assert_array_equal(results[key].numpy(), want, strict=True)
