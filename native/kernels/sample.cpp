// Pixels are sampled a block, one vector of them, at a time. A block whose taps all lie inside the
// image takes a path with wide loads and no checks, and one outside it reads nothing. Only the
// mixed blocks, along the edges, check each tap.
#include "kernels/sample.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::F32, simd::I32, simd::kLanes, simd::Load, simd::Quad, simd::Splat, simd::U32;

enum class Block : uint8_t { kInside, kOutside, kMixed };

struct Survey {
  alignas(U32) uint32_t offsets[kChunk];  // In bytes, of the first tap of each inside pixel.
  Block blocks[kChunk / kLanes];
};

// A sample reads kTaps pixels along each axis, by loads of `load_bytes` from each of its rows.
template <int kTaps>
PIXGRAPH_INLINE void SurveyBlocks(const Warp& warp, const Positions& positions, size_t load_bytes,
                                  Survey& survey) {
  const size_t row_bytes = warp.width * warp.pixel_bytes, bytes = warp.height * row_bytes;
  // The unchecked path needs offsets that fit 32 bits, and sizes that floats hold exactly.
  const bool small = bytes <= INT32_MAX && warp.width < 1 << 24 && warp.height < 1 << 24;
  const int64_t room = int64_t(bytes) - int64_t((kTaps - 1) * row_bytes + load_bytes);
  const int32_t last_offset = small && room >= 0 ? int32_t(room) : -1;
  constexpr float kSpan = kTaps;
  const float width = float(warp.width), height = float(warp.height);
  const uint32_t x_stride = uint32_t(warp.pixel_bytes), y_stride = uint32_t(row_bytes);

  const size_t count = positions.count;
  for (size_t i = 0; i < count; i += kLanes) {
    const auto first_tap = [&](const float* from) {
      return kTaps == 1 ? simd::Round(Load<F32>(from + i)) : simd::Floor(Load<F32>(from + i));
    };
    const F32 x = first_tap(positions.x) - warp.left, y = first_tap(positions.y) - warp.top;
    Block block = Block::kMixed;
    if (simd::All((x >= 0) & (x <= width - kSpan) & (y >= 0) & (y <= height - kSpan))) {
      const U32 offsets = U32(simd::ToInt(y)) * y_stride + U32(simd::ToInt(x)) * x_stride;
      simd::Store(offsets, survey.offsets + i);
      if (small && !simd::Any(I32(offsets) > last_offset)) block = Block::kInside;
    } else if (small && !simd::Any((x > -kSpan) & (x < width) & (y > -kSpan) & (y < height))) {
      block = Block::kOutside;
    }
    survey.blocks[i / kLanes] = block;
  }
  if (count % kLanes) survey.blocks[count / kLanes] = Block::kMixed;
}

// A slanted path through the image defeats the processor's prefetcher, so we ask for the pixels
// that the same columns will read a few output rows from now. Returns roughly how far off those
// are.
ptrdiff_t StepAhead(const Warp& warp) {
  const auto step = [](float slope) {
    return slope > -1024 && slope < 1024 ? ptrdiff_t(4 * slope) : 0;
  };
  return (step(warp.transform[4]) * warp.width + step(warp.transform[1])) * warp.pixel_bytes;
}

PIXGRAPH_INLINE void Prefetch(const std::byte* pixels, ptrdiff_t ahead, const uint32_t* offsets,
                              size_t pixel_bytes) {
  simd::Prefetch(pixels, ahead + offsets[0]);
  if (pixel_bytes > 4) simd::Prefetch(pixels, ahead + offsets[kLanes / 2]);
}

// A whole-numbered position along an axis. The index is 0 where it is outside.
struct Tap {
  I32 index, inside;

  PIXGRAPH_INLINE Tap(F32 position, int32_t size) {
    const I32 fits = (position >= 0) & (position < 0x1p31f);
    index = simd::ToInt(fits ? position : 0);
    inside = fits & (index < size);
    index &= inside;
  }
};

PIXGRAPH_INLINE const std::byte* PixelAt(const Warp& warp, const Tap& row, const Tap& column,
                                         size_t lane) {
  const size_t pixel = size_t(row.index[lane]) * warp.width + column.index[lane];
  return (row.inside[lane] & column.inside[lane]) ? warp.pixels + pixel * warp.pixel_bytes
                                                  : warp.fill_pixel;
}

// Nearest neighbour. kBytes is the size of a pixel, or 0 for any size.

