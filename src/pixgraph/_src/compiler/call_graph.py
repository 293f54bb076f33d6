"""What a function comes to with all that it calls. A few small ones can stand for any size."""

from __future__ import annotations

import contextlib
import graphlib
from typing import NamedTuple

from pixgraph._src.compiler.prune import called_by, is_call, is_seeded, needed_nodes
from pixgraph._src.core.origins import Body

# A function stays a call if copying it in would take more nodes than both of these allow.
_MOST_COPIED_NODES = 100_000
_MOST_COPIES_OF_EACH = 10


class Reach(NamedTuple):
    """If it `recurs`, it leads to a function that calls itself, and the rest is not counted."""

    nodes: int = 0  # With a copy of each function for each of its callers.
    calls: int = 0  # Outside conditions and loops, so that every run makes them.
    has_streams: bool = False
    recurs: bool = False


class CallGraph:
    def __init__(self) -> None:
        self._found: dict[int, tuple[Body, Reach]] = {}  # The body keeps its id in use.
        self._distinct_nodes = 0

    def reach(self, body: Body) -> Reach:
        if id(body) not in self._found:
            self._explore(body)
        return self._found[id(body)][1]

    def is_bloated(self, body: Body) -> bool:
        nodes = self.reach(body).nodes
        return nodes > max(_MOST_COPIED_NODES, _MOST_COPIES_OF_EACH * self._distinct_nodes)

    def _explore(self, start: Body) -> None:
        bodies, waiting = {}, [start]
        order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
        while waiting:
            body = waiting.pop()
            if id(body) not in bodies and id(body) not in self._found:
                nodes = needed_nodes(*body)
                callees = [(x, is_call(node)) for node in nodes for x in called_by(node)]
                bodies[id(body)] = body, nodes, callees
                order.add(id(body), *(id(x) for x, _ in callees))
                waiting += [x for x, _ in callees]
                self._distinct_nodes += len(nodes)
        with contextlib.suppress(graphlib.CycleError):  # What no cycle blocks is still given out.
            order.prepare()
        while ready := order.get_ready():
            for key in filter(bodies.__contains__, ready):
                body, nodes, callees = bodies.pop(key)
                inner = [(self._found[id(x)][1], is_certain) for x, is_certain in callees]
                self._found[key] = (
                    body,
                    Reach(
                        len(nodes) + sum(x.nodes for x, _ in inner),
                        sum(1 + x.calls for x, is_certain in inner if is_certain),
                        any(map(is_seeded, nodes)) or any(x.has_streams for x, _ in inner),
                        any(x.recurs for x, _ in inner),
                    ),
                )
            order.done(*ready)
        self._found |= {key: (body, Reach(recurs=True)) for key, (body, *_) in bodies.items()}
