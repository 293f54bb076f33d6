"""Threads that share a model, many calls, and forks."""

import contextlib
import gc
import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from recordings import DATA, assert_matches, assert_runs_match, load_into, model_case

import pixgraph as pg
from pixgraph._src.backends.onnx import sessions
from pixgraph._src.core.concurrency import cached_property

v1 = pg.compat.v1
THREADS = 8
rng = np.random.default_rng(0)
IMAGES = np.float32(rng.random((1, 12, 12, 3)))
WIDE = np.float32(rng.random((1, 16, 16, 32)))
WEIGHTS = np.float32(rng.normal(size=(3, 3, 32, 32)) / 12)


def race(call):
    """Return `call(thread)` of each thread. They start together, and take very short turns."""
    start, interval = threading.Barrier(THREADS), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(lambda at: (start.wait(), call(at))[1], range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def pipeline(images):
    return pg.image.adjust_hue(pg.image.resize(images, [8, 8]), 0.1)


def network(images):
    return pg.nn.conv2d(pg.image.resize(images, [16, 16]), WEIGHTS, 1, "SAME")


def stored(**options):
    return pg.load(DATA / "models/tf2_object_graph/model", **options)


@pytest.mark.parametrize("backend", ["auto", "reference"])
@pytest.mark.parametrize("name", ["tf1_nested_loops", "tf2_case_while", "vocabulary_main_op"])
def test_first_runs_of_a_session_give_tensorflows_results(name, backend):
    case = model_case(name)
    with pg.Graph().as_default(), v1.Session(backend=backend) as session:
        load_into(v1, session, DATA / "models" / name, case)
        race(lambda _: assert_runs_match(session, case["runs"][:1]))


def test_first_calls_of_a_signature_and_of_its_object():
    images = [IMAGES[:, : 5 + at] for at in range(THREADS)]
    alone, model = stored(), stored()

    def call(at):
        serve = model.serving_default if at % 2 else model.signatures["serving_default"]
        return serve(images=images[at])["logits"], model.variables

    results = race(call)
    for x, (logits, variables) in zip(images, results, strict=True):
        assert_matches(logits, alone.serving_default(x)["logits"].numpy(), {})
        assert variables is results[0][1]
    assert int(model.seen) == int(alone.seen)  # Which each call adds to.


@pytest.mark.parametrize("wrap", [lambda f: f, pg.function], ids=["eager", "traced"])
def test_each_thread_may_bring_its_own_shapes(wrap):
    images, shared, alone = (
        [WIDE[:, : 5 + at] for at in range(THREADS)],
        wrap(network),
        wrap(network),
    )
    for x, result in zip(images, race(lambda at: shared(images[at])), strict=True):
        np.testing.assert_array_equal(result, alone(x))


def test_a_function_is_traced_once():
    traces = []
    function = pg.function(lambda x: traces.append(1) or pipeline(x))
    race(lambda _: function(IMAGES))
    assert len(traces) == 1


def test_a_network_is_loaded_once_for_a_new_number_of_threads(monkeypatch):
    function, loads, load = pg.function(network), [], sessions.Session._load
    pg.set_num_threads(1)
    function(WIDE)
    monkeypatch.setattr(sessions.Session, "_load", lambda self: loads.append(1) or load(self))
    pg.set_num_threads(2)
    race(lambda _: function(WIDE))
    assert len(loads) == 1


def test_no_update_is_lost():
    total, ones = pg.Variable(np.zeros(1000, np.int32)), np.ones(1000, np.int32)
    ways = total.assign_add, pg.function(total.assign_add)
    race(lambda at: [ways[at % 2](ones) for _ in range(25)])
    np.testing.assert_array_equal(total, 25 * THREADS)


def test_a_seeded_stream_gives_each_number_once():
    pg.random.set_seed(1)
    alone = [float(pg.random.uniform([], seed=2)) for _ in range(10 * THREADS)]
    pg.random.set_seed(1)
    drawn = race(lambda _: [float(pg.random.uniform([], seed=2)) for _ in range(10)])
    assert sorted(np.ravel(drawn)) == sorted(alone)


def test_threads_that_compute_a_lazy_attribute_together_get_one_value():
    inside = threading.Barrier(THREADS, timeout=60)

    class Lazy:
        @cached_property
        def value(self):
            return [inside.wait()]

    lazy = Lazy()
    assert all(value is lazy.value for value in race(lambda _: lazy.value))


def eager():
    return lambda: pg.raw_ops.resize_bilinear(IMAGES, [8, 8])


def traced():
    function = pg.function(lambda x: (pipeline(x[..., :3]), network(x)))
    return lambda: function(WIDE)


def signature():
    serve = stored().signatures["serving_default"]
    return lambda: serve(images=IMAGES)


def in_a_session():
    with pg.Graph().as_default():
        x, session = v1.placeholder(pg.float32), v1.Session()
        result = x + 1
    return lambda: session.run(result, {x: IMAGES})


def on_a_tape():
    gain = pg.Variable(1.0)

    def step():
        with pg.GradientTape() as tape:
            result = gain * gain
        tape.gradient(result, gain)

    return step


def failing():
    function = pg.function(lambda x: pg.reshape(x, [5]), [pg.TensorSpec(None)])

    def fail():
        with contextlib.suppress(pg.errors.InvalidArgumentError):
            function(IMAGES)

    return fail


def blocks_after(call, times):
    for _ in range(times):
        call()
    gc.collect()
    # Python's cache of attribute look-ups keeps up to 4,096 of the names that NumPy makes anew.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return sys.getallocatedblocks()


@pytest.mark.parametrize("make", [eager, traced, signature, in_a_session, on_a_tape, failing])
def test_calls_leave_no_object_behind(make):
    """benchmarks/leaks.py makes 100,000 of each, and also sees what C++ allocates."""
    call = make()
    counts = [blocks_after(call, 50) for _ in range(3)]
    assert min(np.diff(counts)) < 25


def test_what_is_dropped_is_freed():
    model, function = stored(), pg.function(lambda x: pg.nn.conv2d(x, -WEIGHTS, 1, "SAME"))
    model.signatures["serving_default"](images=IMAGES)
    before = set(sessions._sessions.values())
    function(WIDE)
    (compiled,) = set(sessions._sessions.values()) - before
    references = list(map(weakref.ref, [model.graph, model.bias.handle._array, function, compiled]))
    del model, function, compiled
    gc.collect()
    assert [reference() for reference in references] == [None] * 4


def test_a_child_goes_on_with_what_other_threads_were_doing_at_the_fork():
    script = """
        import os, signal, threading, numpy as np, pixgraph as pg
        from pixgraph._src.ops.random import Progress
        from pixgraph._src.ops.state.cell import cell_of
        from pixgraph._src.runtime import environment

        parent, arrived, forked = os.getpid(), threading.Semaphore(0), threading.Event()

        def pause():
            if os.getpid() == parent:
                arrived.release()
                forked.wait()

        def update():
            with cell_of(count.handle._array).lock, Progress.lock:
                pause()

        pg.set_num_threads(2)
        ones, count = np.ones((1, 256, 256, 4), np.float32), pg.Variable(0)
        layer = lambda x: pg.nn.conv2d(pg.image.resize(x, [512, 512]), ones[:, :1, :4], 1, "SAME")
        used = pg.function(layer)
        used(ones)
        tracing, compiling = pg.function(lambda: pause() or 1), pg.function(lambda: 2)
        compile_plan = environment.compile_plan
        environment.compile_plan = lambda *given: pause() or compile_plan(*given)
        for job in tracing, compiling, update:
            threading.Thread(target=job).start()
            arrived.acquire()
        if child := os.fork():
            forked.set()
            print(os.waitpid(child, 0)[1])
        else:
            signal.alarm(60)
            pg.random.uniform([], seed=1)
            print(*map(int, [tracing(), compiling(), count.assign_add(3), used(ones)[0, 0, 0, 0]]))
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)], text=True)
    assert output.split() == ["1", "2", "3", "4", "0"]
