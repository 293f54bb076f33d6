"""Which devices there are, as in `tf.config`, and how much a model may ask for."""

from pixgraph._src.api.host import list_physical_devices
from pixgraph._src.core.deadlines import timeout
from pixgraph._src.core.limits import get_limits, set_limits
from pixgraph.config import experimental

__all__ = ["experimental", "get_limits", "list_physical_devices", "set_limits", "timeout"]
