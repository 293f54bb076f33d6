"""Ops on strings, which are `bytes` in object arrays."""

from pixgraph._src.ops.strings import editing, hashing, numbers, patterns, printing, unicode
