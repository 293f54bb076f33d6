"""What a backend that compiles regions provides. The runtime cuts those out, and caches them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from pixgraph._src.core.kernels import Kernel
from pixgraph._src.core.plans import Plan, Slot, Step

# A step that is declined for this reason runs on its own kernel, whose refusal names the node.
TOO_LARGE = "it needs more memory than the limit on tensors allows"


class DeclinedError(Exception):
    """A backend cannot run these steps, each for a reason. It will be offered the others again."""

    def __init__(self, reasons: Mapping[Step, str]) -> None:
        self.reasons = reasons


class Backend(Protocol):
    NAME: str
    # Variables reach it as constants, and a region is compiled again if they change.
    HOLDS_WEIGHTS: bool

    def choose(self, steps: Sequence[Step]) -> Mapping[Step, str]:
        """Return "" for each step that is wanted, before shapes are known, or else why it is not.

        A step that is not in the result is passed over in silence.
        """

    def must_know(self, step: Step) -> Sequence[Slot]:
        """Return the inputs of a wanted step whose values `compile` needs, such as sizes."""

    def compile(self, region: Plan) -> Kernel:
        """Compile for the feeds' shapes, which are all known, or raise a DeclinedError.

        Each feed is read, and each fetch is a different output of one of the steps. If the kernel
        raises a DeclinedError, the region is run op by op, and so names what is wrong.
        """
