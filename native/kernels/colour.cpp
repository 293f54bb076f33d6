// Colour arithmetic, step for step as in ops/image/colour.py, which explains it. V is a vector of
// floats or one double.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::Abs, simd::AtLeast, simd::AtMost, simd::Clamp, simd::F32, simd::kLanes, simd::Splat;
using simd::Triple;

template <typename V>
struct Extremes {
  V low, high;
};

// A NaN in any channel makes both NaN.
template <typename V>
PIXGRAPH_INLINE Extremes<V> ExtremesOf(const Triple<V>& pixel) {
  const auto [r, g, b] = pixel;
  const V first = (g != g) | (b != b) ? Splat<V>(__builtin_nanf("")) : r;
  return {AtMost(AtMost(first, g), b), AtLeast(AtLeast(first, g), b)};
}

// S is the type of one lane of V.
template <typename S, typename V>
PIXGRAPH_INLINE Triple<V> RgbToHsv(const Triple<V>& pixel) {
  const auto [r, g, b] = pixel;
  const auto [low, value] = ExtremesOf(pixel);
  const V spread = value - low;
  const V sixth = 1 / spread * S(1.0 / 6);
  V hue = g == value ? sixth * (b - r) + S(2.0 / 6) : sixth * (r - g) + S(4.0 / 6);
  hue = r == value ? sixth * (g - b) : hue;
  hue = spread > 0 ? hue : V{};
  return {hue < 0 ? hue + 1 : hue, value > 0 ? spread / value : V{}, value};
}

template <typename V>
PIXGRAPH_INLINE Triple<V> HsvToRgb(const Triple<V>& pixel) {
  const V sector = pixel.a * 6, saturation = pixel.b, value = pixel.c;
  const auto channel = [&](V ramp) {
    return (1 - saturation + saturation * Clamp(ramp, V{}, Splat<V>(1))) * value;
  };
  return {channel(Abs(sector - 3) - 1), channel(2 - Abs(sector - 2)), channel(2 - Abs(sector - 4))};
}

PIXGRAPH_INLINE Triple<F32> AdjustHue(const Triple<F32>& pixel, float sixths) {
  const auto [r, g, b] = pixel;
  const Extremes<F32> range = ExtremesOf(pixel);
  const F32 spread = range.high - range.low, turn = 6 * spread;
  F32 hue = g == range.high ? b - r + 2 * spread : r - g + 4 * spread;
  hue = (r == range.high ? g - b : hue) + sixths * spread;
  hue = hue < 0 ? hue + turn : hue > turn ? hue - turn : hue;
  const auto channel = [&](F32 ramp) { return Clamp(range.low + ramp, range.low, range.high); };
  return {channel(Abs(hue - 3 * spread) - spread), channel(2 * spread - Abs(hue - 2 * spread)),
          channel(2 * spread - Abs(hue - 4 * spread))};
}

PIXGRAPH_INLINE Triple<F32> AdjustSaturation(const Triple<F32>& pixel, float scale) {
  const Extremes<F32> range = ExtremesOf(pixel);
  const F32 value = range.high, spread = value - range.low;
  const F32 target = AtLeast(AtMost(spread * scale, value), F32{});
  const F32 stretch = target / (spread > 0 ? spread : 1);
  const auto channel = [&](F32 x) {
    return AtLeast(value - (value - x) * stretch, value - target);
  };
  return {channel(pixel.a), channel(pixel.b), channel(pixel.c)};
}

template <typename Function>
void ForEachPixel(const float* in, size_t count, float* out, Function function) {
  size_t x = 0;
  for (; x + kLanes <= count; x += kLanes) {
    simd::StorePixels(function(simd::LoadPixels(in + 3 * x)), out + 3 * x);
  }
  if (const size_t bytes = 3 * (count - x) * sizeof(float)) {
    float tail[3 * kLanes] = {};
    std::memcpy(tail, in + 3 * x, bytes);
    simd::StorePixels(function(simd::LoadPixels(tail)), tail);
    std::memcpy(out + 3 * x, tail, bytes);
  }
}

void RecolourFloats(Colour colour, float amount, const float* in, size_t count, float* out) {
  using Pixels = const Triple<F32>&;
  switch (colour) {
    case Colour::kRgbToHsv:
      return ForEachPixel(in, count, out, [](Pixels p) { return RgbToHsv<float>(p); });
    case Colour::kHsvToRgb:
      return ForEachPixel(in, count, out, [](Pixels p) { return HsvToRgb(p); });
    case Colour::kAdjustHue:
      return ForEachPixel(in, count, out, [=](Pixels p) { return AdjustHue(p, amount); });
    case Colour::kAdjustSaturation:
      return ForEachPixel(in, count, out, [=](Pixels p) { return AdjustSaturation(p, amount); });
  }
}

void RecolourDoubles(Colour colour, const double* in, size_t count, double* out) {
  for (size_t at = 0; at < 3 * count; at += 3) {
    const auto pixel = simd::Load<Triple<double>>(in + at);
    simd::Store(colour == Colour::kRgbToHsv ? RgbToHsv<double>(pixel) : HsvToRgb(pixel), out + at);
  }
}

void Recolour(Colour colour, float amount, Element element, const void* in, size_t count,
              void* out) {
  if (element == Element::kFloat64) {
    RecolourDoubles(colour, static_cast<const double*>(in), count, static_cast<double*>(out));
  } else {
    RecolourFloats(colour, amount, static_cast<const float*>(in), count, static_cast<float*>(out));
  }
}

// Each element has a sum of its own, so the width of the vectors cannot change the result.
void Accumulate(const float* in, size_t count, double* sums) {
  for (size_t i = 0; i < count; ++i) sums[i] += in[i];
}

void Stretch(const float* in, const float* centres, float factor, size_t count, float* out) {
  for (size_t i = 0; i < count; ++i) out[i] = (in[i] - centres[i]) * factor + centres[i];
}

}  // namespace

constinit const ColourKernels kColour = {Recolour, Accumulate, Stretch};

}  // namespace pixgraph::PIXGRAPH_TARGET
