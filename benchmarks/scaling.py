"""Check that 10 times the input takes at most 15 times as long, on the inputs that are hardest.

It covers labelling, matching and suppression, on one thread. Times are in milliseconds. Words
as arguments keep the workloads whose name holds one.
"""

import math
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from timing import median_seconds

import pixgraph as pg

MOST = 15
rng = np.random.default_rng(0)
Call = Callable[[], object]


def spiral(y: np.ndarray, x: np.ndarray) -> np.ndarray:
    side = len(y)
    ring = np.minimum(np.minimum(y, x), side - 1 - np.maximum(y, x))
    return (ring % 2 == 0) ^ ((y == x + 1) & (y < side // 2))  # Each ring opens into the next.


MASKS = {
    "spiral": spiral,
    "checkerboard": lambda y, x: (y + x) % 2,
    "comb": lambda y, x: (x % 2 == 0) | (y == len(y) - 1),
    "noise": lambda y, x: rng.random(y.shape) < 0.59,
}
DISTANCES = {
    "random": lambda y, x: rng.random(y.shape),
    "all equal": lambda y, x: 0 * y,
    "equal rows": lambda y, x: x,
    "falling": lambda y, x: -(y + x),
}


def scattered(count: int) -> np.ndarray:
    corner = rng.uniform(0, 10 * math.sqrt(count), (count, 2))
    return np.hstack([corner, corner + rng.uniform(20, 60, (count, 2))])


BOXES = {
    "scattered": scattered,
    "one heap": lambda count: rng.normal([0, 0, 100, 100], 10, (count, 4)),
    "all the same": lambda count: np.tile([0, 0, 1, 1], (count, 1)),
    "nested": lambda count: np.linspace(1, 2, count)[:, None] * [-1, -1, 1, 1],
    "stripes": lambda count: (
        np.arange(count)[:, None] * [1, 0, 1, 0]
        + rng.random((count, 1)) * [0, count, 0, count]
        + [0, 0, 1, 10 * count]
    ),
    "in a row": lambda count: np.arange(count)[:, None] * [0, 1, 0, 1] + [0, 0, 1, 2],
}


def square(pattern: Callable[..., np.ndarray], size: int) -> np.ndarray:
    return pattern(*np.indices([round(math.sqrt(size))] * 2, np.int32))


def label(pattern: Callable[..., np.ndarray], connectivity: int, size: int) -> Call:
    mask = np.uint8(square(pattern, size))
    return partial(pg.addons.image.connected_components, mask, connectivity=connectivity)


def match(pattern: Callable[..., np.ndarray], size: int) -> Call:
    return partial(pg.contrib.image.bipartite_match, np.float32(square(pattern, size)), -1)


def suppress(layout: Callable[[int], np.ndarray], threshold: float, ties: bool, count: int) -> Call:
    scores = np.ones(count, np.float32) if ties else rng.random(count, np.float32)
    return partial(
        pg.image.non_max_suppression, np.float32(layout(count)), scores, count, threshold
    )


def workloads() -> Iterator[tuple[str, Callable[[int], Call], int]]:
    for name, pattern in MASKS.items():
        for connectivity in (4, 8):
            yield f"label {name}, {connectivity}", partial(label, pattern, connectivity), 400_000
    for name, pattern in DISTANCES.items():
        yield f"match {name}", partial(match, pattern), 400_000
    for name, layout in BOXES.items():
        for threshold, ties in ((0.5, False), (0.5, True), (0.9, False)):
            words = f"suppress {name}, {threshold}{', ties' * ties}"
            yield words, partial(suppress, layout, threshold, ties), 10_000


def main() -> int:
    pg.set_num_threads(1)
    passed = True
    for name, make, size in workloads():
        if sys.argv[1:] and not any(word in name for word in sys.argv[1:]):
            continue
        small, large = median_seconds({"small": make(size), "large": make(10 * size)}).values()
        ratio = large / small
        passed &= ratio <= MOST
        times = f"{small * 1e3:8.2f}{large * 1e3:8.2f}"
        print(f"{name:36}{times}{ratio:7.1f}x{' MISSED' * (ratio > MOST)}", flush=True)
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main())
