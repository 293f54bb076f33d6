"""Which devices there are, as in `tf.config`."""

from pixgraph._src.api.host import list_physical_devices
from pixgraph.config import experimental

__all__ = ["experimental", "list_physical_devices"]
