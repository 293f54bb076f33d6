"""The random ops. They differ in their distribution, and in where their stream comes from."""

from __future__ import annotations

import math
import random
import secrets
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from pixgraph._src.core import foreign
from pixgraph._src.core.concurrency import new_lock
from pixgraph._src.core.kernels import Array
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Shape
from pixgraph._src.ops import philox
from pixgraph._src.ops.common import INDEX, as_sizes, unchanged, with_native
from pixgraph._src.ops.philox import Blocks, Stream

PHILOX, AUTO_SELECT = 1, 3

SEEDS = ["seed: int = 0", "seed2: int = 0"]
SEED_TYPE = f"Tseed: {INDEX} = DT_INT64"
SEEDED = ["shape: T", "seed: Tseed"]
KEYED = ["shape: Tshape", "key: uint64", "counter: uint64", "alg: int32"]
_INTEGERS = "{int32, int64, uint32, uint64}"
_STATIC = ["shape", "seed", "key", "counter", "alg"]


class Progress:
    """How far the seeded ops have come in their streams."""

    lock = new_lock()
    restarts = 0
    seeded_in: tuple[int | None, int | None] = None, None  # A worker, and the seed set there.


def restart_streams(seed: int | None) -> None:
    """Make every seeded op start its stream again, since `seed` is the new global one."""
    Progress.restarts += 1
    Progress.seeded_in = foreign.seed_of_worker(), seed


def key_of(seed: int) -> int:
    """Return the key of a seeded stream, which is the seed, unless a worker inherited that.

    A DataLoader's workers would repeat one another, and every epoch, so torch's seed is mixed in.
    """
    worker = foreign.seed_of_worker()
    if worker is None or Progress.seeded_in == (worker, seed):
        return seed % 2**64
    return random.Random(f"{seed} {worker}").getrandbits(64)


def stream_of_state(blocks: Blocks, length: int, attrs: dict[str, Any]) -> Stream:
    """Reserve the next `length` blocks of an op's stream."""
    if not (attrs["seed"] or attrs["seed2"]):  # No state, so a forked process repeats nothing.
        return Stream(blocks, secrets.randbits(64), secrets.randbits(128))
    with Progress.lock:
        restarts, start = attrs["resources"].get(attrs["instance"], (None, 0))
        start *= restarts == Progress.restarts
        attrs["resources"][attrs["instance"]] = Progress.restarts, start + length
    return Stream(blocks, key_of(attrs["seed"]), philox.joined(0, attrs["seed2"]) + start)


def _stream_of_key(blocks: Blocks, key: list[int], counter: list[int], alg: int) -> Stream:
    if alg not in (PHILOX, AUTO_SELECT):
        raise ValueError(f"alg must be {PHILOX} or {AUTO_SELECT}, which are Philox, got {alg}.")
    return Stream(blocks, key[0], philox.joined(*counter[:2]))


def check_source(*others: Operand) -> None:
    for other in others:
        if other.name == "counter":
            if other.with_rank(1)[0] in (0, 1):
                raise other.refuse("have two elements")
        else:
            other.with_shape(*{"seed": [2], "key": [1]}.get(other.name, []))


def _shape(shape: Operand, *others: Operand) -> Shape:
    check_source(*others)
    return as_sizes(shape)


def random_op(name: str, *op_def: Sequence[str], **options: Any) -> Callable[[Rule], Op]:
    define = op(name, *op_def, **{"shape": _shape, "static": _STATIC, **options})
    return with_native(define, philox.blocks, philox.blocks_natively)


class Source(NamedTuple):
    """Where an op's stream comes from."""

    inputs: int  # How many inputs after the shape say so.
    open: Callable[[Blocks, int, Any, dict[str, Any]], Stream]  # From a count, those, and attrs.
    what: str


STATE = Source(
    0, lambda blocks, n, _, attrs: stream_of_state(blocks, 256 * n, attrs), "the op's own"
)
SEED = Source(1, lambda blocks, _, given, __: Stream.of_seed(blocks, *given), "`seed`'s")
KEY = Source(
    3, lambda blocks, _, given, __: _stream_of_key(blocks, *given), "`key` and `counter`'s"
)


