"""Graph-mode programs that run on either library, given its `compat.v1`."""

from typing import NamedTuple

import numpy as np
from google.protobuf import any_pb2, wrappers_pb2

_rng = np.random.default_rng(0)
IMAGES = _rng.random((6, 8, 8, 3), np.float32)
LABELS = np.int64([0, 1, 2, 2, 1, 0])
FEED = {"images:0": IMAGES, "labels:0": LABELS}
OPTIMISERS = {
    "descent": lambda tf: tf.train.GradientDescentOptimizer(0.1),
    "momentum": lambda tf: tf.train.MomentumOptimizer(0.05, 0.9),
    "nesterov": lambda tf: tf.train.MomentumOptimizer(0.05, 0.9, use_nesterov=True),
    "adam": lambda tf: tf.train.AdamOptimizer(0.01),
    "rmsprop": lambda tf: tf.train.RMSPropOptimizer(0.01, momentum=0.5),
    "centered": lambda tf: tf.train.RMSPropOptimizer(0.01, momentum=0.5, centered=True),
}


def classifier(tf, optimiser="adam", **scope_options):
    """A conv net with the nodes images, labels, is_training, logits, loss and train."""
    images = tf.placeholder(tf.float32, [None, 8, 8, 3], "images")
    labels = tf.placeholder(tf.int64, [None], "labels")
    is_training = tf.placeholder_with_default(True, [], "is_training")
    start = tf.glorot_uniform_initializer(seed=3)
    with tf.variable_scope("net", initializer=start, **scope_options):
        with tf.variable_scope("conv"):
            kernel = tf.get_variable(
                "kernel", [3, 3, 3, 4], regularizer=lambda w: 0.01 * tf.nn.l2_loss(w)
            )
            bias = tf.get_variable("bias", [4], initializer=tf.zeros_initializer())
            x = tf.nn.relu(tf.nn.bias_add(tf.nn.conv2d(images, kernel, [1, 1, 1, 1], "SAME"), bias))
        x = tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "VALID")
        gain = tf.get_variable("gain", initializer=1.5)
        x = tf.cond(is_training, lambda: tf.tanh(x * gain), lambda: x)
        scores = tf.matmul(tf.reshape(x, [-1, 64]), tf.get_variable("dense", [64, 3]))
    logits = tf.identity(scores, "logits")
    errors = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    penalty = tf.add_n(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))
    loss = tf.add(tf.reduce_mean(errors), penalty, "loss")
    OPTIMISERS[optimiser](tf).minimize(loss, tf.train.get_or_create_global_step(), name="train")
    return images, logits


def losses(session, steps):
    """Each is fetched by itself, since beside the step TensorFlow's would race with it."""
    return [(session.run("loss:0", FEED), session.run("train", FEED))[0] for _ in range(steps)]


def nested_conditions(tf, x):
    def positive():
        return {"y": tf.cond(x[0, 0] > 1, lambda: tf.exp(x) * x, lambda: tf.sin(x[::-1])), "n": 1}

    return tf.cond(tf.reduce_sum(x) > 0, positive, lambda: {"n": 2, "y": x[:1] * 3})


def growing_loop(tf, x):
    def turn(count, rows):
        return count + 1, tf.concat([rows, x[:1] * tf.cast(count, tf.float32)], 0)

    shapes = [tf.TensorShape([]), tf.TensorShape([None, 3])]
    return tf.while_loop(lambda count, _: count < 5, turn, [0, x], shapes, maximum_iterations=3)


def loop_in_a_map(tf, x):
    def row(pair):
        values, index = pair
        halved = tf.while_loop(
            lambda v: tf.reduce_max(tf.abs(v)) > 0.3,
            lambda v: [v / 2],
            [values],
            return_same_structure=True,
        )
        return tf.cond(index > 0, lambda: halved[0], lambda: -halved[0]), index * 2

    return tf.map_fn(row, (x, tf.range(tf.shape(x)[0])))


def updates_in_order(tf, x):
    total = tf.Variable([0.0, 0.0, 0.0], name="total", use_resource=True)

    def turn(index):
        with tf.control_dependencies([total.assign_add(x[index])]):
            halved = total.assign(total * 0.5)
        with tf.control_dependencies([halved]):
            return index + 1

    done = tf.while_loop(lambda index: index < tf.shape(x)[0], turn, [0], parallel_iterations=1)
    with tf.control_dependencies(tf.nest.flatten(done)):
        return total.read_value()


