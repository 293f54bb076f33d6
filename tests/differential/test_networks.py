"""Tiny exported networks of each kind against TensorFlow. Run with `-m tensorflow`."""

import numpy as np
import pytest

import pixgraph as pg

pytestmark = pytest.mark.tensorflow


def mobile(layers):
    images = layers.Input((12, 11, 3))
    x = layers.Conv2D(8, 3, 2, "same")(images)
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    y = layers.DepthwiseConv2D(3, padding="same", dilation_rate=2, activation="hard_swish")(x)
    gate = layers.Dense(8, "sigmoid")(layers.GlobalAveragePooling2D(keepdims=True)(y))
    x = layers.MaxPool2D(3, 2, "same")(x + y * gate)
    return images, layers.Conv2DTranspose(2, 3, 2)(layers.AveragePooling2D(2, 1, "same")(x))


def transformer(layers):
    images = layers.Input((8, 8, 3))
    x = layers.Reshape((4, 6))(layers.Conv2D(6, 4, 4)(images))
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 3)(x, x))
    return images, layers.Dense(4, "gelu")(x)


def video(layers):
    clips = layers.Input((6, 6, 5, 2))
    x = layers.MaxPool3D(2)(layers.Conv3D(4, 3, padding="same", activation="elu")(clips))
    x = layers.AveragePooling3D(2, padding="same")(layers.Conv3DTranspose(3, 3, 2)(x))
    return clips, layers.ConvLSTM2D(2, 2)(x)


def reader(layers):
    images = layers.Input((16, 4, 1))
    x = layers.Reshape((8, 6))(layers.Conv2D(3, 3, 2, "same")(images))
    x = layers.GRU(4, return_sequences=True)(layers.LSTM(5, return_sequences=True)(x))
    return images, layers.Dense(6)(x)


def prepared(tf, build):
    """Return a model whose every weight matters, and a batch for it."""
    model, rng = tf.keras.Model(*build(tf.keras.layers)), np.random.default_rng(0)
    for weight in model.weights:
        drawn = rng.normal(0, 0.4, weight.shape)
        weight.assign(np.exp(drawn) if "variance" in weight.name else drawn)
    return model, rng.normal(size=(3, *model.input_shape[1:])).astype(np.float32)


def exported(tf, model, function, batch, folder):
    """Return a function of a model as pixgraph loads it, and as TensorFlow runs it."""
    module = tf.Module()
    module.weights = [variable.value for variable in model.variables]
    theirs = tf.function(function, input_signature=[tf.TensorSpec(batch.shape)], autograph=False)
    tf.saved_model.save(module, folder, theirs)
    return pg.load(folder).signatures["serving_default"], theirs


def assert_close(got, want):
    assert np.ptp(want) > 0.01  # A constant result would prove little.
    np.testing.assert_allclose(got, want, 1e-4, 1e-5 * np.abs(want).max())


@pytest.mark.parametrize("build", [mobile, transformer, video])
def test_keras_export(tf, build, tmp_path):
    model, batch = prepared(tf, build)
    model.export(tmp_path, verbose=False)
    loaded, want = pg.load(tmp_path), model(batch)
    assert_close(loaded.serve(batch), want)
    assert_close(loaded.signatures["serving_default"](batch[:1])["output_0"], want[:1])


def test_reading_text(tf, tmp_path):
    model, batch = prepared(tf, reader)

    def read(images):
        logits, lengths = tf.transpose(model(images), [1, 0, 2]), [8, 5, 7]
        logits = 20 * (logits - tf.reduce_mean(logits, 0))  # Or else one class always wins.
        (greedy,), _ = tf.nn.ctc_greedy_decoder(logits, lengths)
        (_, second), scores = tf.nn.ctc_beam_search_decoder(logits, lengths, 4, 2)
        loss = tf.compat.v1.nn.ctc_loss(tf.cast(second, tf.int32), logits, lengths)
        greedy, second = (tf.sparse.to_dense(labels, -1) for labels in (greedy, second))
        return {"greedy": greedy, "second": second, "scores": scores, "loss": loss}

    ours, theirs = exported(tf, model, read, batch, tmp_path)
    got = ours(images=batch)
    for key, want in theirs(batch).items():
        assert_close(got[key], want)


def test_training_steps(tf, tmp_path):
    model, batch = prepared(tf, mobile)

    def step(images):
        with tf.GradientTape() as tape:
            outputs = model(images, training=True)
            loss = tf.reduce_mean((outputs - 1) ** 2)
        weights = model.trainable_weights
        for weight, gradient in zip(weights, tape.gradient(loss, weights), strict=True):
            weight.assign_sub(0.1 * gradient)
        return {"outputs": outputs}

    ours, theirs = exported(tf, model, step, batch, tmp_path)
    for _ in range(3):
        assert_close(ours(images=batch)["outputs"], theirs(batch)["outputs"])


@pytest.mark.parametrize("name", ["MobileNetV2", "EfficientNetB0", "ResNet50"])
def test_a_full_size_network_is_one_onnx_region(tf, name, tmp_path):
    tf.keras.utils.set_random_seed(0)
    build = getattr(tf.keras.applications, name)
    model = build(weights=None, input_shape=(64, 64, 3), classifier_activation=None)
    batch = np.float32(np.random.default_rng(0).random((8, 64, 64, 3)))
    for layer in model.layers:
        if isinstance(layer, tf.keras.layers.BatchNormalization):
            layer.momentum = 0.0
            layer.beta.assign(layer.beta + 1)  # Or depth would amplify rounding.
    model(batch, training=True)  # Fits the batch norms, so that the result depends on the image.
    ours, theirs = exported(tf, model, lambda x: {"y": model(x)}, batch, tmp_path)
    scaling = ["fused"] if name == "EfficientNetB0" else []  # Of its pixels, before any layer.
    assert [part.backend for part in ours.explain(x=batch).partitions] == [*scaling, "onnx"]
    want = theirs(batch)["y"].numpy()
    np.testing.assert_allclose(ours(x=batch)["y"], want, atol=0.01 * want.std(axis=0).mean())
