// The two halves of a bilinear resize: along a row, then between two such rows.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

template <typename V>
PIXGRAPH_INLINE V Lerp(V first, V second, float fraction) {
  return first + (second - first) * fraction;
}

// Takes four channels at a time. The spare ones land on the next pixel, which is written later.
template <typename T>
PIXGRAPH_INLINE void BlendQuads(const T* row, size_t channels, size_t span, const Taps* taps,
                                size_t count, float* out) {
  for (size_t x = 0; x < count; ++x, out += channels) {
    const auto [first, second, fraction] = taps[x];
    for (size_t c = 0; c < span; c += 4) {
      const simd::Quad a = simd::LoadQuad(row + first + c), b = simd::LoadQuad(row + second + c);
      simd::Store(Lerp(a, b, fraction), out + c);
    }
  }
}

template <typename T>
void BlendColumnsOf(const T* row, size_t row_size, size_t channels, const Taps* taps, size_t count,
                    float* out) {
  const size_t span = (channels + 3) / 4 * 4;
  const auto overruns = [&](size_t x) {
    return taps[x].second + span > row_size || x * channels + span > count * channels;
  };
  size_t safe = count;
  while (safe > 0 && overruns(safe - 1)) --safe;

  if (span == 4) {
    BlendQuads(row, channels, 4, taps, safe, out);
  } else {
    BlendQuads(row, channels, span, taps, safe, out);
  }
  for (size_t x = safe; x < count; ++x) {
    const auto [first, second, fraction] = taps[x];
    for (size_t c = 0; c < channels; ++c) {
      out[x * channels + c] = Lerp<float>(row[first + c], row[second + c], fraction);
    }
  }
}

void BlendColumns(Element element, const void* row, size_t row_size, size_t channels,
                  const Taps* taps, size_t count, float* out) {
  if (element == Element::kUint8) {
    BlendColumnsOf(static_cast<const uint8_t*>(row), row_size, channels, taps, count, out);
  } else {
    BlendColumnsOf(static_cast<const float*>(row), row_size, channels, taps, count, out);
  }
}

void BlendRows(const float* top, const float* bottom, float fraction, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i) out[i] = Lerp(top[i], bottom[i], fraction);
}

}  // namespace

constinit const ResizeKernels kResize = {BlendColumns, BlendRows};

}  // namespace pixgraph::PIXGRAPH_TARGET
