"""The older place of `list_physical_devices`."""

from pixgraph._src.api.host import list_physical_devices

__all__ = ["list_physical_devices"]
