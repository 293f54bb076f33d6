"""The errors that are a user's to mend, and how they are put."""

from __future__ import annotations

from pixgraph._src.core.errors import OpError

# What a bad file, a bad model or a wrong call raises. Anything else is a fault of pixgraph's.
EXPECTED_ERRORS = (OSError, ValueError, OpError, MemoryError, ImportError)


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{error.strerror}: {error.filename2 or error.filename}"
    return "There is not enough memory." if isinstance(error, MemoryError) else str(error)
