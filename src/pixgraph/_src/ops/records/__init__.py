"""Ops whose strings are serialized messages: Examples, tensors and summaries."""

from pixgraph._src.ops.records import examples, sequences, summaries, tensors