class _Distribution(NamedTuple):
    draw: Rule  # From a stream, a count, and the bounds or else the dtype.
    what: str

    def define(
        self, name: str, source: Source, inputs: list[str], attrs: list[str], output: str = "dtype"
    ) -> Op:
        summary = f"Draw {self.what} from {source.what} stream."

        @random_op(
            name, inputs, [f"output: {output}"], attrs, stateful=source is STATE, summary=summary
        )
        def kernel(blocks: Blocks, shape: list[int], *others: Any, **attrs: Any) -> Array:
            count, bounds = math.prod(shape), others[source.inputs :]
            stream = source.open(blocks, count, others[: source.inputs], attrs)
            return self.draw(stream, count, *bounds or [attrs[output]]).reshape(shape)

        return kernel

    def define_for_floats(self, stateful: str, stateless: str) -> None:
        floats, sizes = "dtype: {floats} = DT_FLOAT", f"{INDEX} = DT_INT32"
        self.define(stateful, STATE, ["shape: T"], [*SEEDS, "dtype: {floats}", f"T: {INDEX}"])
        self.define(stateless, SEED, SEEDED, [floats, f"T: {sizes}", SEED_TYPE])
        self.define(f"{stateless}V2", KEY, KEYED, [floats, f"Tshape: {sizes}"])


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
    STATE,
    ["shape: T", "minval: Tout", "maxval: Tout"],
    [*SEEDS, f"Tout: {INDEX}", f"T: {INDEX}"],
    output="Tout",
)
_between.define(
    "StatelessRandomUniformInt",
    SEED,
    [*SEEDED, "minval: dtype", "maxval: dtype"],
    [f"dtype: {INDEX}", f"T: {INDEX}", SEED_TYPE],
)
_between.define(
    "StatelessRandomUniformIntV2",
    KEY,
    [*KEYED, "minval: dtype", "maxval: dtype"],
    [f"dtype: {_INTEGERS}", f"Tshape: {INDEX} = DT_INT32"],
)
_any = _Distribution(Stream.integers, "any integers of `dtype`")
_any.define(
    "StatelessRandomUniformFullInt",
    SEED,
    SEEDED,
    [f"dtype: {_INTEGERS} = DT_UINT64", f"T: {INDEX} = DT_INT32", f"Tseed: {_INTEGERS} = DT_INT64"],
)
_any.define(
    "StatelessRandomUniformFullIntV2",
    KEY,
    KEYED,
    [f"dtype: {_INTEGERS} = DT_UINT64", f"Tshape: {INDEX} = DT_INT32"],
)


@random_op(
    "StatelessRandomGetKeyCounter",
    ["seed: Tseed"],
    ["key: uint64", "counter: uint64"],
    [SEED_TYPE],
    shape=lambda seed: ((1,), seed.with_shape(2)),
)
def StatelessRandomGetKeyCounter(blocks: Blocks, seed: list[int]) -> tuple[list[int], list[int]]:
    """Return where the stream of a `seed` of two integers starts."""
    stream = Stream.of_seed(blocks, seed)
    return [stream.key], [0, stream.counter >> 64]


@op(
    "StatelessRandomGetKeyCounterAlg",
    ["seed: Tseed"],
    ["key: uint64", "counter: uint64", "alg: int32"],
    [SEED_TYPE],
    shape=lambda seed: ((1,), seed.with_shape(2), ()),
    static=["seed"],
)
def StatelessRandomGetKeyCounterAlg(seed: list[int]) -> tuple[Any, ...]:
    """Return where the stream of a `seed` starts, and the number that stands for Philox."""
    return *StatelessRandomGetKeyCounter.kernel(seed), PHILOX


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
    return _shuffled(value, lambda words: stream_of_state(blocks, (words + 3) // 4, attrs))


@random_op("StatelessShuffle", ["value: T", *KEYED[1:]], ["output: T"], ["T: type"])
def StatelessShuffle(blocks: Blocks, value: Array, *keyed: Any) -> Array:
    """Put the slices of `value` along its first axis in the order that `key` and `counter` give."""
    return _shuffled(value, lambda _: _stream_of_key(blocks, *keyed))


@StatelessShuffle.shape
def _(value: Operand, *keyed: Operand) -> Shape:
    check_source(*keyed)
    return value.shape


def _shuffled(value: Array, open_stream: Callable[[int], Stream]) -> Array:
    if value.size <= 1 or len(value) <= 1:
        return value
    order, count = list(range(len(value))), len(value) - 1
    for at, word in enumerate(open_stream(count).words(count).tolist()):
        other = at + word % (len(order) - at)
        order[at], order[other] = order[other], order[at]
    return value[order]


@random_op(
    "RandomCrop",
    ["image: T", "size: int64"],
    ["output: T"],
    ["T: {float, double, signed, uint8}", *SEEDS],
    static=["size"],
    stateful=True,
)
def RandomCrop(blocks: Blocks, image: Array, size: list[int], **attrs: Any) -> Array:
    """Cut a part of the given height and width out of one image, at a random place."""
    words = iter(stream_of_state(blocks, 1, attrs).words(2).tolist())
    slack = image.shape[1] - size[1], image.shape[0] - size[0]
    left, top = (next(words) % (room + 1) if room else 0 for room in slack)
    return image[top : top + size[0], left : left + size[1]]


@RandomCrop.shape
def _(image: Operand, size: Operand) -> Shape:
    *whole, channels = image.with_rank(3)
    part = as_sizes(Operand(size.name, size.with_shape(2), size.value)) or ()
    if any(have is not None and have < (need or 0) for have, need in zip(whole, part, strict=True)):
        raise image.refuse(f"be at least of size {size.value}")
    return *part, channels
