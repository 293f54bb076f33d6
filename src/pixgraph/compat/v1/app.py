"""`tf.app`."""

from pixgraph._src.api.flags import run
from pixgraph.compat.v1 import flags

__all__ = ["flags", "run"]
