// The two halves of a bilinear resize: along a row, then between two such rows.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::F32, simd::kLanes, simd::Triple;

template <typename V, typename Fraction>
PIXGRAPH_INLINE V Lerp(V first, V second, Fraction fraction) {
  return first + (second - first) * fraction;
}

PIXGRAPH_INLINE Triple<F32> Lerp(const Triple<F32>& x, const Triple<F32>& y, float fraction) {
  return {Lerp(x.a, y.a, fraction), Lerp(x.b, y.b, fraction), Lerp(x.c, y.c, fraction)};
}

// What is read: one row, or the blend of two. `sample` does the work along a row.
template <typename T, bool kTwo, bool kScaled>
struct Rows {
  const T *top, *bottom;
  float fraction;
  size_t readable, ahead;
  float scale;

  template <typename V, typename Fraction>
  PIXGRAPH_INLINE V Between(V first, V second, Fraction along) const {
    if constexpr (kScaled) {
      return Lerp(first * scale, second * scale, along);
    } else {
      return Lerp(first, second, along);
    }
  }

  template <typename Sample>
  PIXGRAPH_INLINE auto Read(Sample sample) const {
    if constexpr (kTwo) {
      return Lerp(sample(top), sample(bottom), fraction);
    } else {
      return sample(top);
    }
  }

  PIXGRAPH_INLINE void Prefetch(size_t offset) const {
    simd::Prefetch(top + offset, ahead);
    if constexpr (kTwo) simd::Prefetch(bottom + offset, ahead);
  }
};

// Grey or RGB bytes. One load has both taps, and each channel of the block fills a vector.
template <int kChannels, typename Rows>
PIXGRAPH_INLINE void BlendOctets(const ColumnTaps& taps, size_t x, const Rows& rows, float* out) {
  const F32 fraction = simd::Load<F32>(taps.fraction + x);
  const auto blended = rows.Read([&](const uint8_t* row) {
    const auto pairs = simd::LoadOctets(reinterpret_cast<const std::byte*>(row), taps.first + x);
    if constexpr (kChannels == 1) {
      return rows.Between(pairs.Byte<0>(), pairs.Byte<1>(), fraction);
    } else {
      return Triple<F32>{rows.Between(pairs.Byte<0>(), pairs.Byte<3>(), fraction),
                         rows.Between(pairs.Byte<1>(), pairs.Byte<4>(), fraction),
                         rows.Between(pairs.Byte<2>(), pairs.Byte<5>(), fraction)};
    }
  });
  if constexpr (kChannels == 1) {
    simd::Store(blended, out + x);
  } else {
    simd::StorePixels(blended, out + 3 * x);
  }
}

// Four channels at a time, `span` in all. Spare ones land on later pixels, which are written later.
template <typename Rows>
PIXGRAPH_INLINE void BlendQuads(const ColumnTaps& taps, size_t x, size_t span, const Rows& rows,
                                float* out) {
  const F32 fractions = simd::Load<F32>(taps.fraction + x);
  for (size_t c = span; c > 0;) {
    c -= 4;
    const simd::Quads quads = simd::MakeQuads([&](auto member) {
      return rows.Read([&](const auto* row) {
        const auto tap = [&](const uint32_t* offsets) {
          return member.Load([&](size_t lane) { return row + offsets[x + lane] + c; });
        };
        return rows.Between(tap(taps.first), tap(taps.second), member.Spread(fractions));
      });
    });
#pragma GCC unroll 8
    for (size_t lane = 0; lane < kLanes; ++lane) {
      simd::Store(quads[lane], out + (x + lane) * taps.channels + c);
    }
  }
}

template <typename T, bool kTwo, bool kScaled>
[[gnu::flatten]] void BlendColumnsOf(const ColumnTaps taps, const Rows<T, kTwo, kScaled> rows,
                                     float* out) {
  size_t x = 0;
  // Does whole blocks, as long as their wide loads and stores stay in bounds.
  const auto for_each_block = [&](size_t read_span, size_t spare_pixels, auto blend) {
    for (; x + kLanes + spare_pixels <= taps.count &&
           simd::AtLeast(taps.second[x], taps.second[x + kLanes - 1]) + read_span <=
               rows.readable / sizeof(T);
         x += kLanes) {
      for (size_t lane = 0; lane < kLanes; lane += 2) rows.Prefetch(taps.first[x + lane]);
      blend();
    }
  };
  if constexpr (sizeof(T) == 1) {
    if (taps.channels == 1) for_each_block(8, 0, [&] { BlendOctets<1>(taps, x, rows, out); });
    if (taps.channels == 3) for_each_block(8, 0, [&] { BlendOctets<3>(taps, x, rows, out); });
  }
  if (x == taps.count) return;
  if (const size_t span = (taps.channels + 3) / 4 * 4; span == 4) {
    for_each_block(4, 3 / taps.channels, [&] { BlendQuads(taps, x, 4, rows, out); });
  } else {
    for_each_block(span, 1, [&] { BlendQuads(taps, x, span, rows, out); });
  }
  for (; x < taps.count; ++x) {
    for (size_t c = 0; c < taps.channels; ++c) {
      out[x * taps.channels + c] = rows.Read([&](const T* row) {
        return rows.Between(float(row[taps.first[x] + c]), float(row[taps.second[x] + c]),
                            taps.fraction[x]);
      });
    }
  }
}

template <typename T, bool kScaled>
void BlendOneOrTwo(const ColumnTaps& taps, const RowTaps& rows, float* out) {
  const auto [element, upper, lower, fraction, readable, ahead, scale] = rows;
  const T *top = static_cast<const T*>(upper), *bottom = static_cast<const T*>(lower);
  if (bottom) {
    BlendColumnsOf<T, true, kScaled>(taps, {top, bottom, fraction, readable, ahead, scale}, out);
  } else {
    BlendColumnsOf<T, false, kScaled>(taps, {top, bottom, 0, readable, ahead, scale}, out);
  }
}

void BlendColumns(const ColumnTaps& taps, const RowTaps& rows, float* out) {
  if (rows.element != Element::kUint8) return BlendOneOrTwo<float, false>(taps, rows, out);
  if (rows.scale == 1) return BlendOneOrTwo<uint8_t, false>(taps, rows, out);
  BlendOneOrTwo<uint8_t, true>(taps, rows, out);
}

void BlendRows(const float* top, const float* bottom, float fraction, size_t count, Writes writes,
               float* out) {
  simd::WriteRow(count, writes, out, [=]<typename V>(V, size_t i) {
    return Lerp(simd::Load<V>(top + i), simd::Load<V>(bottom + i), fraction);
  });
}

}  // namespace

constinit const ResizeKernels kResize = {BlendColumns, BlendRows};

}  // namespace pixgraph::PIXGRAPH_TARGET
