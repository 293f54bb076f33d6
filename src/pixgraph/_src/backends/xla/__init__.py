"""The XLA backend. It traces the portable kernels, and runs them on the device that JAX finds."""

try:
    import jax  # noqa: F401
except ImportError as error:
    raise ImportError("The xla backend needs JAX. Run: pip install 'pixgraph[xla]'") from error

from pixgraph._src.backends.xla import boxes, windows  # noqa: F401  They register stand-ins.
from pixgraph._src.backends.xla.coverage import choose, must_know
from pixgraph._src.backends.xla.executable import compile

__all__ = ["HOLDS_WEIGHTS", "NAME", "choose", "compile", "must_know"]

NAME = "xla"
HOLDS_WEIGHTS = False
