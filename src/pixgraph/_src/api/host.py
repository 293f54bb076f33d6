"""What scripts ask of the process before they load a model."""

from __future__ import annotations

import logging
from typing import NamedTuple


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """Return the devices of one type, or of all. Only the CPU is listed, whatever XLA uses."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def get_logger() -> logging.Logger:
    """Return the logger named "pixgraph"."""
    return logging.getLogger("pixgraph")
