"""Optimisers, checkpoints and Example messages, as in TensorFlow 1's `tf.train`."""

from pixgraph._src.api.checkpoints import (
    NewCheckpointReader,
    checkpoint_exists,
    get_checkpoint_state,
    latest_checkpoint,
    list_variables,
    load_checkpoint,
    load_variable,
)
from pixgraph._src.api.global_steps import (
    create_global_step,
    get_global_step,
    get_or_create_global_step,
    global_step,
)
from pixgraph._src.api.moving_averages import ExponentialMovingAverage
from pixgraph._src.api.optimisers import (
    AdamOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
    RMSPropOptimizer,
)
from pixgraph._src.api.schedules import (
    cosine_decay,
    exponential_decay,
    piecewise_constant,
    polynomial_decay,
)
from pixgraph._src.models.exporting import export_meta_graph, write_graph
from pixgraph._src.models.meta_graph import import_meta_graph
from pixgraph._src.models.saver import Saver
from pixgraph._src.proto.example_pb2 import (
    BytesList,
    Example,
    Feature,
    FeatureList,
    FeatureLists,
    Features,
    FloatList,
    Int64List,
    SequenceExample,
)
from pixgraph._src.proto.meta_graph_pb2 import SaverDef

__all__ = [
    "AdamOptimizer",
    "BytesList",
    "Example",
    "ExponentialMovingAverage",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "GradientDescentOptimizer",
    "Int64List",
    "MomentumOptimizer",
    "NewCheckpointReader",
    "RMSPropOptimizer",
    "Saver",
    "SaverDef",
    "SequenceExample",
    "checkpoint_exists",
    "cosine_decay",
    "create_global_step",
    "exponential_decay",
    "export_meta_graph",
    "get_checkpoint_state",
    "get_global_step",
    "get_or_create_global_step",
    "global_step",
    "import_meta_graph",
    "latest_checkpoint",
    "list_variables",
    "load_checkpoint",
    "load_variable",
    "piecewise_constant",
    "polynomial_decay",
    "write_graph",
]
