"""`tf.math`, with TensorFlow 1's forms of the reductions."""

from pixgraph._src.api import v1 as _v1
from pixgraph.math import *  # noqa: F403

# The older forms take the place of those just imported.
# mypy: disable-error-code="assignment"
argmax = _v1.argmax
argmin = _v1.argmin
reduce_all = _v1.reduce_all
reduce_any = _v1.reduce_any
reduce_max = _v1.reduce_max
reduce_mean = _v1.reduce_mean
reduce_min = _v1.reduce_min
reduce_prod = _v1.reduce_prod
reduce_sum = _v1.reduce_sum
