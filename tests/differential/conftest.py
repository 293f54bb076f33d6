import os

import pytest


@pytest.fixture(scope="session")
def tf():
    # Neither the processor's make nor its number of cores should choose TensorFlow's kernels.
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
    import tensorflow

    tensorflow.config.threading.set_intra_op_parallelism_threads(1)
    # Its graph optimiser regroups arithmetic, so that a graph's last bits are not the eager ones.
    tensorflow.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    return tensorflow
