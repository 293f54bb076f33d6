"""What a call did to some tensors, so that another library's autodiff can ask for its gradient."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence

from pixgraph._src.core import autodiff, context
from pixgraph._src.core.tensor import Tensor


class Recording:
    def __init__(self, sources: Sequence[Tensor], earlier: Sequence[context.Step] = ()) -> None:
        """Going on from the `earlier` steps of a recording gives second derivatives."""
        self.sources = list(sources)
        self.steps: list[context.Step] = []
        self._varying = set(map(autodiff.identity_of, sources))
        for step in earlier:
            self._note(step)

    def on(self) -> contextlib.AbstractContextManager[None]:
        return context.pushed(context.thread.tapes, self._note)

    def varies(self, tensor: Tensor) -> bool:
        return autodiff.identity_of(tensor) in self._varying and autodiff.has_gradient(tensor)

    def pull_back(
        self, targets: Sequence[Tensor], upstream: Sequence[Tensor]
    ) -> list[Tensor | None]:
        return autodiff.backpropagate(self.steps.copy(), targets, upstream, self.sources)

    def _note(self, step: context.Step) -> None:
        if moved := autodiff.carriers(step, self._varying):
            self._varying.update(map(autodiff.identity_of, moved))
            self.steps.append(step)
