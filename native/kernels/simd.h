// Vectors, on the extensions that GCC and Clang share. This is the only file with intrinsics, and
// each function gives the same bits with them as without, but for which NaN a NaN is.
//
// x86-64-v4 keeps eight lanes and gains mask registers and twice the vector registers. The kernels
// wait on single loads or on memory, which wider vectors would not speed up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define PIXGRAPH_INLINE [[gnu::always_inline]] inline

namespace pixgraph::PIXGRAPH_TARGET::simd {

#if defined(__AVX2__)
constexpr size_t kLanes = 8;
#else
constexpr size_t kLanes = 4;
#endif
static_assert(kLanes <= kMaxLanes);
static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

using F32 = float __attribute__((vector_size(4 * kLanes)));
using I32 = int32_t __attribute__((vector_size(4 * kLanes)));  // Also masks: -1 is true.
using U32 = uint32_t __attribute__((vector_size(4 * kLanes)));
// Up to four channels of one pixel.
using Quad = float __attribute__((vector_size(16)));

template <typename V>
PIXGRAPH_INLINE V Load(const void* from) {
  V vector;
  std::memcpy(&vector, from, sizeof vector);
  return vector;
}

template <typename V>
PIXGRAPH_INLINE void Store(V vector, void* to) {
  std::memcpy(to, &vector, sizeof vector);
}

// The address need not be valid.
PIXGRAPH_INLINE void Prefetch(const void* base, ptrdiff_t bytes) {
  __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(base) + bytes));
}

// For a loop that reads on and on. The processor's own prefetcher stops at the end of each page.
PIXGRAPH_INLINE void PrefetchAhead(const float* from, size_t count) {
  constexpr size_t kDistance = 3072, kCacheLine = 64;
  for (size_t at = 0; at < count * sizeof(float); at += kCacheLine) Prefetch(from, kDistance + at);
}

// A streaming write must be aligned.
template <Writes kWrites>
PIXGRAPH_INLINE void Write(F32 vector, float* to) {
#if defined(__AVX2__)
  if constexpr (kWrites == Writes::kStreaming) return _mm256_stream_ps(to, vector);
#elif defined(__SSE2__)
  if constexpr (kWrites == Writes::kStreaming) return _mm_stream_ps(to, vector);
#endif
  Store(vector, to);
}

PIXGRAPH_INLINE void FinishStreaming() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

PIXGRAPH_INLINE bool IsAligned(const float* to) {
  return reinterpret_cast<uintptr_t>(to) % sizeof(F32) == 0;
}

// Sets out[i] = compute(V{}, i), where V is a vector or, at the ends of the row, one float.
template <typename Compute>
PIXGRAPH_INLINE void WriteRow(size_t count, Writes writes, float* out, Compute compute) {
  size_t i = 0;
  if (writes == Writes::kStreaming) {
    for (; i < count && !IsAligned(out + i); ++i) out[i] = compute(float{}, i);
    for (; i + kLanes <= count; i += kLanes) Write<Writes::kStreaming>(compute(F32{}, i), out + i);
  }
  for (; i + kLanes <= count; i += kLanes) Store(compute(F32{}, i), out + i);
  for (; i < count; ++i) out[i] = compute(float{}, i);
}

template <typename V>
PIXGRAPH_INLINE V Splat(float value) {
  return value - V{};  // Subtracting keeps -0.
}

PIXGRAPH_INLINE F32 ToFloat(I32 x) { return __builtin_convertvector(x, F32); }
// Towards zero. Each lane must fit.
PIXGRAPH_INLINE I32 ToInt(F32 x) { return __builtin_convertvector(x, I32); }

// These three take scalars too. A NaN in `x` comes through; one in the bound does not.
template <typename V>
PIXGRAPH_INLINE V AtLeast(V x, V bound) {
#if defined(__AVX2__)
  if constexpr (__is_same(V, F32)) return _mm256_max_ps(bound, x);
#endif
  return bound > x ? bound : x;
}

template <typename V>
PIXGRAPH_INLINE V AtMost(V x, V bound) {
#if defined(__AVX2__)
  if constexpr (__is_same(V, F32)) return _mm256_min_ps(bound, x);
#endif
  return bound < x ? bound : x;
}

