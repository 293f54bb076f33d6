"""Ends the process when a model is inside one long op, which no check can interrupt."""

from __future__ import annotations

import faulthandler
import math
import os
import select
import signal
import sys
import threading
import time
from typing import NoReturn

from pixgraph._src.cli.output import CANNOT_RUN, INTERRUPTED, say
from pixgraph._src.core import deadlines

_GRACE = 1.0  # Seconds in which the work may stop by itself, and tidy up.
_SHOW_CURSOR = "\x1b[?25h"  # A progress bar has hidden it.
_NEVER = 1e9  # Seconds. A timer takes no more.
_timeout = _NEVER
_is_watching = False


def expect(timeout: float | None) -> float | None:
    """Note a command's --timeout, as it is parsed."""
    global _timeout
    _timeout = timeout if timeout and timeout > 0 else _NEVER
    _wind_up_backstop()
    return timeout


def start() -> None:
    """A signal's handler waits for the op, but the byte that announces it is written at once."""
    global _is_watching
    _is_watching = True
    announcements, announcer = os.pipe()
    os.set_blocking(announcer, False)
    signal.set_wakeup_fd(announcer)
    threading.Thread(target=_watch, args=[announcements], daemon=True).start()


def _watch(announcements: int) -> None:
    interrupted = math.inf
    while True:
        _wind_up_backstop()
        is_ready = select.select([announcements], [], [], _GRACE / 4)[0]
        if is_ready and signal.SIGINT in os.read(announcements, 64):
            interrupted = min(interrupted, time.monotonic())
        overdue = time.monotonic() - _GRACE
        for deadline in deadlines.in_force.copy():
            if interrupted < overdue:
                _end(INTERRUPTED)
            if deadline.end < overdue:
                reason = f"timed out after {deadline.seconds:g} s, and had to stop at once."
                say(": ".join(filter(None, ["pixgraph", deadline.subject, reason])))
                _end(CANNOT_RUN)


def _wind_up_backstop() -> None:
    """The watching thread needs the GIL, which an op may hold. This timer does not."""
    if _is_watching and _timeout < _NEVER:
        faulthandler.dump_traceback_later(_timeout + 4 * _GRACE, exit=True, file=2)


def _end(status: int) -> NoReturn:
    """Files are written under a temporary name, so none is left in part."""
    if sys.stderr.isatty():
        print(_SHOW_CURSOR, file=sys.stderr, flush=True)
    os._exit(status)