def gradient_of_conditions(tf, x):
    weights = tf.Variable([1.0, 2.0, 3.0], name="weights", use_resource=True)
    y = tf.cond(x[0, 1] > 0, lambda: nested_conditions(tf, x * weights)["y"], lambda: tf.square(x))
    return tf.gradients(tf.reduce_sum(y * y), [x, weights])


CONTROL_FLOW = [
    nested_conditions,
    growing_loop,
    loop_in_a_map,
    updates_in_order,
    gradient_of_conditions,
]
ROWS = [
    np.float32(x)
    for x in ([[2, 1, 0], [1, 1, 1]], [[0.5, 1, 2]], [[-1, 1, -3], [0, 1, 0]], [[1, -1, 2]])
]


def control_flow_graph(tf, build):
    """Return a graph with the placeholder x and the node init, and the names of its results."""
    with tf.Graph().as_default() as graph:
        results = tf.nest.flatten(build(tf, tf.placeholder(tf.float32, [None, 3], "x")))
        tf.global_variables_initializer()
    return graph, [tensor.name for tensor in results]


def results_on_rows(tf, graph, names, **options):
    with tf.Session(graph=graph, **options) as session:
        session.run("init")
        return [y for rows in ROWS for y in session.run(names, {"x:0": rows})]


def add_collections(tf, graph_tensor):
    """Fill a collection of each kind. The key of the objects has to be registered."""
    packed = any_pb2.Any()
    packed.Pack(wrappers_pb2.StringValue(value="packed"))
    items = {
        "nodes": [graph_tensor, graph_tensor.op],
        "texts": [b"\xff\0", "plain"],
        "whole": [3, -(2**40)],
        "fractions": [0.5, 0.25],
        "anything": [packed],
        NOTES: [Note("kept")],
    }
    for key, own in items.items():
        for item in own:
            tf.add_to_collection(key, item)


NOTES = "notes on the model"


class Note(NamedTuple):
    text: str


NOTE_FUNCTIONS = {
    "proto_type": wrappers_pb2.StringValue,
    "to_proto": lambda note, export_scope=None: wrappers_pb2.StringValue(value=note.text),
    "from_proto": lambda proto, import_scope=None: Note(proto.value),
}


def check_collections(tf, name):
    tensor = tf.get_default_graph().get_tensor_by_name(name)
    first, second = tf.get_collection("nodes")
    assert first is tensor
    assert second is tensor.op
    assert tf.get_collection("texts") == [b"\xff\0", b"plain"]
    assert tf.get_collection("whole") == [3, -(2**40)]
    assert tf.get_collection("fractions") == [0.5, 0.25]
    unpacked = wrappers_pb2.StringValue()
    assert tf.get_collection("anything")[0].Unpack(unpacked)
    assert unpacked.value == "packed"
    assert tf.get_collection(NOTES) == [Note("kept")]


def served_functions(pg):
    """Two functions for `pg.save`, with shared variables, image ops, a condition and a loop."""
    gain, calls = pg.Variable(1.0, name="gain"), pg.Variable(0, False, name="calls")

    @pg.function(input_signature=[pg.TensorSpec([None, None, None, 3], pg.uint8, "photos")])
    def prepare(x):
        x = pg.addons.image.rotate(pg.image.convert_image_dtype(x, pg.float32), 0.3, "bilinear")
        x = pg.addons.image.adjust_hsv_in_yiq(pg.image.resize(x, [6, 6], antialias=True), 0.2)
        x = pg.cond(gain > 2, lambda: x * gain, lambda: pg.image.flip_left_right(x))
        return {"images": x, "peaks": pg.map_fn(pg.reduce_max, x), "calls": calls.assign_add(1)}

    @pg.function(input_signature=[pg.TensorSpec([])])
    def brighten(amount):
        gain.assign_add(amount)
        gain.assign(gain * 1.25)
        return {"gain": gain}

    return {"serving_default": prepare, "brighten": brighten}


