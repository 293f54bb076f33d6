// NumPy copies a flipped or transposed image a few bytes at a time, with a call for each pixel.
#include <algorithm>
#include <cstring>

#include "algorithms/algorithms.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

// kBytes is the size of a pixel, or 0 for any size.
template <size_t kBytes>
void PackRows(const PixelView& view, size_t first, size_t last, std::byte* result) {
  const auto [batch, height, width] = view.sizes;
  const auto [image_stride, row_stride, column_stride] = view.strides;
  const size_t bytes = kBytes ? kBytes : view.pixel_bytes;
  // Where a row runs down a column of the input, a few rows share each cache line that is read.
  const size_t tile = std::abs(column_stride) > std::abs(row_stride) ? 64 : width;
  for (size_t left = 0; left < width; left += tile) {
    for (size_t row = first; row < last; ++row) {
      const std::byte* from = view.first + ptrdiff_t(row / height) * image_stride +
                              ptrdiff_t(row % height) * row_stride;
      std::byte* to = result + row * width * bytes;
      for (size_t x = left, end = std::min(left + tile, width); x < end; ++x) {
        std::memcpy(to + x * bytes, from + ptrdiff_t(x) * column_stride, bytes);
      }
    }
  }
}

}  // namespace

Buffer PackPixels(const PixelView& view) {
  constexpr size_t kPieceRows = 64;
  const auto [batch, height, width] = view.sizes;
  Buffer result(CheckedProduct({batch, height, width, view.pixel_bytes}));
  const auto pack = [&] {
    switch (view.pixel_bytes) {
      case 1: return PackRows<1>;
      case 3: return PackRows<3>;
      case 4: return PackRows<4>;
      case 12: return PackRows<12>;
      case 16: return PackRows<16>;
      default: return PackRows<0>;
    }
  }();
  ForEachPiece(result.size() ? batch * height : 0, kPieceRows,
               [&](size_t first, size_t last) { pack(view, first, last, result.data()); });
  return result;
}

}  // namespace pixgraph
