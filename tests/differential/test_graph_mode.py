"""Graphs that TensorFlow builds, with state and control flow, run step by step in both."""

import numpy as np
import pytest

import pixgraph as pg

pytestmark = pytest.mark.tensorflow
X = np.random.default_rng(0).normal(size=(5, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def tf():
    import tensorflow

    return tensorflow.compat.v1


@pytest.fixture(params=["frames", "functions"])
def either_control_flow(request, tf):
    (tf.disable_control_flow_v2 if request.param == "frames" else tf.enable_control_flow_v2)()
    yield
    tf.enable_control_flow_v2()


def compare(tf, build, feeds=(X,), rtol=1e-5):
    """`build` takes the placeholder, and returns tensors to compare after each feed."""
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [None, 3], "x")
        names = [tensor.name for tensor in tf.nest.flatten(build(x))]
        tf.group(tf.global_variables_initializer(), name="start")
    results = []
    for engine in (tf, pg.compat.v1):
        with engine.Graph().as_default(), engine.Session() as session:
            engine.import_graph_def(graph.as_graph_def(), name="")
            session.run("start")
            results.append([y for feed in feeds for y in session.run(names, {"x:0": feed})])
    for want, got in zip(*results, strict=True):
        np.testing.assert_allclose(got, want, rtol, rtol, strict=True)


def recurrent(tf, x):
    return tf.scan(lambda state, row: tf.tanh(state * row + 1), x, tf.ones(3))


def branches_in_a_loop(tf, x):
    def row(r):
        return tf.cond(
            r[0] > 0, lambda: r * r, lambda: tf.cond(r[1] > 0, lambda: -r, lambda: r / 3)
        )

    return tf.map_fn(row, x)


def loop_in_a_branch(tf, x):
    def doubled():
        return tf.while_loop(lambda i, y: i < 3, lambda i, y: (i + 1, y * x), [0, x])[1]

    return tf.cond(x[0, 0] > 0, doubled, lambda: x + 1)


def nested_loops(tf, x):
    return tf.map_fn(lambda row: tf.foldl(lambda total, item: total * item + row, row, row), x)


def growing(tf, x):
    def body(i, parts):
        return i + 1, parts.write(i, x[: i + 1] * 2)

    parts = tf.TensorArray(tf.float32, 0, dynamic_size=True, infer_shape=False)
    return tf.while_loop(lambda i, _: i < 3, body, [0, parts])[1].concat()


def arrays(tf, x):
    rows = tf.TensorArray(tf.float32, 7, clear_after_read=False, element_shape=[3])
    rows = rows.scatter([6, 0, 2, 1, 4], x)
    pieces = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [2, 3])
    return rows.gather([0, 6, 0]) * rows.read(2) + rows.read(3) + pieces.read(1)


def cases(tf, x):
    index = tf.cast(x[0, 0] * 40, tf.int32)
    return tf.switch_case(index, [lambda: x * 2, lambda: x * x], lambda: tf.exp(x))


@pytest.mark.usefixtures("either_control_flow")
@pytest.mark.parametrize(
    "function",
    [recurrent, branches_in_a_loop, loop_in_a_branch, nested_loops, growing, arrays, cases],
)
def test_control_flow_and_its_stored_gradient(tf, function):
    def build(x):
        y = function(tf, x)
        return y, tf.convert_to_tensor(tf.gradients(y * y, x)[0])

    compare(tf, build, [X, -X, X / 4])


@pytest.mark.usefixtures("either_control_flow")
def test_a_loop_of_no_turns(tf):
    compare(tf, lambda x: [recurrent(tf, x), nested_loops(tf, x)], [X[:0], X[:1]])


@pytest.mark.usefixtures("either_control_flow")
def test_a_loop_over_the_gradients_of_a_condition(tf):
    def build(x):
        y = tf.cond(x[0, 0] > 0, lambda: x**3, lambda: tf.sin(x))
        return tf.map_fn(lambda i: tf.gradients(y[i], x)[0], tf.range(5), tf.float32)

    compare(tf, build, [X, -X])


@pytest.mark.usefixtures("either_control_flow")
def test_updates_in_branches_and_loops(tf):
    def build(x):
        total = tf.Variable(np.zeros(3, np.float32), use_resource=tf.control_flow_v2_enabled())

        def body(i):
            update = tf.cond(x[i, 0] > 0, lambda: total.assign_add(x[i]), lambda: total * 1)
            with tf.control_dependencies([update]):
                return i + 1

        with tf.control_dependencies([tf.while_loop(lambda i: i < 5, body, [0])]):
            return tf.identity(total)

    compare(tf, build, [X, -X, X])