template <typename V>
PIXGRAPH_INLINE V Clamp(V x, V low, V high) {
  return AtMost(AtLeast(x, low), high);
}

PIXGRAPH_INLINE F32 Abs(F32 x) { return F32(I32(x) & INT32_MAX); }
PIXGRAPH_INLINE float Abs(float x) { return __builtin_fabsf(x); }
PIXGRAPH_INLINE double Abs(double x) { return __builtin_fabs(x); }

// Returns `x`, or NaN where `a` or `b` is NaN.
template <typename V>
PIXGRAPH_INLINE V UnlessNan(V x, V a, V b) {
#if defined(__AVX2__)
  if constexpr (__is_same(V, F32)) return _mm256_or_ps(x, _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
#endif
  return ((a != a) | (b != b)) ? Splat<V>(__builtin_nanf("")) : x;
}

PIXGRAPH_INLINE F32 WithSignOf(F32 magnitude, F32 x) {
  return F32(I32(magnitude) | (I32(x) & INT32_MIN));
}

PIXGRAPH_INLINE F32 Trunc(F32 x) {
#if defined(__AVX2__)
  return _mm256_round_ps(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
#elif defined(__aarch64__)
  return vrndq_f32(x);
#else
  const I32 fractional = Abs(x) < 0x1p23f;  // Larger floats are whole already.
  return fractional ? WithSignOf(ToFloat(ToInt(fractional ? x : 0)), x) : x;
#endif
}

PIXGRAPH_INLINE F32 Floor(F32 x) {
#if defined(__AVX2__)
  return _mm256_floor_ps(x);
#elif defined(__aarch64__)
  return vrndmq_f32(x);
#else
  const F32 whole = Trunc(x);
  return whole > x ? whole - 1 : whole;
#endif
}

PIXGRAPH_INLINE float Floor(float x) { return Floor(Splat<F32>(x))[0]; }

PIXGRAPH_INLINE float Root(float x) { return __builtin_sqrtf(x); }

PIXGRAPH_INLINE F32 Root(F32 x) {
  for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = Root(x[lane]);  // One instruction.
  return x;
}

// Rounds once. Without the instruction, the C library does that, slowly.
PIXGRAPH_INLINE F32 MultiplyAdd(F32 x, float factor, F32 sum) {
#if defined(__AVX2__)
  return _mm256_fmadd_ps(x, Splat<F32>(factor), sum);
#else
  for (size_t lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_fmaf(x[lane], factor, sum[lane]);
  return x;
#endif
}

// Halves go away from zero. Adding 0.5 itself would round 0.49999997 up.
PIXGRAPH_INLINE F32 Round(F32 x) { return Trunc(x + WithSignOf(Splat<F32>(0x1.fffffep-2f), x)); }

// Floats from 2^23 on are whole, so adding that does the rounding.
PIXGRAPH_INLINE F32 RoundToEven(F32 x) {
  return Abs(x) < 0x1p23f ? WithSignOf(Abs(x) + 0x1p23f - 0x1p23f, x) : x;
}

PIXGRAPH_INLINE float RoundToEven(float x) { return RoundToEven(Splat<F32>(x))[0]; }

// One bit for each lane of a mask.
PIXGRAPH_INLINE unsigned Bits(I32 mask) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(F32(mask));
#elif defined(__SSE2__)
  return _mm_movemask_ps(F32(mask));
#else
  const I32 bits = mask & I32{1, 2, 4, 8};
  return bits[0] | bits[1] | bits[2] | bits[3];
#endif
}
PIXGRAPH_INLINE bool All(I32 mask) { return Bits(mask) == (1u << kLanes) - 1; }
PIXGRAPH_INLINE bool Any(I32 mask) { return Bits(mask) != 0; }

// One bit for each of 64 bytes, which are 0 or 0xFF.
PIXGRAPH_INLINE uint64_t Bits64(const uint8_t* flags) {
  uint64_t bits = 0;
#if defined(__AVX2__)
  for (int at = 0; at < 64; at += 32) {
    bits |= uint64_t{uint32_t(_mm256_movemask_epi8(Load<__m256i>(flags + at)))} << at;
  }
#else
  for (int at = 0; at < 64; at += 8) {  // The product sums one bit of each byte into the top one.
    bits |= (Load<uint64_t>(flags + at) & 0x8040201008040201) * 0x0101010101010101 >> 56 << at;
  }
#endif
  return bits;
}

// Within each group of four lanes: two lanes of `a`, then two of `b`. One instruction on x86.
template <int kA0, int kA1, int kB0, int kB1>
PIXGRAPH_INLINE F32 Pick(F32 a, F32 b) {
#if defined(__AVX2__)
  return _mm256_shuffle_ps(a, b, _MM_SHUFFLE(kB1, kB0, kA1, kA0));
#else
  return __builtin_shufflevector(a, b, kA0, kA1, 4 + kB0, 4 + kB1);
#endif
}

template <typename V>
struct Triple {
  V a, b, c;
};

// Reads kLanes pixels of three channels, into a vector for each channel.
PIXGRAPH_INLINE Triple<F32> LoadPixels(const float* from) {
  const auto load = [from](int at) -> F32 {
#if defined(__AVX2__)
    return _mm256_loadu2_m128(from + at + 12, from + at);
#else
    return Load<F32>(from + at);
#endif
  };
  const F32 abca = load(0), bcab = load(4), cabc = load(8);
  const F32 abab = Pick<2, 3, 1, 2>(bcab, cabc), bcbc = Pick<1, 2, 0, 1>(abca, bcab);
  return {Pick<0, 3, 0, 2>(abca, abab), Pick<0, 2, 1, 3>(bcbc, abab), Pick<1, 3, 0, 3>(bcbc, cabc)};
}

template <Writes kWrites = Writes::kCached>
PIXGRAPH_INLINE void StorePixels(const Triple<F32>& pixels, float* to) {
  const F32 aabb = Pick<0, 2, 0, 2>(pixels.a, pixels.b);
  const F32 bbcc = Pick<1, 3, 1, 3>(pixels.b, pixels.c);
  const F32 ccaa = Pick<0, 2, 1, 3>(pixels.c, pixels.a);
  const F32 abca = Pick<0, 2, 0, 2>(aabb, ccaa);
  const F32 bcab = Pick<0, 2, 1, 3>(bbcc, aabb);
  const F32 cabc = Pick<1, 3, 1, 3>(ccaa, bbcc);
#if defined(__AVX2__)
  Write<kWrites>(_mm256_permute2f128_ps(abca, bcab, 0x20), to);
  Write<kWrites>(_mm256_blend_ps(cabc, abca, 0xF0), to + 8);
  Write<kWrites>(_mm256_permute2f128_ps(bcab, cabc, 0x31), to + 16);
#else
  Write<kWrites>(abca, to);
  Write<kWrites>(bcab, to + 4);
  Write<kWrites>(cabc, to + 8);
#endif
}

PIXGRAPH_INLINE Quad LoadQuad(const float* from) { return Load<Quad>(from); }

PIXGRAPH_INLINE Quad LoadQuad(const uint8_t* from) {
#if defined(__AVX2__)
  return _mm_cvtepi32_ps(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(Load<int32_t>(from))));
#elif defined(__SSE2__)
  const __m128i bytes = _mm_cvtsi32_si128(Load<int32_t>(from)), zero = _mm_setzero_si128();
  return _mm_cvtepi32_ps(_mm_unpacklo_epi16(_mm_unpacklo_epi8(bytes, zero), zero));
#else
  using Bytes = uint8_t __attribute__((vector_size(4)));
  return ToFloat(__builtin_convertvector(Load<Bytes>(from), I32));
#endif
}

// V is a vector, or one float.
template <typename V, typename T>
PIXGRAPH_INLINE V LoadAsFloats(const T* from) {
  if constexpr (sizeof(V) == sizeof(float)) {
    return *from;
  } else if constexpr (sizeof(T) == sizeof(float)) {
    return Load<V>(from);
  } else {
#if defined(__AVX2__)
    return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(from)));
#else
    return LoadQuad(from);
#endif
  }
}

