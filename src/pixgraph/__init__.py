"""TensorFlow's image graphs, without TensorFlow."""

from pixgraph import (
    addons as addons,
    compat as compat,
    config as config,
    contrib as contrib,
    dtypes as dtypes,
    errors as errors,
    image as image,
    io as io,
    linalg as linalg,
    math as math,
    nest as nest,
    nn as nn,
    opgen as opgen,
    random as random,
    raw_ops as raw_ops,
    saved_model as saved_model,
    train as train,
)
from pixgraph._src.api import initializers as _initializers
from pixgraph._src.api.arrays import (
    constant as constant,
    ones_like as ones_like,
    pad as pad,
    squeeze as squeeze,
    transpose as transpose,
    zeros_like as zeros_like,
)
from pixgraph._src.api.control_flow import cond as cond, while_loop as while_loop
from pixgraph._src.api.gradients import gradients as gradients
from pixgraph._src.api.graph_mode import name_scope as name_scope
from pixgraph._src.api.host import get_logger as get_logger
from pixgraph._src.api.indexing import (
    boolean_mask as boolean_mask,
    gather as gather,
    where as where,
)
from pixgraph._src.api.reductions import (
    argmax as argmax,
    argmin as argmin,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_logsumexp as reduce_logsumexp,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)
from pixgraph._src.api.registering import (
    register_gradient as register_gradient,
    register_kernel as register_kernel,
    register_op as register_op,
)
from pixgraph._src.api.shared import *  # noqa: F403
from pixgraph._src.api.takeover import dispatch_for_types as dispatch_for_types
from pixgraph._src.api.threads import (
    get_num_threads as get_num_threads,
    set_num_threads as set_num_threads,
)
from pixgraph._src.batch.running import run as run
from pixgraph._src.core.dispatch import convert_to_tensor as convert_to_tensor
from pixgraph._src.models.loading import load as load
from pixgraph._src.models.saving import save as save
from pixgraph._src.opgen.generated_ops import (
    expand_dims as expand_dims,
    shape as shape,
    size as size,
)

__version__ = "0.1.0"

constant_initializer = _initializers.constant_initializer_v2
random_normal_initializer = _initializers.random_normal_initializer_v2
random_uniform_initializer = _initializers.random_uniform_initializer_v2
