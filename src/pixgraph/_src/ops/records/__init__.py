"""Ops whose strings are serialized messages: Examples, tensors and summaries."""

from pixgraph._src.ops.records import csv, examples, sequences, summaries, tensors