template <size_t kBytes>
void CopyPixels(const Warp& warp, const Positions& positions, std::byte* out) {
  const size_t bytes = kBytes ? kBytes : warp.pixel_bytes;
  // An RGB pixel moves in one piece with a spare channel, which the next pixel overwrites.
  const size_t padded = kBytes == 3 || kBytes == 6 || kBytes == 12 ? kBytes / 3 * 4 : bytes;
  Survey survey;
  SurveyBlocks<1>(warp, positions, padded, survey);
  const std::byte *pixels = warp.pixels, *fill = warp.fill_pixel;
  const ptrdiff_t ahead = StepAhead(warp);

  for (size_t i = 0, count = positions.count; i < count; i += kLanes, out += kLanes * bytes) {
    if (survey.blocks[i / kLanes] == Block::kInside) {
      Prefetch(pixels, ahead, survey.offsets + i, bytes);
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const std::byte* from = pixels + survey.offsets[i + lane];
        std::memcpy(out + lane * bytes, from, lane + 1 < kLanes ? padded : bytes);
      }
    } else if (survey.blocks[i / kLanes] == Block::kOutside) {
      for (size_t lane = 0; lane < kLanes; ++lane) std::memcpy(out + lane * bytes, fill, bytes);
    } else {
      const Tap row(simd::Round(Load<F32>(positions.y + i)) - warp.top, warp.height);
      const Tap column(simd::Round(Load<F32>(positions.x + i)) - warp.left, warp.width);
      for (size_t lane = 0; lane < simd::AtMost(count - i, kLanes); ++lane) {
        std::memcpy(out + lane * bytes, PixelAt(warp, row, column, lane), bytes);
      }
    }
  }
}

// Bilinear interpolation, in TensorFlow's order of operations.

struct Weights {
  F32 left, right, top, bottom;

  PIXGRAPH_INLINE F32 Blend(F32 top_left, F32 top_right, F32 bottom_left, F32 bottom_right) const {
    return top * (left * top_left + right * top_right) +
           bottom * (left * bottom_left + right * bottom_right);
  }
};

PIXGRAPH_INLINE Weights WeightsAt(F32 x, F32 y) {
  const F32 x0 = simd::Floor(x), y0 = simd::Floor(y);
  return {x0 + 1 - x, x - x0, y0 + 1 - y, y - y0};
}

// Far from the image the weights need not add up to 1, and may be NaN.
PIXGRAPH_INLINE U32 Saturate(F32 values) {
  return U32(simd::ToInt(simd::AtMost(values > 0 ? values : 0, Splat<F32>(255))));
}

template <typename T>
PIXGRAPH_INLINE void StoreChannel(F32 values, size_t lanes, size_t channels, T* out) {
  if constexpr (sizeof(T) == 1) {
    const U32 bytes = Saturate(values);
    for (size_t lane = 0; lane < lanes; ++lane) out[lane * channels] = T(bytes[lane]);
  } else {
    for (size_t lane = 0; lane < lanes; ++lane) out[lane * channels] = values[lane];
  }
}

template <typename T, typename Result>
[[gnu::noinline]] void BlendMixed(const Warp& warp, F32 x, F32 y, size_t lanes, Result* out) {
  const F32 x0 = simd::Floor(x) - warp.left, y0 = simd::Floor(y) - warp.top;
  const Tap rows[] = {{y0, warp.height}, {y0 + 1, warp.height}};
  const Tap columns[] = {{x0, warp.width}, {x0 + 1, warp.width}};
  const T* taps[4][kLanes];
  for (size_t corner = 0; corner < 4; ++corner) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      const std::byte* pixel = PixelAt(warp, rows[corner / 2], columns[corner % 2], lane);
      taps[corner][lane] = reinterpret_cast<const T*>(pixel);
    }
  }
  const Weights weights = WeightsAt(x, y);
  for (int32_t c = 0; c < warp.channels; ++c) {
    const auto read = [&](size_t corner) {
      float values[kLanes];
      for (size_t lane = 0; lane < kLanes; ++lane) values[lane] = taps[corner][lane][c];
      return __is_same(T, Result) ? Load<F32>(values) : Load<F32>(values) * warp.scale;
    };
    StoreChannel(weights.Blend(read(0), read(1), read(2), read(3)), lanes, warp.channels, out + c);
  }
}

struct Format {
  size_t channels;
  float scale;
};

// Each layout blends an inside block, whose rows start at `top` and `bottom`, and stores an
// outside block, all of whose channels are equal.