OPTIMISERS = {
    "sgd": lambda train: train.GradientDescentOptimizer(0.1),
    "momentum": lambda train: train.MomentumOptimizer(0.1, 0.9),
    "nesterov": lambda train: train.MomentumOptimizer(0.1, 0.9, use_nesterov=True),
    "rmsprop": lambda train: train.RMSPropOptimizer(0.1, momentum=0.5),
    "centered": lambda train: train.RMSPropOptimizer(0.1, momentum=0.5, centered=True),
    "adam": lambda train: train.AdamOptimizer(0.1),
    "adagrad": lambda train: train.AdagradOptimizer(0.1),
    "proximal": lambda train: train.ProximalAdagradOptimizer(0.1, 0.1, 0.3, 0.2),
    "ftrl": lambda train: train.FtrlOptimizer(0.1, -0.4, 0.1, 0.3, 0.2),
    "adadelta": lambda train: train.AdadeltaOptimizer(1.0, epsilon=0.01),
}


@pytest.mark.parametrize("use_resource", [False, True])
@pytest.mark.parametrize("name", OPTIMISERS)
def test_training(tf, name, use_resource):
    def build(x):
        whole, rows = (tf.Variable(X[:n] + 1, use_resource=use_resource) for n in (3, 4))
        loss = tf.reduce_mean(tf.square(x @ whole - tf.gather(rows, [0, 3, 0, 1, 3])))
        with tf.control_dependencies([OPTIMISERS[name](tf.train).minimize(loss)]):
            return tf.identity(loss), whole.read_value(), rows.read_value()

    compare(tf, build, [X, -X, X, X])


ADAM = {"beta1_power": 0.8, "lr": 0.1, "beta1": 0.9, "beta2": 0.99, "epsilon": 1e-3}
MOMENTUM = {"lr": 0.1, "momentum": 0.9}
FTRL = {"lr": 0.1, "l1": 0.3, "l2": 0.2, "l2_shrinkage": 0.4, "lr_power": -0.5}
SCALED = {"multiply_linear_by_lr": True}
ROWS = {"indices": [1, 0, 1, 1, 4]}


@pytest.mark.parametrize(
    ("op", "variables", "arguments"),
    [
        ("ResourceApplyKerasMomentum", "var accum", MOMENTUM),
        ("ResourceSparseApplyKerasMomentum", "var accum", MOMENTUM | ROWS | {"use_nesterov": True}),
        ("ResourceApplyAdam", "var m v", ADAM | {"beta2_power": 0.9, "use_nesterov": True}),
        ("ResourceApplyAdamWithAmsgrad", "var m v vhat", ADAM | {"beta2_power": 0.9}),
        ("ResourceApplyFtrlV2", "var accum linear", FTRL),
        ("ResourceSparseApplyFtrlV2", "var accum linear", FTRL | ROWS | SCALED),
        ("ResourceApplyAdaMax", "var m v", ADAM),
        ("ResourceApplyAdagradV2", "var accum", {"lr": 0.1, "epsilon": 0.5}),
    ],
)
def test_updates_that_keras_uses(tf, op, variables, arguments):
    def build(x):
        held = {name: tf.Variable(X * X, use_resource=True) for name in variables.split()}
        handles = {name: variable.handle for name, variable in held.items()}
        with tf.control_dependencies([getattr(tf.raw_ops, op)(grad=x, **handles, **arguments)]):
            return [variable.read_value() for variable in held.values()]

    compare(tf, build, [X, -X])


@pytest.mark.parametrize("use_resource", [False, True])
def test_updates_of_parts(tf, use_resource):
    def build(x):
        def fresh():
            return tf.Variable(X + 2, use_resource=use_resource)

        verbs = ("add", "sub", "mul", "div", "min", "max")
        return [
            tf.convert_to_tensor(updated)
            for updated in (
                *(getattr(tf, f"scatter_{verb}")(fresh(), [1, 1, 4], x[:3]) for verb in verbs),
                tf.scatter_update(fresh(), [[3], [0]], 7.0),
                tf.scatter_nd_update(fresh(), [[1, 2], [0, 0]], x[0, :2]),
                tf.scatter_nd_add(fresh(), [[1], [1]], x[:2]),
                tf.scatter_nd_sub(fresh(), [[2]], x[:1]),
                fresh()[::-2, 1].assign(x[0]),
                tf.gather_nd(fresh(), [[4, 2]]),
                tf.accumulate_n([x, x * x], [5, 3]),
                tf.raw_ops.ApplyProximalGradientDescent(
                    var=tf.Variable(X, use_resource=False), alpha=0.5, l1=0.6, l2=0.2, delta=x
                ),
                tf.count_up_to(tf.Variable(3, use_resource=use_resource), 9),
            )
        ]

    compare(tf, build, [X, -X])