def build_served_graphs(tf, folder, as_text=False):
    """Write two MetaGraphs, whose assets are gone from where they were, and return their folder."""
    files = [folder / word / "words.txt" for word in ("cat", "dog")]
    for file in files:
        file.parent.mkdir()
        file.write_text(file.parent.name)
    helpers, builder = tf.saved_model, tf.saved_model.Builder(folder / "model")
    with tf.Graph().as_default(), tf.Session() as session:
        factor, assets = tf.Variable(3.0, name="factor"), [tf.constant(str(x)) for x in files]
        words = tf.Variable([["", ""]], False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
        examples = tf.placeholder(tf.string, [None])
        sparse = tf.SparseTensor(*(tf.placeholder(x) for x in (tf.int64, tf.float32, tf.int64)))
        splits = tf.placeholder(tf.int64, [None])
        ragged = tf.RaggedTensor.from_row_splits(tf.placeholder(tf.float32, [None]), splits)
        scaled = {
            "sparse": tf.SparseTensor(sparse.indices, sparse.values * factor, sparse.dense_shape),
            "ragged": tf.RaggedTensor.from_row_splits(ragged.values * factor, splits),
        }
        signatures = {
            "classify": helpers.classification_signature_def(examples, words, None),
            "regress": helpers.regression_signature_def(examples, factor),
            "composite": helpers.predict_signature_def(
                {"sparse": sparse, "ragged": ragged}, scaled
            ),
        }
        session.run(factor.initializer)
        start = words.assign([list(map(tf.read_file, assets))]).op
        builder.add_meta_graph_and_variables(session, ["serve"], signatures, assets, main_op=start)
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [])
        signature = helpers.predict_signature_def(
            {"x": x}, {"y": x + tf.Variable(0.0, name="factor")}
        )
        builder.add_meta_graph(
            ["serve", "gpu"], {"serving_default": signature}, strip_default_attrs=True
        )
    builder.save(as_text)
    for file in files:
        file.unlink()
    return folder / "model"


_TURN = np.float32([[0.9, 0.3, -1, -0.3, 0.9, 2, 0.01, 0]])
CUSTOM_OPS = {
    "first warp": lambda ops, x, _: ops.image_projective_transform(x, _TURN, "BILINEAR"),
    "Addons' warp": lambda ops, x, _: ops.addons_image_projective_transform_v2(
        x, _TURN, [5, 9], "NEAREST", "WRAP"
    ),
    "resampler": lambda ops, x, points: ops.resampler(x, points),
    "Addons' resampler": lambda ops, x, points: ops.addons_resampler(x, points[:, 0]),
    "yiq": lambda ops, x, _: ops.addons_adjust_hsv_in_yiq(x, 0.7, 1.3, 0.9),
}


def custom_op_graph(tf, name, dtype, in_a_function):
    """For pixgraph alone. Return a GraphDef that computes y, and its feeds."""
    points = np.random.default_rng(1).uniform(-2, 10, (len(IMAGES), 9, 7, 2))
    points[0, 0] = [[np.nan, 1], [1, np.inf], [-1, 0], [8, 3], [7, 7], [0, 0], [-0.5, 7.5]]
    with tf.Graph().as_default() as graph:
        inputs = [tf.placeholder(dtype, None, label) for label in ("x", "points")]

        def compute():
            return CUSTOM_OPS[name](tf.raw_ops, *inputs)

        tf.identity(
            tf.cond(tf.constant(True), compute, compute) if in_a_function else compute(), "y"
        )
    return graph.as_graph_def(), {"x:0": IMAGES.astype(dtype), "points:0": points.astype(dtype)}


def variables_in_functions(tf):
    """From x to y, which reads variables in a loop, and in a branch that also counts its runs."""
    x, table = tf.placeholder(tf.float32, [None, 3], "x"), tf.Variable(IMAGES[0, 0], name="table")
    seen, gain = tf.Variable(0, name="seen"), tf.Variable(2.0, name="gain", use_resource=False)

    def counted(row):
        with tf.control_dependencies([seen.assign_add(1)]):
            return row * tf.raw_ops.ResourceGather(
                resource=table.handle, indices=3, dtype=tf.float32
            )

    rows = tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: counted(row), lambda: table[0]), x)
    tf.identity(rows * gain, "y")


def save_a_mutable_table(tf, session, path):
    """The model gives 14 for "cat"."""
    table = tf.raw_ops.MutableHashTableV2(
        key_dtype=tf.string, value_dtype=tf.int64, shared_name="counts"
    )
    key, factor = tf.placeholder(tf.string, []), tf.Variable(np.int64(2))
    insert = tf.raw_ops.LookupTableInsertV2(table_handle=table, keys=["cat"], values=np.int64([7]))
    found = tf.raw_ops.LookupTableFindV2(table_handle=table, keys=key, default_value=np.int64(0))
    session.run([insert, factor.initializer])
    tf.saved_model.simple_save(session, path, {"key": key}, {"value": found * factor})
