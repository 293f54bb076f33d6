"""Objects that TensorFlow 2 saves, loaded by both and used as Python objects."""

import collections

import numpy as np
import pytest

import pixgraph as pg

pytestmark = pytest.mark.tensorflow
X = np.float32([[1, 2], [3, 4]])
Pair = collections.namedtuple("Pair", "second first")


@pytest.fixture(scope="module")
def folder(tf, tmp_path_factory):
    root = tmp_path_factory.mktemp("objects")
    (root / "words.txt").write_text("cat\ndog\n")

    class Model(tf.Module):
        def __init__(self):
            self.scale = tf.Variable(2.0, name="scale")
            self.parts = [tf.Variable([1.0, 2.0]), 5, {"deep": (tf.Variable(3.0, False),)}]
            self.offset = tf.constant([10.0, 20.0])
            self.file = tf.saved_model.Asset(str(root / "words.txt"))
            words = tf.lookup.TextFileInitializer(self.file, tf.string, -2, tf.int64, -1)
            self.words = tf.lookup.StaticHashTable(words, -1)
            self.counts = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, 0)
            self.counts.insert("cat", 7)
            unshared = {"experimental_is_anonymous": True}
            self.sizes = tf.lookup.StaticHashTable(
                tf.lookup.KeyValueTensorInitializer(["owl"], [3]), 0, **unshared
            )
            self.ages = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, 0, **unshared)
            self.ages.insert("dog", 9)
            self.pair = Pair(tf.Variable(False), tf.Variable([4, 5]))
            self.generator = tf.random.Generator.from_seed(5)

        @tf.function
        def __call__(self, x, training=False, *, extra=None):
            y = tf.cast(x, tf.float32) * self.scale + self.offset + x.dtype.size
            return y + self.parts[0] if training else y if extra is None else y - extra["b"]

        @tf.function(input_signature=[tf.TensorSpec([], tf.float32)])
        def rescale(self, factor):
            return {"new": Pair(self.scale.assign(self.scale * factor), None), "a": [factor]}

        @tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
        def look_up(self, keys):
            text = tf.io.read_file(self.file)
            tables = self.words, self.counts, self.sizes, self.ages
            return *(table[keys] for table in tables), text, self.generator.uniform([2])

        @tf.function(
            input_signature=[tf.RaggedTensorSpec([None] * 3), tf.SparseTensorSpec([None, 4])]
        )
        def composites(self, ragged, sparse):
            return sparse.with_values(sparse.values * self.scale), ragged * self.scale

    model = Model()
    for x in (tf.TensorSpec([None, 2]), tf.TensorSpec([None, 2], tf.uint8)):
        model.__call__.get_concrete_function(x)
        model.__call__.get_concrete_function(x, training=True)
    x = tf.TensorSpec([None, 2])
    model.__call__.get_concrete_function(x, extra={"b": x, "a": x})
    model.negate = tf.function(lambda x: -x)
    for x_or_variable in (model.scale, x):
        model.negate.get_concrete_function(x_or_variable)
    serving = model.__call__.get_concrete_function(x)
    model.concrete = serving
    tf.saved_model.save(model, str(root / "model"), serving)
    (root / "words.txt").unlink()
    return root / "model"


def use(library, model):
    ragged = library.RaggedTensor.from_nested_row_splits([1.0, 2, 3], [[0, 2, 2], [0, 1, 3]])
    sparse, ragged = model.composites(ragged, library.SparseTensor([[0, 3]], [5.0], [2, 4]))
    yield from (sparse.indices, sparse.values, sparse.dense_shape, *ragged.nested_row_splits)
    yield ragged.flat_values
    yield from (model(X), model(X.astype(np.uint8)), model(X, True), model(x=X, training=True))
    yield from (model(X, extra={"a": X, "b": X * 3}), model.concrete(library.constant(X)))
    yield model.negate(X)
    result = model.rescale(1.5)
    assert (result["new"].first, type(result["a"])) == (None, list)
    yield from (result["new"].second, model.scale, model.parts[2]["deep"][0])
    yield model.signatures["serving_default"](x=library.constant(X))["output_0"]
    flag, rows = model.pair
    yield library.constant([float(model.scale), bool(flag) * 1, *map(int, rows)])
    model.scale.assign_add(1)
    model.parts[0].assign([7, 8])
    yield model(X, training=True)
    yield library.function(lambda x: model(x) * model.scale)(X)
    yield model.signatures["serving_default"](x=library.constant(X))["output_0"]
    for _ in range(2):
        yield from model.look_up(["dog", "cat", "owl"])
    x = library.constant(X)
    with library.GradientTape() as tape:
        tape.watch(x)
        y = model(x) * model.signatures["serving_default"](x=x)["output_0"]
    yield tape.gradient(y, x)


def test_a_module_behaves_as_in_tensorflow(folder):
    import tensorflow as tf

    theirs, ours = tf.saved_model.load(str(folder)), pg.load(folder)
    for want, got in zip(use(tf, theirs), use(pg, ours), strict=True):
        np.testing.assert_array_equal(got.numpy(), want.numpy(), strict=True)
    assert (ours.scale.name, ours.scale.trainable) == (theirs.scale.name, theirs.scale.trainable)
    assert ours.pair.first is ours.pair[1]
    assert ours.file.asset_path.numpy() == theirs.file.asset_path.numpy()
    with pytest.raises(ValueError, match=r"other arguments.*must have shape \[None, 2\]"):
        ours(np.zeros(3, np.float32))


def test_a_keras_model_saved_as_part_of_a_module(tf, tmp_path):
    module = tf.Module()
    module.net = tf.keras.Sequential([tf.keras.Input([3]), tf.keras.layers.Dense(2)])
    serve = tf.function(lambda x: {"y": module.net(x)}, input_signature=[tf.TensorSpec([1, 3])])
    tf.saved_model.save(module, tmp_path, serve)
    x = np.float32([[1, 2, 3]])
    found = pg.load(tmp_path).signatures["serving_default"](x=x)["y"]
    np.testing.assert_allclose(found, serve(x)["y"], atol=1e-6)
