"""Ops on strings, which are `bytes` in object arrays."""

from pixgraph._src.ops.strings import editing, numbers, patterns, printing, unicode
