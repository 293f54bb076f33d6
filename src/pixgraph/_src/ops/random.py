"""The random ops. They differ in their distribution, and in where their stream comes from."""

from __future__ import annotations

import math
import secrets
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops import philox
from pixgraph._src.ops.common import INDEX, as_sizes, unchanged, with_native
from pixgraph._src.ops.philox import Blocks, Stream

PHILOX, AUTO_SELECT = 1, 3

SEEDS = ["seed: int = 0", "seed2: int = 0"]
_SEED_TYPE = f"Tseed: {INDEX} = DT_INT64"
_SEEDED = ["shape: T", "seed: Tseed"]
_KEYED = ["shape: Tshape", "key: uint64", "counter: uint64", "alg: int32"]
_INTEGERS = "{int32, int64, uint32, uint64}"
_STATIC = ["shape", "seed", "key", "counter", "alg"]


class _Progress:
    """How far the seeded ops have come in their streams."""

    lock = threading.Lock()
    restarts = 0


def restart_streams() -> None:
    """Make every seeded op start its stream again."""
    _Progress.restarts += 1


def stream_of_state(blocks: Blocks, length: int, attrs: dict[str, Any]) -> Stream:
    """Reserve the next `length` blocks of an op's stream."""
    if not (attrs["seed"] or attrs["seed2"]):  # No state, so a forked process repeats nothing.
        return Stream(blocks, secrets.randbits(64), secrets.randbits(128))
    with _Progress.lock:
        restarts, start = attrs["resources"].get(attrs["instance"], (None, 0))
        start *= restarts == _Progress.restarts
        attrs["resources"][attrs["instance"]] = _Progress.restarts, start + length
    return Stream(blocks, attrs["seed"] % 2**64, philox.joined(0, attrs["seed2"]) + start)


def _stream_of_key(blocks: Blocks, key: list[int], counter: list[int], alg: int) -> Stream:
    if alg not in (PHILOX, AUTO_SELECT):
        raise ValueError(f"alg must be {PHILOX} or {AUTO_SELECT}, which are Philox, got {alg}.")
    return Stream(blocks, key[0], philox.joined(*counter[:2]))


def _shape(shape: Operand, *others: Operand) -> Shape:
    for other in others:
        if other.name == "counter":
            if other.with_rank(1)[0] in (0, 1):
                raise other.refuse("have two elements")
        else:
            other.with_shape(*{"seed": [2], "key": [1]}.get(other.name, []))
    return as_sizes(shape)


def random_op(name: str, *op_def: Sequence[str], **options: Any) -> Callable[[Rule], Op]:
    define = op(name, *op_def, **{"shape": _shape, "static": _STATIC, **options})
    return with_native(define, philox.blocks, philox.blocks_natively)


class _Source(NamedTuple):
    """Where an op's stream comes from."""

    inputs: int  # How many inputs after the shape say so.
    open: Callable[[Blocks, int, Any, dict[str, Any]], Stream]  # From a count, those, and attrs.
    what: str


_STATE = _Source(
    0, lambda blocks, n, _, attrs: stream_of_state(blocks, 256 * n, attrs), "the op's own"
)
_SEED = _Source(1, lambda blocks, _, given, __: Stream.of_seed(blocks, *given), "`seed`'s")
_KEY = _Source(
    3, lambda blocks, _, given, __: _stream_of_key(blocks, *given), "`key` and `counter`'s"
)


