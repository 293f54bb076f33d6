"""The calls that `record_ops.py` records: a module to a family of ops."""

from typing import Any, NamedTuple


class Case(NamedTuple):
    op: str
    id: str
    inputs: dict[str, Any]  # By name: an array, of objects for strings, or a list of arrays.
    attrs: dict[str, Any] = {}  # noqa: RUF012  # Types are TensorFlow's dtypes.
    rtol: float = 0
    atol: float = 0
    refused: bool = False
