// Weighted sums of rows and of columns. Each sum starts at 0 and takes its terms in order.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::F32, simd::kLanes;

// `weight(V{}, k, at)` is term k's, where `at` is the phase within the period, or a little past it.
template <typename T, Writes kWrites, typename Weight>
PIXGRAPH_INLINE void SumRowsOf(const RowSum sum, size_t count, float* out, Weight weight) {
  size_t i = 0;
  const auto step = [&]<size_t kCount, typename V>(V) {
    constexpr size_t kWidth = sizeof(V) / sizeof(float);
    const size_t phase = sum.period ? uint32_t(i) % uint32_t(sum.period) : 0;
    V totals[kCount] = {};
    for (size_t k = 0; k < sum.terms; ++k) {
      const T* row = static_cast<const T*>(sum.rows[k]) + i;
      for (size_t n = 0; n < kCount; ++n) {
        totals[n] += simd::LoadAsFloats<V>(row + n * kWidth) * weight(V{}, k, phase + n * kWidth);
      }
    }
    for (size_t n = 0; n < kCount; ++n, i += kWidth) {
      if constexpr (kWidth == 1) {
        out[i] = totals[n] * sum.gain;
      } else {
        simd::Write<kWrites>(totals[n] * sum.gain, out + i);
      }
    }
  };
  while (kWrites == Writes::kStreaming && i < count && !simd::IsAligned(out + i)) {
    step.template operator()<1>(float{});
  }
  // Several sums at once hide the time that each addition waits for the one before it.
  while (i + kSumVectors * kLanes <= count) step.template operator()<kSumVectors>(F32{});
  while (i + kLanes <= count) step.template operator()<1>(F32{});
  while (i < count) step.template operator()<1>(float{});
}

template <typename T, Writes kWrites>
[[gnu::flatten]] void SumRowsWith(const RowSum& sum, size_t count, float* out) {
  const float* weights = sum.weights;
  if (sum.period == 0) {
    return SumRowsOf<T, kWrites>(sum, count, out,
                                 [=](auto, size_t k, size_t) { return weights[k]; });
  }
  const size_t stride = sum.period + kSumVectors * kMaxLanes;
  SumRowsOf<T, kWrites>(sum, count, out, [=]<typename V>(V, size_t k, size_t at) {
    return simd::Load<V>(weights + k * stride + at);
  });
}

void SumRows(const RowSum& sum, size_t count, Writes writes, float* out) {
  const auto of = [&]<typename T>(T) {
    if (writes == Writes::kStreaming) return SumRowsWith<T, Writes::kStreaming>(sum, count, out);
    SumRowsWith<T, Writes::kCached>(sum, count, out);
  };
  sum.element == Element::kUint8 ? of(uint8_t{}) : of(float{});
}

[[gnu::flatten]] void SumColumns(const ColumnSum& given, const float* row, float* out) {
  const uint32_t* offsets = given.offsets;
  const float* weights = given.weights;
  const size_t terms = given.terms, count = given.count, channels = given.channels;
  size_t x = 0;
  // Four channels at a time. Spare ones land on later pixels, which are written later.
  for (const size_t spare_pixels = (channels + 2) / channels; x + kLanes + spare_pixels <= count;
       x += kLanes) {
    for (size_t c = (channels + 3) / 4 * 4; c > 0;) {
      c -= 4;
      simd::Quads totals = {};
      for (size_t at = x; at < terms * count; at += count) {
        const F32 weight = simd::Load<F32>(weights + at);
        const simd::Quads products = simd::MakeQuads([&](auto member) {
          const auto address = [&](size_t lane) { return row + offsets[at + lane] + c; };
          return member.Load(address) * member.Spread(weight);
        });
        for (size_t k = 0; k < 4; ++k) totals.vectors[k] += products.vectors[k];
      }
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        simd::Store(totals[lane], out + (x + lane) * channels + c);
      }
    }
  }
  for (; x < count; ++x) {
    for (size_t c = 0; c < channels; ++c) {
      float total = 0;
      for (size_t at = x; at < terms * count; at += count)
        total += row[offsets[at] + c] * weights[at];
      out[x * channels + c] = total;
    }
  }
}

}  // namespace

constinit const FilterKernels kFilter = {SumRows, SumColumns};

}  // namespace pixgraph::PIXGRAPH_TARGET
