"""Times rivals in turn, in one process, so that they share whatever else the machine is doing."""

import statistics
import time
from collections.abc import Callable, Collection, Mapping

Runs = Mapping[str, Callable[[], object]]


def median_seconds(runs: Runs, most_rounds: int = 41, seconds: float = 1) -> dict[str, float]:
    """Return each run's median time, over at least five rounds after one to warm up."""
    times: dict[str, list[float]] = {name: [] for name in runs}
    start = time.perf_counter()
    for rounds in range(most_rounds):
        for name, run in runs.items():
            before = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - before)
        if rounds >= 5 and time.perf_counter() - start > seconds:
            break
    return {name: statistics.median(own[1:]) for name, own in times.items()}


def report(
    name: str, seconds: Mapping[str, float], unit: float, floor: float, peers: Collection[str] = ()
) -> bool:
    """Print a row, and tell whether we are `floor` times as fast as the fastest of the peers."""
    ratio = min(seconds[who] for who in peers or seconds.keys() - {"ours"}) / seconds["ours"]
    times = "  ".join(f"{who} {value / unit:.2f}" for who, value in seconds.items())
    print(
        f"{name:24}{times:48}{ratio:6.2f}x (floor {floor}){' MISSED' * (ratio < floor)}", flush=True
    )
    return ratio >= floor
