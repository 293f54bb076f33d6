"""Every op: `OpName(...)`, by keyword only, and `op_name(...)`, positional too."""

from pixgraph._src.opgen.generated_ops import *  # noqa: F403