def test_generators_draw_the_same_numbers(tf):
    def build(x):
        def state():
            return tf.Variable(np.int64([-100, 7, 1234]), use_resource=True).handle

        ops, common = tf.raw_ops, {"algorithm": 1, "shape": [2, 3]}
        return [
            ops.RngReadAndSkip(resource=state(), alg=1, delta=3),
            ops.StatefulUniform(resource=state(), **common),
            ops.StatefulStandardNormalV2(resource=state(), **common),
            ops.StatefulTruncatedNormal(resource=state(), **common),
            ops.StatefulUniformFullInt(resource=state(), **common),
            ops.StatefulUniformInt(resource=state(), minval=-4, maxval=90, **common),
        ]

    compare(tf, build, [X, X, X])


def test_the_list_ops_that_no_loop_makes(tf):
    def build(x):
        ops, floats = tf.raw_ops, {"element_dtype": tf.float32}

        def stack(items, shape=-1):
            return ops.TensorListStack(input_handle=items, element_shape=shape, **floats)

        rows = ops.TensorListFromTensor(tensor=x, element_shape=[-1])
        pair = ops.TensorListPushBackBatch(input_handles=tf.stack([rows, rows]), tensor=x[:2])
        joined = ops.TensorListConcatLists(input_a=pair, input_b=pair, **floats)
        longer = ops.TensorListResize(input_handle=rows, size=40)
        scattered = ops.TensorListScatter(tensor=x, indices=[9, 1, 2, 0, 35], element_shape=[3])
        shorter, last = ops.TensorListPopBack(input_handle=rows, element_shape=-1, **floats)
        return [
            *map(stack, (joined[1], longer, scattered, shorter, rows, tf.zeros_like(rows))),
            stack(ops.TensorListResize(input_handle=shorter, size=5)),
            stack(tf.add_n([longer, longer])),
            last,
            *ops.TensorListConcat(input_handle=rows, **floats),
            *ops.TensorListConcatV2(
                input_handle=scattered, element_shape=[3], leading_dims=np.int64([]), **floats
            ),
            ops.TensorListElementShape(input_handle=rows, shape_type=tf.int64),
            ops.TensorListLength(input_handle=longer),
        ]

    compare(tf, build)


def test_a_function_that_is_called_by_its_name(tf):
    from tensorflow.python.framework.function import Defun

    @Defun(tf.float32)
    def twice(x):
        return x * 2, tf.unstack(x, 3, axis=1)[2]

    @Defun(tf.float32)
    def outer(x):
        return twice(x)[1] + 1

    compare(tf, lambda x: [outer(x), twice(x)])


def test_ops_that_few_graphs_hold(tf):
    def build(x):
        ops = tf.raw_ops

        def after(node, read):
            with tf.control_dependencies([node]):
                return read()

        held, gone = (tf.Variable(X, use_resource=True) for _ in range(2))
        lowered = ops.ResourceScatterNdMin(ref=held.handle, indices=[[1]], updates=x[:1])
        destroyed = ops.DestroyResourceOp(resource=gone.handle)
        state = tf.Variable(np.int64([5, 0, 9]), use_resource=True)
        skipped = ops.RngSkip(resource=state.handle, algorithm=1, delta=3)
        scratch = tf.assign(ops.TemporaryVariable(shape=[5, 3], dtype=x.dtype, var_name="t"), x)
        items = ops.TensorListScatterV2(
            tensor=x[:1], indices=[1], element_shape=[3], num_elements=3
        )
        array, flow = ops.TensorArrayV3(size=1, dtype=x.dtype)
        flow = ops.TensorArrayWriteV3(handle=array, index=0, value=x, flow_in=flow)
        wider, flow = ops.TensorArrayGradWithShape(
            handle=array, flow_in=flow, shape_to_prepend=[2], source="g"
        )
        optionals = ops.OptionalNone(), ops.OptionalFromValue(components=[x])
        return [
            after(lowered, held.read_value),
            ops.VariableShape(input=held.handle),
            after(destroyed, gone.is_initialized),
            after(skipped, state.read_value),
            ops.DestroyTemporaryVariable(ref=tf.assign_add(scratch, x), var_name="t"),
            ops.TensorListStack(input_handle=items, element_shape=[3], element_dtype=x.dtype),
            ops.TensorArrayReadV3(handle=wider, index=0, flow_in=flow, dtype=x.dtype),
            *(ops.OptionalHasValue(optional=optional) for optional in optionals),
            *(ops.ToBool(input=value) for value in (x, x[:0], x[0, 0] * 0, "", "a")),
            ops.DeviceIndex(device_names=["GPU", "CPU"]),
        ]

    compare(tf, build)
