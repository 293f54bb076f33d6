#include <algorithm>
#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

struct Taps {
  uint32_t first, second;
  float fraction;
};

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
    const int64_t whole = int64_t(position);
    if (position < 0) return {0, 0, 0};
    if (whole >= last_) return {uint32_t(last_), uint32_t(last_), 0};
    const float fraction = position - float(whole);
    return {uint32_t(whole), uint32_t(whole + (fraction > 0)), fraction};
  }

 private:
  int64_t last_;
  bool half_pixel_centers_;
  float scale_;
};

// The input columns that some output columns need, and their taps within a row of just those.
class ColumnPlan {
 public:
  ColumnPlan(const Stage& input, const Axis& axis, const Columns& outputs)
      : channels_(input.layout.channels) {
    // Memory is read in place. Another stage is asked only for the columns that have a tap.
    const bool in_place = input.pixels();
    const uint32_t start = axis.At(outputs[0]).first;
    std::vector<uint32_t> used;
    const auto offset = [&](uint32_t column) {
      if (in_place) return uint32_t((column - start) * channels_);
      if (used.empty() || used.back() < column) used.push_back(column);
      return uint32_t((used.size() - 1 - (used.back() - column)) * channels_);
    };
    for (size_t i = 0; i < outputs.size(); ++i) {
      const Taps taps = axis.At(outputs[i]);
      first_.push_back(offset(taps.first));
      second_.push_back(offset(taps.second));
      fraction_.push_back(taps.fraction);
    }
    inputs_ = in_place ? Columns(start, second_.back() / channels_ + 1) : Columns(std::move(used));
  }

  const Columns& inputs() const { return inputs_; }

  ColumnTaps taps() const {
    return {first_.data(), second_.data(), fraction_.data(),
            first_.size(), channels_,      inputs_.size() * channels_};
  }

 private:
  const size_t channels_;
  std::vector<uint32_t> first_, second_;
  std::vector<float> fraction_;
  Columns inputs_{0, 0};
};

// Keeps the last two input rows, blended along x, since an enlargement reads each several times.
class ResizeReader final : public Reader {
 public:
  ResizeReader(const Stage& input, const Axis& rows, const Axis& columns, const Columns& outputs, Writes writes)
      : from_(input.layout),
        row_stride_(input.pixels() ? from_.row_bytes() : 0),
        rows_(rows),
        columns_(input, columns, outputs),
        input_(input, columns_.inputs()),
        writes_(writes),
        count_(outputs.size() * from_.channels),
        kept_{{Buffer(count_ * sizeof(float))}, {Buffer(count_ * sizeof(float))}} {}

  const std::byte* Read(size_t image, size_t y, std::byte* out) override {
    const Taps taps = rows_.At(y);
    // A reduction skips rows, which the processor's prefetcher cannot foresee.
    const size_t ahead = row_stride_ * std::max(rows_.At(y + 1).first - taps.first, 1u);
    const float* top = Blended(image, taps.first, ahead);
    const float* bottom = Blended(image, taps.second, ahead);
    kernels_.blend_rows(top, bottom, taps.fraction, count_, writes_, reinterpret_cast<float*>(out));
    return out;
  }

 private:
  struct KeptRow {
    Buffer values;
    size_t row = SIZE_MAX;
  };

  const float* Blended(size_t image, size_t y, size_t ahead) {
    KeptRow& kept = kept_[y % 2];  // The two rows of a blend are the same, or neighbours.
    if (const size_t row = image * from_.height + y; kept.row != row) {
      kernels_.blend_columns(columns_.taps(), from_.element, input_.Read(image, y), ahead,
                             kept.values.data<float>());
      kept.row = row;
    }
    return kept.values.data<float>();
  }

  const ResizeKernels& kernels_ = TargetKernels().resize;
  const Layout& from_;
  const size_t row_stride_;
  const Axis& rows_;
  const ColumnPlan columns_;
  Input input_;
  const Writes writes_;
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

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    return std::make_unique<ResizeReader>(*input_, rows_, columns_, columns, writes);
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
