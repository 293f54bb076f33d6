// Colour arithmetic, step for step as in ops/image/colour.py, which explains it. V is a vector of
// floats or one double.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::Abs, simd::AtLeast, simd::AtMost, simd::Clamp, simd::F32, simd::kLanes, simd::Splat;
using simd::I32, simd::Triple;

template <typename V>
struct Extremes {
  V low, high;
};

// A NaN in any channel makes both NaN.
template <typename V>
PIXGRAPH_INLINE Extremes<V> ExtremesOf(const Triple<V>& pixel) {
  const auto [r, g, b] = pixel;
  const V first = simd::UnlessNan(r, g, b);
  return {AtMost(AtMost(first, g), b), AtLeast(AtLeast(first, g), b)};
}

// S is the type of one lane of V.
template <typename S, typename V>
PIXGRAPH_INLINE Triple<V> RgbToHsv(const Triple<V>& pixel) {
  const auto [r, g, b] = pixel;
  const auto [low, value] = ExtremesOf(pixel);
  const V spread = value - low;
  const V sixth = 1 / spread * S(1.0 / 6);
  const V lean = r == value ? g - b : g == value ? b - r : r - g;
  const V centre = r == value ? V{} : g == value ? S(2.0 / 6) - V{} : S(4.0 / 6) - V{};
  const V hue = spread > 0 ? sixth * lean + centre : V{};
  return {hue + (hue < 0 ? Splat<V>(1) : V{}), value > 0 ? spread / value : V{}, value};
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
  const F32 spread = range.high - range.low;
  const I32 red = r == range.high, green = g == range.high;
  const F32 lean = red ? g - b : green ? b - r : r - g;
  const auto channel = [&](float turned) {
    const F32 distance = Abs(lean + (turned > 3 ? turned - 6 : turned) * spread);
    return Clamp(range.high + spread - distance, range.low, range.high);
  };
  const F32 own = channel(sixths), previous = channel(sixths + 2), next = channel(sixths + 4);
  return {red     ? own
          : green ? previous
                  : next,
          red     ? next
          : green ? own
                  : previous,
          red     ? previous
          : green ? next
                  : own};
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

// For the few pixels at either end of a row.
template <typename Function>
void ForPartOfVector(const float* in, size_t count, float* out, Function function) {
  if (count == 0) return;
  float pixels[3 * kLanes] = {};
  std::memcpy(pixels, in, 3 * count * sizeof(float));
  simd::StorePixels(function(simd::LoadPixels(pixels)), pixels);
  std::memcpy(out, pixels, 3 * count * sizeof(float));
}

template <Writes kWrites, typename Function>
[[gnu::flatten]] void ForEachPixel(const float* in, size_t count, float* out, Function function) {
  size_t x = 0;
  while (kWrites == Writes::kStreaming && x < count && !simd::IsAligned(out + 3 * x)) ++x;
  ForPartOfVector(in, x, out, function);
  for (; x + kLanes <= count; x += kLanes) {
    simd::PrefetchAhead(in + 3 * x, 3 * kLanes);
    simd::StorePixels<kWrites>(function(simd::LoadPixels(in + 3 * x)), out + 3 * x);
  }
  ForPartOfVector(in + 3 * x, count - x, out + 3 * x, function);
}

template <Writes kWrites>
void RecolourFloats(Colour colour, float amount, const float* in, size_t count, float* out) {
  using Pixels = const Triple<F32>&;
  const auto each = [=](auto function) { ForEachPixel<kWrites>(in, count, out, function); };
  switch (colour) {
    case Colour::kRgbToHsv: return each([](Pixels p) { return RgbToHsv<float>(p); });
    case Colour::kHsvToRgb: return each([](Pixels p) { return HsvToRgb(p); });
    case Colour::kAdjustHue: return each([=](Pixels p) { return AdjustHue(p, amount); });
    case Colour::kAdjustSaturation:
      return each([=](Pixels p) { return AdjustSaturation(p, amount); });
  }
}

void RecolourDoubles(Colour colour, const double* in, size_t count, double* out) {
  for (size_t at = 0; at < 3 * count; at += 3) {
    const auto pixel = simd::Load<Triple<double>>(in + at);
    simd::Store(colour == Colour::kRgbToHsv ? RgbToHsv<double>(pixel) : HsvToRgb(pixel), out + at);
  }
}

void Recolour(Colour colour, float amount, Element element, const void* in, size_t count,
              Writes writes, void* out) {
  if (element == Element::kFloat64) {
    return RecolourDoubles(colour, static_cast<const double*>(in), count,
                           static_cast<double*>(out));
  }
  const auto recolour = writes == Writes::kStreaming ? RecolourFloats<Writes::kStreaming>
                                                     : RecolourFloats<Writes::kCached>;
  recolour(colour, amount, static_cast<const float*>(in), count, static_cast<float*>(out));
}

void Mix(const float* matrix, const float* in, size_t count, Writes writes, float* out) {
  const auto rows = simd::Load<Triple<Triple<float>>>(matrix);
  const auto mix = [rows](const Triple<F32>& pixel) -> Triple<F32> {
    const auto dot = [&](Triple<float> row) {
      return pixel.a * row.a + pixel.b * row.b + pixel.c * row.c;
    };
    return {dot(rows.a), dot(rows.b), dot(rows.c)};
  };
  if (writes == Writes::kStreaming) return ForEachPixel<Writes::kStreaming>(in, count, out, mix);
  ForEachPixel<Writes::kCached>(in, count, out, mix);
}

void Multiply(const float* matrix, size_t columns, const float* in, size_t count, float* out) {
  if (columns == 3) {
    const auto rows = simd::Load<Triple<Triple<float>>>(matrix);
    return ForEachPixel<Writes::kCached>(in, count, out, [rows](const Triple<F32>& pixel) {
      const auto dot = [&](float a, float b, float c) {
        return simd::MultiplyAdd(pixel.c, c, simd::MultiplyAdd(pixel.b, b, pixel.a * a));
      };
      return Triple<F32>{dot(rows.a.a, rows.b.a, rows.c.a), dot(rows.a.b, rows.b.b, rows.c.b),
                         dot(rows.a.c, rows.b.c, rows.c.c)};
    });
  }
  const auto dot = [column = simd::Load<Triple<float>>(matrix)](auto pixel) {
    return pixel.a * column.a + pixel.b * column.b + pixel.c * column.c;
  };
  size_t x = 0;
  for (; x + kLanes <= count; x += kLanes) simd::Store(dot(simd::LoadPixels(in + 3 * x)), out + x);
  for (; x < count; ++x) out[x] = dot(simd::Load<Triple<float>>(in + 3 * x));
}

// Each element of a period has a sum of its own, so the width of the vectors changes nothing.
void Accumulate(const float* in, size_t count, size_t period, double* sums) {
  // Four streams far apart keep more reads from memory in flight than one does.
  const size_t quarter = count / (4 * period) * period;
  for (const float* a = in; a < in + quarter; a += period) {
    const float *b = a + quarter, *c = b + quarter, *d = c + quarter;
    for (size_t i = 0; i < period; ++i) sums[i] += (double{a[i]} + b[i]) + (double{c[i]} + d[i]);
  }
  for (size_t start = 4 * quarter; start < count; start += period) {
    for (size_t i = 0; i < AtMost(period, count - start); ++i) sums[i] += in[start + i];
  }
}

}  // namespace

constinit const ColourKernels kColour = {Recolour, Mix, Multiply, Accumulate};

}  // namespace pixgraph::PIXGRAPH_TARGET
