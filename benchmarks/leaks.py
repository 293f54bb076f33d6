"""Measure how much a process grows over 100,000 calls of each kind. It needs Linux and glibc."""

import contextlib
import ctypes
import gc
import itertools
import multiprocessing
import os
import sys
from pathlib import Path

import numpy as np

import pixgraph as pg

MOST_BYTES, MOST_OBJECTS = 4e6, 2000
MODELS = Path(__file__).parent.parent / "tests/data/models"
IMAGES = np.ones((1, 12, 12, 3), np.float32)
v1 = pg.compat.v1


def pipeline(images, shift=0.1):
    return pg.image.adjust_hue(pg.image.resize(images, [8, 8]), shift)


def sized(at):
    return np.ones((1, 1 + at % 401, 1 + at // 401, 3), np.uint8)


def stored():
    return pg.load(MODELS / "tf2_object_graph/model")


def eager_ops():
    return lambda _: pg.raw_ops.resize_bilinear(IMAGES, [8, 8]) + 1


def eager_ops_on_new_shapes():
    return lambda at: pg.raw_ops.resize_bicubic(sized(at), [2, 2])


def eager_ops_with_new_attrs():
    return lambda at: pg.nn.leaky_relu(IMAGES, at / 7)


def random_numbers_with_a_global_seed():
    pg.random.set_seed(1)
    return lambda _: pg.random.uniform([2])


def a_traced_function():
    traced = pg.function(pipeline)
    return lambda _: traced(IMAGES)


def one_trace_on_new_shapes():
    traced = pg.function(pipeline, [pg.TensorSpec([1, None, None, 3], pg.uint8)])
    return lambda at: traced(sized(at))


def traces_for_new_python_values():
    traced = pg.function(lambda x, factor: x * factor)
    return lambda at: traced(IMAGES, at)


def a_network_on_onnx_runtime():
    images, weights = np.ones((1, 8, 8, 48), np.float32), np.ones((3, 3, 48, 48), np.float32)
    traced = pg.function(lambda x: pg.nn.conv2d(x, weights, 1, "SAME"))
    return lambda _: traced(images)


def a_signature():
    signature = stored().signatures["serving_default"]
    return lambda _: signature(images=IMAGES)


def a_session():
    with pg.Graph().as_default():
        x, count = v1.placeholder(pg.float32, [None, None, None, 3]), v1.Variable(0)
        fetches, session = [pipeline(x), count.assign_add(1)], v1.Session()
    session.run(count.initializer)
    return lambda _: session.run(fetches, {x: IMAGES})


def tapes():
    gain = pg.Variable(1.0)

    def step(_):
        with pg.GradientTape() as tape:
            result = gain * IMAGES
        gain.assign_sub(tape.gradient(result, gain) * 0)

    return step


def calls_that_fail():
    traced = pg.function(lambda x: pg.reshape(x, [5]), [pg.TensorSpec(None)])

    def fail(_):
        for call in (traced, lambda x: pg.reshape(x, [5])):
            with contextlib.suppress(pg.errors.InvalidArgumentError):
                call(IMAGES)

    return fail


def loading_and_dropping_a_model():
    return lambda _: stored().signatures["serving_default"](images=IMAGES)


def compiling_and_dropping_a_network():
    return lambda at: a_network_on_onnx_runtime()(at)


# Each makes a function of the call's number. Those that compile on every call get fewer.
CALLS = {
    eager_ops: 100_000,
    eager_ops_on_new_shapes: 100_000,
    eager_ops_with_new_attrs: 30 * 4096,  # So that the cache of calls is as full as it was.
    random_numbers_with_a_global_seed: 100_000,
    a_traced_function: 100_000,
    one_trace_on_new_shapes: 100_000,
    a_network_on_onnx_runtime: 100_000,
    a_signature: 100_000,
    a_session: 100_000,
    tapes: 100_000,
    calls_that_fail: 100_000,
    traces_for_new_python_values: 10_000,
    compiling_and_dropping_a_network: 1000,
    loading_and_dropping_a_model: 1000,
}


def size() -> np.ndarray:
    """Return the resident bytes, and the number of blocks that Python has allocated."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Pages that are free are not growth.
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return np.array([pages * os.sysconf("SC_PAGE_SIZE"), sys.getallocatedblocks()])


def growth(workload, calls: int) -> np.ndarray:
    call, numbers, sizes = workload(), itertools.count(), []
    for count in (calls // 10, calls):  # The first of them fill the caches.
        for at in itertools.islice(numbers, count):
            call(at)
        sizes.append(size())
    return sizes[1] - sizes[0]


def main() -> int:
    passed = True
    with multiprocessing.Pool(1, maxtasksperchild=1) as pool:
        for workload, calls in CALLS.items():
            grown, objects = pool.apply(growth, (workload, calls))
            missed = grown > MOST_BYTES or objects > MOST_OBJECTS
            passed &= not missed
            name = workload.__name__.replace("_", " ")
            figures = f"{calls:8,} calls{grown / 1e6:7.1f} MB{objects:8} objects"
            print(f"{name:38}{figures}{' MISSED' * int(missed)}", flush=True)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