// A block of kLanes pixels, four channels of each, takes four vectors. Vector k holds the pixel of
// lane k and, where vectors have eight lanes, that of lane k + 4.
template <int k>
struct QuadVector {
  // `address(lane)` is where that lane's pixel is.
  template <typename Address>
  PIXGRAPH_INLINE static F32 Load(Address address) {
#if defined(__AVX2__)
    return _mm256_set_m128(LoadQuad(address(k + 4)), LoadQuad(address(k)));
#else
    return LoadQuad(address(k));
#endif
  }

  // Gives each channel of a pixel the value in that pixel's lane.
  PIXGRAPH_INLINE static F32 Spread(F32 lanes) { return Pick<k, k, k, k>(lanes, lanes); }
};

struct Quads {
  F32 vectors[4];

  PIXGRAPH_INLINE Quad operator[](size_t lane) const {
#if defined(__AVX2__)
    const F32 both = vectors[lane % 4];
    return lane < 4 ? _mm256_castps256_ps128(both) : _mm256_extractf128_ps(both, 1);
#else
    return vectors[lane];
#endif
  }
};

template <typename Compute>
PIXGRAPH_INLINE Quads MakeQuads(Compute compute) {
  return {compute(QuadVector<0>{}), compute(QuadVector<1>{}), compute(QuadVector<2>{}),
          compute(QuadVector<3>{})};
}

