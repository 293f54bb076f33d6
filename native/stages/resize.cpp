#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

// Where the output pixels along one axis come from.
class Axis {
 public:
  Axis(size_t from, size_t to, bool align_corners, bool half_pixel_centers)
      : last_(int64_t(from) - 1), half_pixel_centers_(half_pixel_centers) {
    const size_t shared_ends = align_corners && from > 1 && to > 1;
    scale_ = float(from - shared_ends) / float(to - shared_ends);
  }

  Taps At(size_t i) const {
    const float position =
        half_pixel_centers_ ? (float(i) + 0.5f) * scale_ - 0.5f : float(i) * scale_;
    const auto index = [&](float whole) {
      return uint32_t(std::clamp<int64_t>(int64_t(whole), 0, last_));
    };
    return {index(std::floor(position)), index(std::ceil(position)),
            position - std::floor(position)};
  }

 private:
  int64_t last_;
  bool half_pixel_centers_;
  float scale_;
};

// Returns the input columns to read, and makes the taps count elements of what is read. From
// memory that is a plain range; from another stage, only the columns that have a tap.
Columns Relocate(std::vector<Taps>& taps, const Stage& input) {
  const uint32_t channels = uint32_t(input.layout.channels);
  const uint32_t first = taps.front().first, last = taps.back().second;
  std::vector<uint32_t> used;
  const auto place = [&](uint32_t column) {
    if (input.pixels()) return column - first;
    if (used.empty() || used.back() < column) used.push_back(column);
    return uint32_t(std::lower_bound(used.begin(), used.end(), column) - used.begin());
  };
  for (Taps& tap : taps)
    tap = {place(tap.first) * channels, place(tap.second) * channels, tap.fraction};
  return input.pixels() ? Columns(first, last - first + 1) : Columns(std::move(used));
}

// Keeps the last two input rows, blended along x, since an enlargement reads each several times.
class ResizeReader final : public Reader {
 public:
  ResizeReader(const Stage& input, const Axis& rows, std::vector<Taps> taps)
      : from_(input.layout),
        rows_(rows),
        taps_(std::move(taps)),
        columns_(Relocate(taps_, input)),
        input_(input, columns_),
        count_(taps_.size() * from_.channels),
        kept_{{Buffer(count_ * sizeof(float))}, {Buffer(count_ * sizeof(float))}} {}

  const std::byte* Read(size_t image, size_t y, std::byte* out) override {
    const Taps taps = rows_.At(y);
    const float* top = Blended(image, taps.first);
    const float* bottom = Blended(image, taps.second);
    kernels_.blend_rows(top, bottom, taps.fraction, count_, reinterpret_cast<float*>(out));
    return out;
  }

 private:
  struct KeptRow {
    Buffer values;
    size_t row = SIZE_MAX;
  };

  const float* Blended(size_t image, size_t y) {
    KeptRow& kept = kept_[y % 2];  // The two rows of a blend are the same, or neighbours.
    if (const size_t row = image * from_.height + y; kept.row != row) {
      kernels_.blend_columns(from_.element, input_.Read(image, y), columns_.size() * from_.channels,
                             from_.channels, taps_.data(), taps_.size(), kept.values.data<float>());
      kept.row = row;
    }
    return kept.values.data<float>();
  }

  const ResizeKernels& kernels_ = TargetKernels().resize;
  const Layout& from_;
  const Axis& rows_;
  std::vector<Taps> taps_;
  const Columns columns_;
  Input input_;
  const size_t count_;
  KeptRow kept_[2];
};

class ResizeStage final : public Stage {
 public:
  ResizeStage(StagePtr input, size_t height, size_t width, bool align_corners,
              bool half_pixel_centers)
      : Stage(input->layout.With(Element::kFloat32).Resized(height, width)),
        input_(std::move(input)),
        rows_(input_->layout.height, height, align_corners, half_pixel_centers),
        columns_(input_->layout.width, width, align_corners, half_pixel_centers) {}

  std::unique_ptr<Reader> Open(const Columns& columns) const override {
    std::vector<Taps> taps(columns.size());
    for (size_t i = 0; i < taps.size(); ++i) taps[i] = columns_.At(columns[i]);
    return std::make_unique<ResizeReader>(*input_, rows_, std::move(taps));
  }

 private:
  const StagePtr input_;
  const Axis rows_, columns_;
};

}  // namespace

StagePtr ResizeBilinear(StagePtr input, size_t height, size_t width, bool align_corners,
                        bool half_pixel_centers) {
  const Layout from = input->layout;
  if (!from.height || !from.width || !height || !width) {
    throw std::invalid_argument("cannot resize from or to an empty image.");
  }
  const bool same_size = from.height == height && from.width == width;
  if (same_size || from.element != Element::kUint8) {
    input = Convert(std::move(input), Element::kFloat32);
  }
  if (same_size) return input;
  return std::make_shared<ResizeStage>(std::move(input), height, width, align_corners,
                                       half_pixel_centers);
}

}  // namespace pixgraph