// One load has both taps of a row, and each channel of the block fills a vector.
template <int kChannels>
struct PackedBytes {
  using Element = uint8_t;
  using Result = uint8_t;
  static size_t LoadBytes(size_t) { return 8; }

  PIXGRAPH_INLINE static void Blend(const std::byte* top, const std::byte* bottom,
                                    const uint32_t* offsets, const Weights& weights, Format,
                                    std::byte* out) {
    const simd::Octets above = simd::LoadOctets(top, offsets);
    const simd::Octets below = simd::LoadOctets(bottom, offsets);
    simd::StoreLowBytes<kChannels>(ChannelsFrom<0>(above, below, weights), out);
  }

  template <int kFirst>
  PIXGRAPH_INLINE static U32 ChannelsFrom(const simd::Octets& above, const simd::Octets& below,
                                          const Weights& weights) {
    constexpr int kNext = kFirst + kChannels;
    const F32 value = weights.Blend(above.Byte<kFirst>(), above.Byte<kNext>(), below.Byte<kFirst>(),
                                    below.Byte<kNext>());
    U32 packed = U32(simd::ToInt(value)) << 8 * kFirst;
    if constexpr (kFirst + 1 < kChannels) packed |= ChannelsFrom<kFirst + 1>(above, below, weights);
    return packed;
  }

  PIXGRAPH_INLINE static void Fill(F32 values, size_t, std::byte* out) {
    simd::StoreLowBytes<kChannels>(Saturate(values) * 0x01010101, out);
  }
};

// As PackedBytes, for grey or RGB bytes that stand for floats. A warp after a conversion to floats
// so converts just its taps, and reads a quarter of the memory.
template <int kChannels>
struct ScaledBytes {
  using Element = uint8_t;
  using Result = float;
  static size_t LoadBytes(size_t) { return 8; }

  PIXGRAPH_INLINE static void Blend(const std::byte* top, const std::byte* bottom,
                                    const uint32_t* offsets, const Weights& weights, Format format,
                                    std::byte* out) {
    const simd::Octets above = simd::LoadOctets(top, offsets);
    const simd::Octets below = simd::LoadOctets(bottom, offsets);
    const auto channel = [&]<int kFirst, int kNext = kFirst + kChannels>() {
      return weights.Blend(above.Byte<kFirst>() * format.scale, above.Byte<kNext>() * format.scale,
                           below.Byte<kFirst>() * format.scale, below.Byte<kNext>() * format.scale);
    };
    if constexpr (kChannels == 1) return simd::Store(channel.template operator()<0>(), out);
    simd::StorePixels({channel.template operator()<0>(), channel.template operator()<1>(),
                       channel.template operator()<2>()},
                      reinterpret_cast<float*>(out));
  }

  PIXGRAPH_INLINE static void Fill(F32 values, size_t, std::byte* out) {
    if constexpr (kChannels == 1) return simd::Store(values, out);
    simd::StorePixels({values, values, values}, reinterpret_cast<float*>(out));
  }
};

struct GreyFloats {
  using Element = float;
  using Result = float;
  static size_t LoadBytes(size_t) { return 8; }

  PIXGRAPH_INLINE static void Blend(const std::byte* top, const std::byte* bottom,
                                    const uint32_t* offsets, const Weights& weights, Format,
                                    std::byte* out) {
    const simd::Octets above = simd::LoadOctets(top, offsets);
    const simd::Octets below = simd::LoadOctets(bottom, offsets);
    simd::Store(weights.Blend(F32(above.low), F32(above.high), F32(below.low), F32(below.high)),
                out);
  }

  PIXGRAPH_INLINE static void Fill(F32 values, size_t, std::byte* out) { simd::Store(values, out); }
};

// Each vector holds four channels of a few pixels. kChannels is 0 for any number.
template <typename T, size_t kChannels>
struct ByQuads {
  using Element = T;
  using Result = T;
  static size_t LoadBytes(size_t channels) {
    return (channels + (channels + 3) / 4 * 4) * sizeof(T);
  }

