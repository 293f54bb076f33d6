"""Runs chains of image ops as one pass."""

from pixgraph._src.core.plans import Slot, Step


def claim(steps: list[Step], kept: set[Slot]) -> list[Step]:
    return steps
