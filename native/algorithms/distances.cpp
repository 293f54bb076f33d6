// The exact distance transform in linear time, after Felzenszwalb and Huttenlocher (2012): first
// the distance within each column, then along each row the lower envelope of their parabolas.
#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "algorithms/algorithms.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

constexpr uint32_t kNoZero = 1u << 31;  // Further than any row.
constexpr size_t kPieceValues = 1 << 15;

void MeasureColumns(const uint8_t* pixels, size_t height, size_t stride, uint32_t* out) {
  for (size_t i = 0; i < stride; ++i) out[i] = pixels[i] ? kNoZero : 0;
  for (size_t at = stride; at < height * stride; at += stride) {
    for (size_t i = at; i < at + stride; ++i)
      out[i] = (out[i - stride] + 1) & -uint32_t{pixels[i] != 0};
  }
  for (size_t at = (height - 1) * stride; at > 0; at -= stride) {
    for (size_t i = at; i < at + stride; ++i)
      out[i - stride] = std::min(out[i - stride], out[i] + 1);
  }
}

// The squared distance from column x to the zero that is nearest to `column`.
struct Parabola {
  int64_t At(int64_t x) const { return (x - column) * (x - column) + height; }

  int64_t column, height;
};

bool IsHidden(const Parabola& middle, const Parabola& left, const Parabola& right) {
  return __int128{right.At(0) - middle.At(0)} * (middle.column - left.column) <=
         __int128{middle.At(0) - left.At(0)} * (right.column - middle.column);
}

template <typename T>
void MeasureRow(const uint32_t* in_column, size_t width, size_t stride, T if_none,
                Parabola* envelope, T* out) {
  size_t count = 0;
  for (size_t x = 0; x < width; ++x) {
    const int64_t rows = in_column[x * stride];
    if (rows >= kNoZero) continue;
    const Parabola next = {int64_t(x), rows * rows};
    while (count >= 2 && IsHidden(envelope[count - 1], envelope[count - 2], next)) --count;
    envelope[count++] = next;
  }
  for (size_t x = 0, k = 0; x < width; ++x) {
    while (k + 1 < count && envelope[k + 1].At(x) <= envelope[k].At(x)) ++k;
    out[x * stride] = count ? T(std::sqrt(double(envelope[k].At(x)))) : if_none;
  }
}

}  // namespace

Buffer DistancesToZero(StagePtr images, Element element, double if_none) {
  const Layout layout = images->layout;
  if (layout.element != Element::kUint8 ||
      (element != Element::kFloat32 && element != Element::kFloat64)) {
    throw std::invalid_argument("distances are from uint8 images, in float32 or float64.");
  }
  Buffer result(layout.With(element).bytes());
  if (result.size() == 0) return result;
  images = InMemory(std::move(images));
  const Buffer in_column(layout.With(Element::kInt32).bytes());
  const size_t stride = layout.row_bytes();

  ForEachPiece(layout.batch, 1, [&](size_t image, size_t) {
    const size_t start = image * layout.image_bytes();
    MeasureColumns(reinterpret_cast<const uint8_t*>(images->pixels()) + start, layout.height,
                   stride, in_column.data<uint32_t>() + start);
  });
  ForEachPiece(
      layout.batch * layout.height, kPieceValues / stride + 1, [&](size_t first, size_t last) {
        std::vector<Parabola> envelope(layout.width);
        const auto measure = [&]<typename T>(T none, size_t at) {
          MeasureRow(in_column.data<uint32_t>() + at, layout.width, layout.channels, none,
                     envelope.data(), result.data<T>() + at);
        };
        for (size_t row = first; row < last; ++row) {
          for (size_t at = row * stride; at < row * stride + layout.channels; ++at) {
            element == Element::kFloat32 ? measure(float(if_none), at) : measure(if_none, at);
          }
        }
      });
  return result;
}

}  // namespace pixgraph
