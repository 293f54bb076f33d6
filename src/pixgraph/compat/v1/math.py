"""`tf.math`, with TensorFlow 1's forms of the functions whose arguments changed."""

from pixgraph._src.api import v1 as _v1
from pixgraph._src.api.nn import v1 as _nn
from pixgraph.math import *  # noqa: F403

# The older forms take the place of those just imported.
# mypy: disable-error-code="assignment"
argmax = _v1.argmax
argmin = _v1.argmin
count_nonzero = _nn.count_nonzero
in_top_k = _nn.in_top_k
log_softmax = _nn.log_softmax
reduce_all = _v1.reduce_all
reduce_any = _v1.reduce_any
reduce_logsumexp = _nn.reduce_logsumexp
reduce_max = _v1.reduce_max
reduce_mean = _v1.reduce_mean
reduce_min = _v1.reduce_min
reduce_prod = _v1.reduce_prod
reduce_sum = _v1.reduce_sum
softmax = _nn.softmax
