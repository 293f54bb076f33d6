"""Each op, defined once. Importing this package fills the registry."""

from pixgraph._src.ops import (
    cast,
    creation,
    elementwise,
    image,
    indexing,
    joining,
    layout,
    linalg,
    padding,
    plumbing,
    random,
    reductions,
    scattering,
    selection,
    windows,
)
