"""TensorFlow 1's graph mode: `import pixgraph.compat.v1 as tf`."""

from pixgraph import (
    compat as compat,
    config as config,
    contrib as contrib,
    dtypes as dtypes,
    errors as errors,
    linalg as linalg,
    nest as nest,
    raw_ops as raw_ops,
)
from pixgraph._src.api import (
    control_flow as _control_flow,
    gradients as _gradients,
    graph_mode as _graph_mode,
    random as _random,
)
from pixgraph._src.api.arithmetic import global_norm as global_norm, logical_xor as logical_xor
from pixgraph._src.api.graph_mode import (
    add_to_collection as add_to_collection,
    add_to_collections as add_to_collections,
    assign as assign,
    assign_add as assign_add,
    assign_sub as assign_sub,
    get_collection as get_collection,
    get_collection_ref as get_collection_ref,
    global_variables as global_variables,
    global_variables_initializer as global_variables_initializer,
    group as group,
    local_variables as local_variables,
    local_variables_initializer as local_variables_initializer,
    tables_initializer as tables_initializer,
    trainable_variables as trainable_variables,
    variables_initializer as variables_initializer,
)
from pixgraph._src.api.host import get_logger as get_logger
from pixgraph._src.api.image.randomised import random_crop as random_crop
from pixgraph._src.api.image.v1 import extract_image_patches as extract_image_patches
from pixgraph._src.api.initializers import (
    constant_initializer as constant_initializer,
    glorot_normal_initializer as glorot_normal_initializer,
    glorot_uniform_initializer as glorot_uniform_initializer,
    orthogonal_initializer as orthogonal_initializer,
    random_normal_initializer as random_normal_initializer,
    random_uniform_initializer as random_uniform_initializer,
    truncated_normal_initializer as truncated_normal_initializer,
    variance_scaling_initializer as variance_scaling_initializer,
)
from pixgraph._src.api.io import read_file as read_file, write_file as write_file
from pixgraph._src.api.nn.v1 import (
    count_nonzero as count_nonzero,
    depth_to_space as depth_to_space,
    reduce_logsumexp as reduce_logsumexp,
    space_to_depth as space_to_depth,
)
from pixgraph._src.api.random import truncated_normal as truncated_normal
from pixgraph._src.api.reductions import cumprod as cumprod
from pixgraph._src.api.shared import *  # noqa: F403
from pixgraph._src.api.v1 import (
    argmax as argmax,
    argmin as argmin,
    boolean_mask as boolean_mask,
    constant as constant,
    convert_to_tensor as convert_to_tensor,
    div as div,
    expand_dims as expand_dims,
    gather as gather,
    ones_like as ones_like,
    pad as pad,
    placeholder as placeholder,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
    shape as shape,
    size as size,
    squeeze as squeeze,
    transpose as transpose,
    where as where,
    zeros_like as zeros_like,
)
from pixgraph._src.api.variable_scopes import (
    AUTO_REUSE as AUTO_REUSE,
    VariableScope as VariableScope,
    get_variable as get_variable,
    get_variable_scope as get_variable_scope,
    variable_scope as variable_scope,
)
from pixgraph._src.core.composite import SparseTensorValue as SparseTensorValue
from pixgraph._src.core.context import (
    disable_eager_execution as disable_eager_execution,
    disable_v2_behavior as disable_v2_behavior,
    enable_eager_execution as enable_eager_execution,
    enable_v2_behavior as enable_v2_behavior,
    get_default_session as get_default_session,
)
from pixgraph._src.core.graph import (
    get_default_graph as get_default_graph,
    reset_default_graph as reset_default_graph,
)
from pixgraph._src.core.graph_keys import GraphKeys as GraphKeys
from pixgraph._src.core.shapes import Dimension as Dimension
from pixgraph._src.models.pruned import wrap_function as wrap_function
from pixgraph._src.opgen.generated_ops import (
    ceil as ceil,
    decode_base64 as decode_base64,
    decode_compressed as decode_compressed,
    div_no_nan as div_no_nan,
    encode_base64 as encode_base64,
    erf as erf,
    erfc as erfc,
    expm1 as expm1,
    floor_div as floor_div,
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    log as log,
    log1p as log1p,
    matrix_inverse as matrix_inverse,
    matrix_solve as matrix_solve,
    placeholder_with_default as placeholder_with_default,
    reciprocal as reciprocal,
    rint as rint,
    rsqrt as rsqrt,
    squared_difference as squared_difference,
    unsorted_segment_max as unsorted_segment_max,
    unsorted_segment_min as unsorted_segment_min,
    unsorted_segment_sum as unsorted_segment_sum,
)
from pixgraph._src.proto.config_pb2 import (
    ConfigProto as ConfigProto,
    GPUOptions as GPUOptions,
    GraphOptions as GraphOptions,
    OptimizerOptions as OptimizerOptions,
    RunOptions as RunOptions,
)
from pixgraph._src.proto.graph_pb2 import GraphDef as GraphDef, NodeDef as NodeDef
from pixgraph._src.proto.meta_graph_pb2 import (
    MetaGraphDef as MetaGraphDef,
    TensorInfo as TensorInfo,
)
from pixgraph._src.proto.op_def_pb2 import AttrValue as AttrValue, NameAttrList as NameAttrList
from pixgraph._src.runtime.session import (
    InteractiveSession as InteractiveSession,
    Session as Session,
)
from pixgraph.compat.v1 import (
    app as app,
    flags as flags,
    gfile as gfile,
    graph_util as graph_util,
    image as image,
    initializers as initializers,
    io as io,
    logging as logging,
    losses as losses,
    math as math,
    nn as nn,
    random as random,
    saved_model as saved_model,
    train as train,
)

# The release whose API this follows, since scripts check it. pixgraph's own is `pg.__version__`.
__version__ = VERSION = "1.15.5"

cond = _control_flow.cond_v1
decode_raw = io.decode_raw
gradients = _gradients.gradients_v1
name_scope = _graph_mode.name_scope_v1
random_normal = _random.normal
random_shuffle = _random.shuffle
random_uniform = _random.uniform
set_random_seed = _random.set_seed
while_loop = _control_flow.while_loop_v1
