"""Which slots may be dead, and with which others, as a plan is rewritten.

Every guard is traced back to the few slots where death begins: the outputs of a Switch, or of a
Merge or a loop that is not understood. So all the steps of a branch come to have the same guards.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator

from pixgraph._src.core.kernels import DEAD
from pixgraph._src.core.plans import Slot, Slots, Step

ALWAYS_DEAD = Slot(value=DEAD)
_MOST_AROUND = 64  # Else a long chain of Switches takes quadratic memory. Forgetting is safe.


class Lives:
    def __init__(self) -> None:
        self._guards: dict[Slot, Slots] = {}  # A slot is dead just when one of these is.
        self._switches: dict[Slot, Step] = {}  # By each of their outputs.
        self._around: dict[Slot, frozenset[Slot]] = {}  # Those that are alive whenever it is.
        self._certain: frozenset[Slot] = frozenset()

    def follow(self, slots: Iterable[Slot], guards: Slots) -> None:
        """Note that `slots` are dead just when one of `guards` is."""
        if guards:
            self._guards.update(dict.fromkeys(slots, guards))

    def begin(self, slot: Slot, guards: Slots) -> None:
        """Note a slot that is dead when one of `guards` is, and perhaps at other times too."""
        around = self._implied_by(guards)
        self._guards[slot] = (slot,)
        self._around[slot] = around if len(around) <= _MOST_AROUND else frozenset(guards)

    def branch(self, switch: Step) -> None:
        for side in switch.outputs:
            self.begin(side, switch.guards)
            self._switches[side] = switch

    def of(self, *slots: Slot) -> Slots:
        """Return the fewest guards that tell whether all these slots are alive."""
        if any(slot.value is DEAD for slot in slots):
            return (ALWAYS_DEAD,)
        guards = dict.fromkeys(guard for slot in slots for guard in self._guards.get(slot, ()))
        needless = self._certain.union(*(self._around.get(guard, ()) for guard in guards))
        return tuple(guard for guard in guards if guard not in needless)

    def ensure(self, guards: Slots, *slots: Slot) -> bool:
        """Tell whether the slots are alive whenever the guards are."""
        return self._implied_by(guards).issuperset(self.of(*slots))

    def rejoined(self, slots: Iterable[Slot]) -> Slots | None:
        """If the slots are the sides of one Switch, so that one is alive, return its guards."""
        sides = [self.of(slot) for slot in slots]
        switch = self._switches.get(sides[0][0]) if sides[0] else None
        is_whole = switch and set(sides) == {(side,) for side in switch.outputs}
        return switch.guards if switch and is_whole else None

    @contextlib.contextmanager
    def assuming(self, guards: Slots) -> Iterator[None]:
        """Take the guards to be alive, as they are within the blocks of a step that has them."""
        before = self._certain
        self._certain |= self._implied_by(guards)
        yield
        self._certain = before

    def _implied_by(self, guards: Slots) -> frozenset[Slot]:
        return frozenset(guards).union(*(self._around.get(guard, ()) for guard in guards))
