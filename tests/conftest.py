import gc
import os

# Each worker has a core of its own, and idle threads of BLAS or torch would spin on the others'.
os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

import pixgraph as pg
from pixgraph import _native
from pixgraph._src.core import limits, user_ops
from pixgraph._src.core.registry import OPS
from pixgraph._src.models import collections

os.environ.pop("PIXGRAPH_BACKEND", None)  # Tests name the backends other than the default.


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported and collected stays to the end, so spare the garbage collector all that."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)  # A graph is many small objects, and at 700 a twelfth of the time.
        gc.enable()


@pytest.fixture(autouse=True)
def _restore_process_state():
    target, ops, usual_limits = _native.target(), dict(OPS), limits.current
    yield
    limits.current = usual_limits
    pg.compat.v1.enable_v2_behavior()
    pg.compat.v1.reset_default_graph()
    pg.set_num_threads(0)
    pg.random.set_seed(None)
    _native.cap_target(target)
    for table in ("DECLARED", "IN_MODELS", "KERNELS", "SHAPE_RULES", "GRADIENTS"):
        getattr(user_ops, table).clear()
    collections._registered.clear()
    OPS.clear()
    OPS.update(ops)


@pytest.fixture
def session():
    with pg.Graph().as_default(), pg.compat.v1.Session() as session:
        yield session


@pytest.fixture(scope="session")
def tf():
    # Neither the processor's make nor its number of cores should choose TensorFlow's kernels.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    import tensorflow

    tensorflow.config.threading.set_intra_op_parallelism_threads(1)
    # Its graph optimiser regroups arithmetic, so that a graph's last bits are not the eager ones.
    tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    return tensorflow
