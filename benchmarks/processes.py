"""Measures a script in a process of its own. It needs Linux."""

import subprocess
import sys
import textwrap
import time

# A child's `ru_maxrss` starts at its parent's, where this does not.
_PEAK = """
def peak():
    with open("/proc/self/status") as status:
        return next(int(x.split()[1]) * 1024 for x in status if x.startswith("VmHWM"))
"""


def number_and_seconds(script: str) -> tuple[int, float]:
    """Return the number that the script prints, and the time until then. It may call `peak()`."""
    command = [sys.executable, "-u", "-c", _PEAK + textwrap.dedent(script)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        return int(process.stdout.readline()), time.perf_counter() - start