// Eight bytes for each lane: enough for two neighbouring pixels of uint8 RGBA, or of float grey.
struct Octets {
  U32 low, high;

  template <int kIndex>
  PIXGRAPH_INLINE F32 Byte() const {
    const U32 word = kIndex < 4 ? low : high;
#if defined(__AVX2__)
    const U32 from = U32{0, 4, 8, 12, 0, 4, 8, 12} + (0x80808000u + kIndex % 4);
    return ToFloat(I32(_mm256_shuffle_epi8(__m256i(word), __m256i(from))));
#else
    return ToFloat(I32(word >> (kIndex % 4 * 8) & 0xFF));
#endif
  }
};

// Plain loads, because gather instructions are slow on AMD and on patched Intel processors.
PIXGRAPH_INLINE Octets LoadOctets(const std::byte* base, const uint32_t* offsets) {
  const auto at = [=](int lane) { return Load<int64_t>(base + offsets[lane]); };
#if defined(__AVX2__)
  const auto load = [=](int lane) {
    const auto spread = [=](int from) { return _mm256_set1_epi64x(at(from)); };
    return F32(_mm256_blend_epi32(_mm256_blend_epi32(spread(lane), spread(lane + 1), 0x0C),
                                  _mm256_blend_epi32(spread(lane + 4), spread(lane + 5), 0xC0),
                                  0xF0));
  };
#else
  using Pair = int64_t __attribute__((vector_size(16)));
  const auto load = [=](int lane) { return F32(Pair{at(lane), at(lane + 1)}); };
#endif
  const F32 first = load(0), second = load(2);
  return {U32(Pick<0, 2, 0, 2>(first, second)), U32(Pick<1, 3, 1, 3>(first, second))};
}

// Writes the low kCount bytes of each lane, with nothing between them.
template <int kCount>
PIXGRAPH_INLINE void StoreLowBytes(U32 words, std::byte* to) {
  if constexpr (kCount == 4) return Store(words, to);
#if defined(__AVX2__)
  // Close the gaps within each half, then between the halves.
  constexpr auto from = [](int k) { return char(k / kCount % 4 * 4 + k % kCount); };
  const __m128i bytes = _mm_setr_epi8(from(0), from(1), from(2), from(3), from(4), from(5), from(6),
                                      from(7), from(8), from(9), from(10), from(11), 0, 0, 0, 0);
  constexpr auto word = [](int k) { return k < kCount ? k : (k - kCount + 4) % 8; };
  const __m256i packed = _mm256_permutevar8x32_epi32(
      _mm256_shuffle_epi8(__m256i(words), _mm256_broadcastsi128_si256(bytes)),
      _mm256_setr_epi32(word(0), word(1), word(2), word(3), word(4), word(5), 0, 0));
  if constexpr (kCount == 1) _mm_storeu_si64(to, _mm256_castsi256_si128(packed));
  if constexpr (kCount >= 2) Store(_mm256_castsi256_si128(packed), to);
  if constexpr (kCount == 3) _mm_storeu_si64(to + 16, _mm256_extracti128_si256(packed, 1));
#else
  for (size_t lane = 0; lane < kLanes; ++lane) {
    const uint32_t word = words[lane];
    std::memcpy(to + lane * kCount, &word, kCount);
  }
#endif
}

}  // namespace pixgraph::PIXGRAPH_TARGET::simd