  PIXGRAPH_INLINE static void Blend(const std::byte* top, const std::byte* bottom,
                                    const uint32_t* offsets, const Weights& weights, Format format,
                                    std::byte* out) {
    const size_t channels = kChannels ? kChannels : format.channels;
    // A quad's spare channels land on the start of the next pixel, so that is written later.
    for (size_t c = (channels + 3) / 4 * 4; c > 0;) {
      c -= 4;
      const simd::Quads quads = simd::MakeQuads([&](auto member) {
        const auto tap = [&](const std::byte* row, size_t column) {
          return member.Load([&](size_t lane) {
            return reinterpret_cast<const T*>(row + offsets[lane]) + column * channels + c;
          });
        };
        const Weights own = {member.Spread(weights.left), member.Spread(weights.right),
                             member.Spread(weights.top), member.Spread(weights.bottom)};
        return own.Blend(tap(top, 0), tap(top, 1), tap(bottom, 0), tap(bottom, 1));
      });
#pragma GCC unroll 8
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const Quad value = quads[lane];
        const size_t count = lane + 1 < kLanes ? 4 : simd::AtMost<size_t>(channels - c, 4);
        T* to = reinterpret_cast<T*>(out) + lane * channels + c;
        if constexpr (sizeof(T) == 1) {
          for (size_t k = 0; k < count; ++k) to[k] = T(value[k]);
        } else {
          std::memcpy(to, &value, count * sizeof(T));
        }
      }
    }
  }

  PIXGRAPH_INLINE static void Fill(F32 values, size_t channels, std::byte* out) {
    if constexpr (kChannels == 3) {
      simd::StorePixels({values, values, values}, reinterpret_cast<float*>(out));
    } else {
      for (size_t c = 0; c < channels; ++c) {
        StoreChannel(values, kLanes, channels, reinterpret_cast<T*>(out) + c);
      }
    }
  }
};

template <typename Layout>
[[gnu::flatten]] void BlendPixels(const Warp& warp, const Positions& positions, std::byte* out) {
  using T = typename Layout::Element;
  const size_t channels = warp.channels, block_bytes = kLanes * warp.result_bytes;
  const Format format = {channels, warp.scale};
  Survey survey;
  SurveyBlocks<2>(warp, positions, Layout::LoadBytes(channels), survey);
  const std::byte* pixels = warp.pixels;
  const size_t row_bytes = warp.width * warp.pixel_bytes;
  const ptrdiff_t ahead = StepAhead(warp);
  const F32 fill = Splat<F32>(Load<T>(warp.fill_pixel));

  for (size_t i = 0, count = positions.count; i < count; i += kLanes, out += block_bytes) {
    const F32 x = Load<F32>(positions.x + i), y = Load<F32>(positions.y + i);
    if (survey.blocks[i / kLanes] == Block::kInside) {
      Prefetch(pixels, ahead, survey.offsets + i, warp.pixel_bytes);
      Layout::Blend(pixels, pixels + row_bytes, survey.offsets + i, WeightsAt(x, y), format, out);
    } else if (survey.blocks[i / kLanes] == Block::kOutside) {
      // Blended like any other pixel: rounding can turn a fill value of 7 into 6.
      Layout::Fill(WeightsAt(x, y).Blend(fill, fill, fill, fill), channels, out);
    } else {
      BlendMixed<T>(warp, x, y, simd::AtMost(count - i, kLanes),
                    reinterpret_cast<typename Layout::Result*>(out));
    }
  }
}

}  // namespace

Sampler ChooseSampler(const Warp& warp) {
  if (warp.interpolation == Interpolation::kNearest) {
    switch (warp.pixel_bytes) {
      case 1: return CopyPixels<1>;
      case 2: return CopyPixels<2>;
      case 3: return CopyPixels<3>;
      case 4: return CopyPixels<4>;
      case 6: return CopyPixels<6>;
      case 8: return CopyPixels<8>;
      case 12: return CopyPixels<12>;
      case 16: return CopyPixels<16>;
      default: return CopyPixels<0>;
    }
  }
  if (warp.scale != 0) {
    return warp.channels == 1 ? BlendPixels<ScaledBytes<1>> : BlendPixels<ScaledBytes<3>>;
  }
  const bool bytes = warp.element == Element::kUint8;
  switch (warp.channels) {
    case 1: return bytes ? BlendPixels<PackedBytes<1>> : BlendPixels<GreyFloats>;
    case 2: return bytes ? BlendPixels<PackedBytes<2>> : BlendPixels<ByQuads<float, 2>>;
    case 3: return bytes ? BlendPixels<PackedBytes<3>> : BlendPixels<ByQuads<float, 3>>;
    case 4: return bytes ? BlendPixels<PackedBytes<4>> : BlendPixels<ByQuads<float, 4>>;
    default: return bytes ? BlendPixels<ByQuads<uint8_t, 0>> : BlendPixels<ByQuads<float, 0>>;
  }
}

}  // namespace pixgraph::PIXGRAPH_TARGET