class _Distribution(NamedTuple):
    draw: Rule  # From a stream, a count, and the bounds or else the dtype.
    what: str

    def define(
        self, name: str, source: _Source, inputs: list[str], attrs: list[str], output: str = "dtype"
    ) -> Op:
        summary = f"Draw {self.what} from {source.what} stream."

        @random_op(
            name, inputs, [f"output: {output}"], attrs, stateful=source is _STATE, summary=summary
        )
        def kernel(blocks: Blocks, shape: list[int], *others: Any, **attrs: Any) -> Array:
            count, bounds = math.prod(shape), others[source.inputs :]
            stream = source.open(blocks, count, others[: source.inputs], attrs)
            return self.draw(stream, count, *bounds or [attrs[output]]).reshape(shape)

        return kernel

    def define_for_floats(self, stateful: str, stateless: str) -> None:
        floats, sizes = "dtype: {floats} = DT_FLOAT", f"{INDEX} = DT_INT32"
        self.define(stateful, _STATE, ["shape: T"], [*SEEDS, "dtype: {floats}", f"T: {INDEX}"])
        self.define(stateless, _SEED, _SEEDED, [floats, f"T: {sizes}", _SEED_TYPE])
        self.define(f"{stateless}V2", _KEY, _KEYED, [floats, f"Tshape: {sizes}"])


_Distribution(Stream.uniform, "floats in [0, 1)").define_for_floats(
    "RandomUniform", "StatelessRandomUniform"
)
_Distribution(Stream.normal, "standard normal numbers").define_for_floats(
    "RandomStandardNormal", "StatelessRandomNormal"
)
_Distribution(Stream.truncated_normal, "standard normal numbers in (-2, 2)").define_for_floats(
    "TruncatedNormal", "StatelessTruncatedNormal"
)

_between = _Distribution(Stream.integers_between, "integers in [`minval`, `maxval`)")
_between.define(
    "RandomUniformInt",
    _STATE,
    ["shape: T", "minval: Tout", "maxval: Tout"],
    [*SEEDS, f"Tout: {INDEX}", f"T: {INDEX}"],
    output="Tout",
)
_between.define(
    "StatelessRandomUniformInt",
    _SEED,
    [*_SEEDED, "minval: dtype", "maxval: dtype"],
    [f"dtype: {INDEX}", f"T: {INDEX}", _SEED_TYPE],
)
_between.define(
    "StatelessRandomUniformIntV2",
    _KEY,
    [*_KEYED, "minval: dtype", "maxval: dtype"],
    [f"dtype: {_INTEGERS}", f"Tshape: {INDEX} = DT_INT32"],
)
_Distribution(Stream.integers, "any integers of `dtype`").define(
    "StatelessRandomUniformFullIntV2",
    _KEY,
    _KEYED,
    [f"dtype: {_INTEGERS} = DT_UINT64", f"Tshape: {INDEX} = DT_INT32"],
)


@random_op(
    "StatelessRandomGetKeyCounter",
    ["seed: Tseed"],
    ["key: uint64", "counter: uint64"],
    [_SEED_TYPE],
    shape=lambda seed: ((1,), seed.with_shape(2)),
)
def StatelessRandomGetKeyCounter(blocks: Blocks, seed: list[int]) -> tuple[list[int], list[int]]:
    """Return where the stream of a `seed` of two integers starts."""
    stream = Stream.of_seed(blocks, seed)
    return [stream.key], [0, stream.counter >> 64]


@op("StatelessRandomGetAlg", [], ["alg: int32"], shape=lambda: (), stateful=True)
def StatelessRandomGetAlg() -> int:
    """Return the number that stands for Philox."""
    return PHILOX


@random_op(
    "RandomShuffle",
    ["value: T"],
    ["output: T"],
    [*SEEDS, "T: type"],
    shape=unchanged,
    stateful=True,
)
def RandomShuffle(blocks: Blocks, value: Array, **attrs: Any) -> Array:
    """Put the slices of `value` along its first axis in a random order."""
    if value.size <= 1 or len(value) <= 1:
        return value
    order = list(range(len(value)))
    words = stream_of_state(blocks, (len(order) + 2) // 4, attrs).words(len(order) - 1)
    for at, word in enumerate(words.tolist()):
        other = at + word % (len(order) - at)
        order[at], order[other] = order[other], order[at]
    return value[order]
