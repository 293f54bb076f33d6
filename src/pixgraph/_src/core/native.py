"""The compiled module's names. An install that found no C++ compiler has only the settings.

Without the module no op has a native kernel or a stage, and there is no fused backend. So nothing
else calls the missing names, as long as it does not read them on import.
"""

from __future__ import annotations

import importlib.util
import os
import warnings
from typing import TYPE_CHECKING

# Asked apart from the import, so that a module that is there and fails to load is an error.
IS_BUILT = importlib.util.find_spec("pixgraph._native") is not None

if TYPE_CHECKING or IS_BUILT:
    from pixgraph._native import *  # noqa: F403
    from pixgraph._native import cap_target as cap_target

    try:
        if _cap := os.environ.get("PIXGRAPH_ISA"):
            cap_target(_cap)
    except ValueError as error:  # Only a warning, since every instruction set has the same results.
        warnings.warn(str(error), stacklevel=1)
else:
    _ADVICE = (
        "pixgraph was installed without its native kernels, so image ops will be many times "
        "slower. To get them, install a C++20 compiler (GCC or Clang), then install pixgraph "
        "again with pip's --force-reinstall and --no-cache-dir."
    )
    warnings.warn(_ADVICE, stacklevel=1)
    _requested_threads = 0  # ONNX Runtime and jobs still use threads.

    def target() -> str:
        return "portable"

    def set_num_threads(count: int) -> None:
        global _requested_threads
        _requested_threads = count

    def num_threads() -> int:
        if _requested_threads:
            return _requested_threads
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
