"""Time the executor beside plain NumPy, and check how loading, loops and lists grow."""

import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "tests"))

import numpy as np
from builders import chain, counting_frames, counting_while, filling_while, session_of
from timing import median_seconds

import pixgraph.compat.v1 as tf

MOST_OVERHEAD, MOST_GROWTH = 3, 15
STEPS = {"AddV2": np.add, "Mul": np.multiply, "Tanh": np.tanh, "Sub": np.subtract}


def report(name: str, figures: str, ratio: float, most: float) -> bool:
    print(f"{name:44}{figures:30}{ratio:6.2f}x (at most {most}){' MISSED' * (ratio > most)}")
    return ratio <= most


def overhead(size: int, ops: list[str]) -> bool:
    x, constant = np.ones(size, np.float32), np.array(0.5, np.float32)
    calls = [STEPS[op] for op in ops]

    def plain() -> None:
        y = x
        for call in calls:
            y = call(y) if call is np.tanh else call(y, constant)

    ours = partial(session_of(chain(ops)).run, "y:0", {"x:0": x})
    seconds = median_seconds({"numpy": plain, "ours": ours})
    figures = "  ".join(f"{who} {1e6 * own / len(ops):.2f}" for who, own in seconds.items())
    name = f"{'+'.join(dict.fromkeys(ops))} of {size}, us a node"
    return report(name, figures, seconds["ours"] / seconds["numpy"], MOST_OVERHEAD)


def growth(name: str, prepare: Callable[[int], Callable[[], object]]) -> bool:
    def best(size: int) -> float:
        run, times = prepare(size), []
        for _ in range(3):
            start = time.perf_counter()
            run()
            times.append(time.perf_counter() - start)
        return min(times)

    small, large = best(10_000), best(100_000)
    return report(name, f"{small:.2f} s, {large:.2f} s", large / small, MOST_GROWTH)


def loading(size: int) -> Callable[[], object]:
    graph_def = chain(["AddV2"] * size)
    return lambda: session_of(graph_def).run("y:0", {"x:0": [1]})


def turning(graph_def: tf.GraphDef) -> Callable[[int], Callable[[], object]]:
    session = session_of(graph_def)
    return lambda turns: partial(session.run, "y:0", {"turns:0": turns})


def memory(name: str, graph_def: tf.GraphDef) -> bool:
    prepare, peaks = turning(graph_def), []
    prepare(1)()
    for turns in (1000, 100_000):
        tracemalloc.start()
        prepare(turns)()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    return report(name, f"{peaks[0]} B, {peaks[1]} B", peaks[1] / peaks[0], 1.1)


def main() -> int:
    print("A chain of 1,000 nodes, beside the same NumPy calls in a loop:")
    met = [overhead(size, ops) for size in (4, 4096) for ops in (["AddV2"] * 1000, [*STEPS] * 250)]
    print("From 10,000 to 100,000:")
    met.append(growth("Loading and running a chain", loading))
    met.append(growth("Turns of a TensorFlow 1 loop", turning(counting_frames())))
    met.append(growth("Turns of a While", turning(counting_while())))
    met.append(growth("Filling a TensorList", turning(filling_while())))
    print("Peak memory, from 1,000 to 100,000 turns:")
    met.append(memory("A TensorFlow 1 loop", counting_frames()))
    met.append(memory("A While", counting_while()))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
