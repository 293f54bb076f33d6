"""Runs networks on ONNX Runtime."""

from collections.abc import Mapping, Sequence

from pixgraph._src.core.plans import Step

NAME, HOLDS_WEIGHTS = "onnx", True


def choose(steps: Sequence[Step]) -> Mapping[Step, str]:
    return {}
