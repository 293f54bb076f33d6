// The four pixels around a position, for the code that handles one position at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

#include "stage.h"

namespace pixgraph {

// Calls `visit` with the number of channels, as a constant if it is a usual one.
template <typename Visit>
void WithChannels(size_t channels, Visit visit) {
  if (channels == 1) return visit(std::integral_constant<size_t, 1>());
  if (channels == 3) return visit(std::integral_constant<size_t, 3>());
  visit(channels);
}

// Pixels in memory, of a known type.
template <typename T>
class Images {
 public:
  explicit Images(const StagePtr& stage) : layout(stage->layout), stage_(InMemory(stage)) {
    if (layout.element != (sizeof(T) == 4 ? Element::kFloat32 : Element::kFloat64)) {
      throw std::invalid_argument("the images have the wrong element type.");
    }
  }

  const T* Row(size_t image, size_t y = 0) const {
    return reinterpret_cast<const T*>(stage_->pixels() + image * layout.image_bytes() +
                                      y * layout.row_bytes());
  }

  const Layout layout;

 private:
  const StagePtr stage_;
};

template <typename T>
struct Cell {
  static constexpr size_t kOutside = SIZE_MAX;

  // The position must be in [-1, size) along both axes.
  Cell(T x, T y, const Layout& layout) {
    const int64_t left = x < 0 ? -1 : int64_t(x), top = y < 0 ? -1 : int64_t(y);
    across = x - T(left), down = y - T(top);
    for (int corner = 0; corner < 4; ++corner) {
      const size_t column = left + corner % 2, row = top + corner / 2;
      const bool inside = column < layout.width && row < layout.height;
      offsets[corner] = inside ? (row * layout.width + column) * layout.channels : kOutside;
    }
  }

  Cell(const size_t (&at)[4], T across, T down)
      : offsets{at[0], at[1], at[2], at[3]}, across(across), down(down) {}

  T Read(const T* image, int corner, size_t channel, T fill) const {
    return offsets[corner] == kOutside ? fill : image[offsets[corner] + channel];
  }

  // The adjoint of a weighted sum of the corners.
  void Spread(const T* g, auto channels, const T (&weights)[4], T* image) const {
    for (int corner = 0; corner < 4; ++corner) {
      if (offsets[corner] == kOutside) continue;
      for (size_t c = 0; c < channels; ++c) image[offsets[corner] + c] += g[c] * weights[corner];
    }
  }

  // The adjoint of a bilinear sample.
  void Spread(const T* g, auto channels, T* image) const {
    const T left = 1 - across, top = 1 - down;
    Spread(g, channels, {top * left, top * across, down * left, down * across}, image);
  }

  struct Slopes {
    T by_x = 0, by_y = 0;
  };

  // The gradient of a bilinear sample for its position.
  Slopes SlopesOf(const T* g, auto channels, const T* image, T fill) const {
    const auto lerp = [](T first, T second, T fraction) {
      return first + (second - first) * fraction;
    };
    Slopes slopes;
    for (size_t c = 0; c < channels; ++c) {
      const auto at = [&](int corner) { return Read(image, corner, c, fill); };
      slopes.by_x += g[c] * lerp(at(1) - at(0), at(3) - at(2), down);
      slopes.by_y += g[c] * lerp(at(2) - at(0), at(3) - at(1), across);
    }
    return slopes;
  }

  size_t offsets[4];  // In elements, in row-major order.
  T across, down;
};

}  // namespace pixgraph
