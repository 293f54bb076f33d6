"""Complex numbers, and discrete Fourier transforms over the last one to three axes."""

from __future__ import annotations

import numpy as np

from pixgraph._src.core import dtypes
from pixgraph._src.core.dtypes import DType
from pixgraph._src.core.kernels import Array, namespace
from pixgraph._src.core.operand import Operand
from pixgraph._src.core.registry import Op, Rule, op
from pixgraph._src.core.shapes import Dims, Shape, describe
from pixgraph._src.ops.common import as_sizes, broadcast, conjugate, unchanged

_COMPLEX, _REAL = "{complexes} = DT_COMPLEX64", "{float, double} = DT_FLOAT"


@op(
    "Complex",
    ["real: T", "imag: T"],
    ["out: Tout"],
    [f"T: {_REAL}", f"Tout: {_COMPLEX}"],
    shape=broadcast,
)
def Complex(real: Array, imag: Array, *, Tout: DType) -> Array:
    """Return the complex numbers that have these parts."""
    result = np.empty(np.broadcast_shapes(real.shape, imag.shape), dtypes.to_numpy(Tout))
    result.real, result.imag = real, imag  # Multiplying by 1j would turn infinities into NaN.
    return result


@op(
    "Conj", ["input: T"], ["output: T"], ["T: {complexes, variant} = DT_COMPLEX64"], shape=unchanged
)
def Conj(x: Array) -> Array:
    """Return the complex conjugate of `input`."""
    return conjugate(x)


def _part(name: str, kernel: Rule, what: str, given: str = "input", result: str = "output") -> Op:
    attrs, summary = [f"T: {_COMPLEX}", f"Tout: {_REAL}"], f"Return the {what} of `{given}`."
    return op(name, [f"{given}: T"], [f"{result}: Tout"], attrs, shape=unchanged, summary=summary)(
        kernel
    )


Real = _part("Real", lambda x: x.real, "real part")
Imag = _part("Imag", lambda x: x.imag, "imaginary part")
Angle = _part("Angle", lambda x: namespace(x).angle(x), "angle, in radians,")
ComplexAbs = _part("ComplexAbs", lambda x: namespace(x).abs(x), "magnitude", "x", "y")


def _named(stem: str, rank: int) -> tuple[str, str]:
    """Return an op's name, and the words for its axes."""
    return (stem, "last axis") if rank == 1 else (f"{stem}{rank}D", f"last {rank} axes")


def _complex_transform(stem: str, rank: int, what: str) -> Op:
    name, axes = _named(stem, rank)

    @op(
        name,
        ["input: Tcomplex"],
        ["output: Tcomplex"],
        [f"Tcomplex: {_COMPLEX}"],
        shape=lambda x: x.with_rank_at_least(rank),
        summary=f"Return the {what} over the {axes}.",
    )
    def definition(x: Array) -> Array:
        transform = getattr(namespace(x).fft, f"{stem.lower()}n")
        return transform(x, axes=range(-rank, 0)) if x.size else x

    return definition


def _halved(lengths: Dims) -> Dims:
    """Return the sizes of a real signal's spectrum, of which the last axis needs only half."""
    return *lengths[:-1], lengths[-1] and lengths[-1] // 2 + 1


def _real_transform(stem: str, rank: int, what: str) -> Op:
    (name, axes), forward = _named(stem, rank), stem == "RFFT"

    def shape(x: Operand, lengths: Operand) -> Shape:
        dims = x.with_rank_at_least(rank)
        signal = as_sizes(Operand(lengths.name, lengths.with_shape(rank), lengths.value)) or ()
        read, written = (signal, _halved(signal))[:: 1 if forward else -1]
        if dims is None:
            return None
        if any(
            size and size < (least or 0) for size, least in zip(dims[-rank:], read, strict=True)
        ):
            raise x.refuse(f"end in sizes of at least {describe(read)}")
        return *dims[:-rank], *written

    @op(
        name,
        [f"input: {'Treal' if forward else 'Tcomplex'}", "fft_length: int32"],
        [f"output: {'Tcomplex' if forward else 'Treal'}"],
        [f"Treal: {_REAL}", f"Tcomplex: {_COMPLEX}"],
        shape=shape,
        summary=f"Return {what}, over the {axes}.\n\nThe signal has the sizes `fft_length`.",
        static=["fft_length"],
    )
    def definition(x: Array, lengths: list[int]) -> Array:
        if not (x.size and all(lengths)):
            return np.zeros([*x.shape[:-rank], *(_halved(tuple(lengths)) if forward else lengths)])
        return getattr(namespace(x).fft, f"{stem.lower()}n")(x, lengths, range(-rank, 0))

    return definition


COMPLEX_TRANSFORMS = [
    _complex_transform(stem, rank, f"{kind} Fourier transform")
    for stem, kind in (("FFT", "discrete"), ("IFFT", "inverse discrete"))
    for rank in (1, 2, 3)
]
for _rank in (1, 2, 3):
    _real_transform("RFFT", _rank, "half of a real signal's spectrum")
    _real_transform("IRFFT", _rank, "the real signal that has this half of a spectrum")
