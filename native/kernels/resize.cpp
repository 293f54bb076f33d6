// The two halves of a bilinear resize: along a row, then between two such rows.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::F32, simd::kLanes;

template <typename V, typename Fraction>
PIXGRAPH_INLINE V Lerp(V first, V second, Fraction fraction) {
  return first + (second - first) * fraction;
}

// Each of these starts at pixel x, and does what it can without reading or writing past the end
// of a row. The first two return where they stopped.

// Grey or RGB bytes. One load has both taps, and each channel of kLanes pixels fills a vector.
template <int kChannels>
size_t BlendOctets(const ColumnTaps taps, size_t x, const uint8_t* row, size_t ahead, float* out) {
  for (; x + kLanes <= taps.count && taps.first[x + kLanes - 1] + 8 <= taps.row_size; x += kLanes) {
    for (size_t lane = 0; lane < kLanes; lane += 2)
      simd::Prefetch(row + taps.first[x + lane], ahead);
    const auto pairs = simd::LoadOctets(reinterpret_cast<const std::byte*>(row), taps.first + x);
    const F32 fraction = simd::Load<F32>(taps.fraction + x);
    if constexpr (kChannels == 1) {
      simd::Store(Lerp(pairs.Byte<0>(), pairs.Byte<1>(), fraction), out + x);
    } else {
      simd::StorePixels({Lerp(pairs.Byte<0>(), pairs.Byte<3>(), fraction),
                         Lerp(pairs.Byte<1>(), pairs.Byte<4>(), fraction),
                         Lerp(pairs.Byte<2>(), pairs.Byte<5>(), fraction)},
                        out + 3 * x);
    }
  }
  return x;
}

// Four channels at a time, `span` in all. Spare ones land on the next pixel, which comes later.
template <typename T>
PIXGRAPH_INLINE size_t BlendQuads(const ColumnTaps taps, size_t x, size_t span, const T* row,
                                  size_t ahead, float* out) {
  size_t end = taps.count;
  while (end > x && (taps.second[end - 1] + span > taps.row_size ||
                     (taps.count - end + 1) * taps.channels < span)) {
    --end;
  }
  for (; x < end; ++x) {
    const T *first = row + taps.first[x], *second = row + taps.second[x];
    const float fraction = taps.fraction[x];
    simd::Prefetch(first, ahead);
    for (size_t c = 0; c < span; c += 4) {
      simd::Store(Lerp(simd::LoadQuad(first + c), simd::LoadQuad(second + c), fraction),
                  out + x * taps.channels + c);
    }
  }
  return x;
}

template <typename T>
void BlendRest(const ColumnTaps taps, size_t x, const T* row, size_t ahead, float* out) {
  const size_t span = (taps.channels + 3) / 4 * 4;
  x = span == 4 ? BlendQuads(taps, x, 4, row, ahead, out)
                : BlendQuads(taps, x, span, row, ahead, out);
  for (; x < taps.count; ++x) {
    for (size_t c = 0; c < taps.channels; ++c) {
      out[x * taps.channels + c] =
          Lerp<float>(row[taps.first[x] + c], row[taps.second[x] + c], taps.fraction[x]);
    }
  }
}

void BlendColumns(const ColumnTaps& taps, Element element, const void* row, size_t ahead,
                  float* out) {
  if (element == Element::kFloat32)
    return BlendRest(taps, 0, static_cast<const float*>(row), ahead, out);
  const auto* bytes = static_cast<const uint8_t*>(row);
  size_t x = 0;
  if (taps.channels == 1) x = BlendOctets<1>(taps, x, bytes, ahead, out);
  if (taps.channels == 3) x = BlendOctets<3>(taps, x, bytes, ahead, out);
  BlendRest(taps, x, bytes, ahead, out);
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
