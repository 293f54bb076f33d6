// The C++ type of each element type, and its conversion to and from float32.
#pragma once

#include <cstdint>

#include "kernels/simd.h"

namespace pixgraph::PIXGRAPH_TARGET {

struct Float16 {
  uint16_t bits;
};
struct Bfloat16 {
  uint16_t bits;
};

// Calls `visit` with a value of the element's type.
template <typename Visit>
PIXGRAPH_INLINE void WithType(Element element, Visit visit) {
  switch (element) {
    case Element::kUint8: return visit(uint8_t{});
    case Element::kInt8: return visit(int8_t{});
    case Element::kUint16: return visit(uint16_t{});
    case Element::kInt16: return visit(int16_t{});
    case Element::kInt32: return visit(int32_t{});
    case Element::kInt64: return visit(int64_t{});
    case Element::kFloat16: return visit(Float16{});
    case Element::kBfloat16: return visit(Bfloat16{});
    case Element::kFloat32: return visit(float{});
    case Element::kFloat64: return visit(double{});
  }
}

PIXGRAPH_INLINE float FloatOfBits(uint32_t bits) { return __builtin_bit_cast(float, bits); }
PIXGRAPH_INLINE uint32_t BitsOfFloat(float x) { return __builtin_bit_cast(uint32_t, x); }

// A select that compilers keep free of branches, so that loops over it become vectors.
PIXGRAPH_INLINE uint32_t Choose(bool condition, uint32_t yes, uint32_t no) {
  return no ^ ((yes ^ no) & -uint32_t{condition});
}

template <typename T>
PIXGRAPH_INLINE float Widen(T x) {
  return float(x);
}

PIXGRAPH_INLINE float Widen(Bfloat16 x) { return FloatOfBits(uint32_t{x.bits} << 16); }

PIXGRAPH_INLINE float Widen(Float16 x) {
  const uint32_t magnitude = x.bits & 0x7FFFu, sign = (x.bits & 0x8000u) << 16;
  const uint32_t rebias = Choose(magnitude >= 0x7C00, 255 - 31, 127 - 15) << 23;
  const uint32_t subnormal = BitsOfFloat(float(int32_t(magnitude)) * 0x1p-24f);
  return FloatOfBits(sign | Choose(magnitude < 0x400, subnormal, (magnitude << 13) + rebias));
}

// Drops the low `count` bits, rounding to nearest and halves to even.
PIXGRAPH_INLINE uint32_t RoundOff(uint32_t bits, int count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

template <typename T>
PIXGRAPH_INLINE T Narrow(float x) {
  const uint32_t magnitude = BitsOfFloat(x) & 0x7FFFFFFF, sign = BitsOfFloat(x) >> 16 & 0x8000;
  const bool is_nan = magnitude > 0x7F800000;
  if constexpr (__is_same(T, float) || __is_same(T, double)) {
    return x;
  } else if constexpr (__is_same(T, Bfloat16)) {
    return {uint16_t(sign | Choose(is_nan, 0x7FC0, RoundOff(magnitude, 16)))};
  } else if constexpr (__is_same(T, Float16)) {
    // Floats just above 0.5 are as far apart as subnormal halves, so adding 0.5 does the rounding.
    const uint32_t subnormal = BitsOfFloat(FloatOfBits(magnitude) + 0.5f) - BitsOfFloat(0.5f);
    const uint32_t normal = RoundOff(magnitude - ((127u - 15) << 23), 13);
    const uint32_t finite = Choose(magnitude < BitsOfFloat(0x1p-14f), subnormal, normal);
    const uint32_t special = Choose(is_nan, 0x7E00, 0x7C00);
    return {uint16_t(sign | Choose(magnitude >= BitsOfFloat(0x1p16f), special, finite))};
  } else {
    constexpr bool kSigned = T(-1) < 0;
    constexpr T kHighest = T(~uint64_t{0} >> (64 - 8 * sizeof(T) + kSigned));
    constexpr T kLowest = T(~kHighest);
    if (is_nan) return 0;
    return x >= float(kHighest) ? kHighest : x <= float(kLowest) ? kLowest : T(x);
  }
}

// What fits no int32, or for an int64 no int64, becomes the lowest one, as x86 makes it.
template <typename T>
PIXGRAPH_INLINE T Cast(float x) {
  if constexpr (__is_same(T, int64_t)) {
    return T(__builtin_fabsf(x) < 0x1p63f ? x : -0x1p63f);
  } else if constexpr (requires(T whole) { whole % 2; }) {
    return T(int32_t(__builtin_fabsf(x) < 0x1p31f ? x : -0x1p31f));
  } else {
    return Narrow<T>(x);
  }
}

}  // namespace pixgraph::PIXGRAPH_TARGET
