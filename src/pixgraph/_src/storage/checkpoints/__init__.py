"""Checkpoints: tensor bundles, and the V1 files that came before them."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from pixgraph._src.storage.checkpoints import naming
from pixgraph._src.storage.checkpoints.bundle import Bundle
from pixgraph._src.storage.checkpoints.checkpoint import Checkpoint
from pixgraph._src.storage.checkpoints.finding import find_checkpoint, no_checkpoint
from pixgraph._src.storage.checkpoints.v1 import V1Checkpoint

__all__ = ["Checkpoint", "find_checkpoint", "open_checkpoint"]


def open_checkpoint(prefix: Path, admit: Callable[[Path], object] = lambda _: None) -> Checkpoint:
    """Open a checkpoint as it is now. That is cheap enough to do once for each tensor.

    `admit` gets each file before that is read, and raises if it must not be.
    """
    if index := naming.index_file(prefix):
        return Bundle(prefix, index, admit)
    if files := naming.v1_files(prefix):
        for file in files:
            admit(file)
        if files != [prefix]:
            naming.require_all_shards(files)
        return V1Checkpoint(prefix, files)
    raise no_checkpoint(prefix)
