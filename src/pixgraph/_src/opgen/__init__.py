"""Typed Python wrappers, generated from OpDefs."""
