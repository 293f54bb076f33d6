// Where CropAndResize and its gradients sample an image.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "kernels.h"

namespace pixgraph {

// A sample lies `fraction` of the way from one pixel to the next, or else reads one pixel twice.
struct CropTap {
  uint32_t first, second;
  float fraction;
};

// One box's samples along the height or the width.
class CropAxis {
 public:
  CropAxis(float start, float stop, size_t size, size_t count, Interpolation interpolation)
      : last_(double(size - 1)), nearest_(interpolation == Interpolation::kNearest) {
    const float last = float(last_);
    start_ = count == 1 ? 0.5f * (start + stop) * last : start * last;
    step_ = count == 1 ? 0 : (stop - start) * last / float(count - 1);
  }

  // Returns nothing for a sample outside the image.
  std::optional<CropTap> At(size_t i) const {
    const float position = start_ + float(i) * step_;
    if (!(position >= 0 && position <= last_)) return std::nullopt;
    const uint32_t whole = uint32_t(position);
    const float fraction = position - float(whole);
    if (nearest_) return CropTap{whole + (fraction >= 0.5f), whole + (fraction >= 0.5f), 0};
    return CropTap{whole, whole + (fraction > 0), fraction};
  }

  // As `At`, but a sample on a pixel's centre has that pixel and a neighbour.
  std::optional<CropTap> BetweenTwo(size_t i) const {
    const std::optional<CropTap> tap = At(i);
    if (!tap || tap->first != tap->second || last_ == 0) return tap;
    const uint32_t at = tap->first;
    return at < last_ ? CropTap{at, at + 1, 0} : CropTap{at - 1, at, 1};
  }

 private:
  double last_;
  bool nearest_;
  float start_, step_;
};

// A checked copy of boxes, and of the index of the image that each is in.
class CropBoxes {
 public:
  CropBoxes(std::span<const float> corners, std::span<const int32_t> images, size_t batch)
      : corners_(corners.begin(), corners.end()), images_(images.begin(), images.end()) {
    const auto exists = [=](int32_t image) { return image >= 0 && size_t(image) < batch; };
    if (corners.size() != 4 * size() || !std::all_of(images_.begin(), images_.end(), exists)) {
      throw std::invalid_argument("each box must have four numbers, and be in one of the images.");
    }
  }

  size_t size() const { return images_.size(); }
  size_t image(size_t box) const { return images_[box]; }

  // Axis 0 is the height, and 1 the width.
  CropAxis Axis(size_t box, size_t axis, size_t size, size_t count,
                Interpolation interpolation) const {
    return {corners_[4 * box + axis], corners_[4 * box + axis + 2], size, count, interpolation};
  }

 private:
  std::vector<float> corners_;
  std::vector<int32_t> images_;
};

}  // namespace pixgraph
