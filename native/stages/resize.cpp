#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

struct TwoTaps {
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

  TwoTaps At(size_t i) const {
    const float position =
        half_pixel_centers_ ? (float(i) + 0.5f) * scale_ - 0.5f : float(i) * scale_;
    const int64_t whole = int64_t(position);
    if (position < 0) return {0, 0, 0};
    if (whole >= last_) return {uint32_t(last_), uint32_t(last_), 0};
    const float fraction = position - float(whole);
    return {uint32_t(whole), uint32_t(whole + (fraction > 0)), fraction};
  }

  Interval Reach(Interval outputs) const {
    return {At(outputs.first).first, At(outputs.last - 1).second + size_t{1}};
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
      : channels_(input.layout.channels),
        first_(outputs.size()),
        second_(outputs.size()),
        fraction_(outputs.size()) {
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
      const TwoTaps taps = axis.At(outputs[i]);
      first_[i] = offset(taps.first);
      second_[i] = offset(taps.second);
      fraction_[i] = taps.fraction;
    }
    inputs_ = in_place ? Columns(start, second_.back() / channels_ + 1) : Columns(std::move(used));
  }

  const Columns& inputs() const { return inputs_; }

  ColumnTaps taps() const {
    return {first_.data(), second_.data(), fraction_.data(), first_.size(), channels_};
  }

 private:
  const size_t channels_;
  std::vector<uint32_t> first_, second_;
  std::vector<float> fraction_;
  Columns inputs_{0, 0};
};

// Rows that are computed come in one reused buffer.
size_t RowStride(const Stage& input) { return input.pixels() ? input.layout.row_bytes() : 0; }

// A row that is read in place can be read on into the rows after it.
size_t Readable(const Stage& input, const ColumnPlan& plan, const std::byte* row) {
  const Layout& layout = input.layout;
  return input.pixels() ? input.pixels() + layout.bytes() - row
                        : plan.inputs().size() * layout.pixel_bytes();
}

// For a reduction to half the height or less, where no input row is needed twice: each output row
// is made in one pass over two input rows.
std::unique_ptr<Reader> OpenReducer(const Stage& input, float scale, const Axis& rows,
                                    ColumnPlan plan) {
  Input top(input, plan.inputs()), bottom(input, plan.inputs());
  return MakeReader([&input, scale, &rows, plan = std::move(plan), top = std::move(top),
                     bottom = std::move(bottom)](size_t image, size_t y, std::byte* out) mutable {
    const TwoTaps taps = rows.At(y);
    // The processor's prefetcher cannot foresee which rows are skipped.
    const size_t ahead = (rows.At(y + 1).first - taps.first) * RowStride(input);
    const std::byte *upper = top.Read(image, taps.first), *lower = bottom.Read(image, taps.second);
    const RowTaps both = {input.layout.element,         upper, lower, taps.fraction,
                          Readable(input, plan, lower), ahead, scale};
    TargetKernels().resize.blend_columns(plan.taps(), both, reinterpret_cast<float*>(out));
    return out;
  });
}

// For other sizes: keeps the last two input rows, blended along x, for the rows that share them.
class Enlarger final : public Reader {
 public:
  Enlarger(const Stage& input, float scale, const Axis& rows, ColumnPlan plan, Writes writes)
      : from_(input),
        scale_(scale),
        rows_(rows),
        plan_(std::move(plan)),
        input_(input, plan_.inputs()),
        writes_(writes),
        count_(plan_.taps().count * input.layout.channels),
        kept_{{Buffer(count_ * sizeof(float))}, {Buffer(count_ * sizeof(float))}} {}

  const std::byte* Read(size_t image, size_t y, std::byte* out) override {
    const TwoTaps taps = rows_.At(y);
    const float* top = Blended(image, taps.first);
    const float* bottom = Blended(image, taps.second);
    kernels_.blend_rows(top, bottom, taps.fraction, count_, writes_, reinterpret_cast<float*>(out));
    return out;
  }

 private:
  struct KeptRow {
    Buffer values;
    size_t row = SIZE_MAX;
  };

  const float* Blended(size_t image, size_t y) {
    KeptRow& kept = kept_[y % 2];  // The two rows of a blend are the same, or neighbours.
    if (const size_t row = image * from_.layout.height + y; kept.row != row) {
      const std::byte* pixels = input_.Read(image, y);
      const RowTaps one = {from_.layout.element,           pixels,           nullptr, 0,
                           Readable(from_, plan_, pixels), RowStride(from_), scale_};
      kernels_.blend_columns(plan_.taps(), one, kept.values.data<float>());
      kept.row = row;
    }
    return kept.values.data<float>();
  }

  const ResizeKernels& kernels_ = TargetKernels().resize;
  const Stage& from_;
  const float scale_;
  const Axis& rows_;
  const ColumnPlan plan_;
  Input input_;
  const Writes writes_;
  const size_t count_;
  KeptRow kept_[2];
};

class ResizeStage final : public Chained<ResizeStage> {
 public:
  ResizeStage(StagePtr input, size_t height, size_t width, bool align_corners,
              bool half_pixel_centers)
      : Chained(input->layout.With(Element::kFloat32).Resized(height, width), input),
        rows_(input_->layout.height, height, align_corners, half_pixel_centers),
        columns_(input_->layout.width, width, align_corners, half_pixel_centers) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    // A photo that was only converted to floats is read in place, as bytes.
    const auto [bytes, factor] = AsScaledBytes(*input_);
    const Stage& input = bytes ? *bytes : *input_;
    const float scale = bytes ? factor : 1;
    ColumnPlan plan(input, columns_, columns);
    if (input.layout.height >= 2 * layout.height)
      return OpenReducer(input, scale, rows_, std::move(plan));
    return std::make_unique<Enlarger>(input, scale, rows_, std::move(plan), writes);
  }

  Extent Needs(const Extent& extent) const {
    return {extent.images, rows_.Reach(extent.rows), columns_.Reach(extent.columns)};
  }

 private:
  const Axis rows_, columns_;
};

}  // namespace

StagePtr ResizeBilinear(StagePtr input, size_t height, size_t width, bool align_corners,
                        bool half_pixel_centers) {
  const Layout from = input->layout;
  if (!from.height || !from.width || !height || !width) {
    throw std::invalid_argument("cannot resize from or to an empty image.");
  }
  if (from.height == height && from.width == width)
    return Convert(std::move(input), Element::kFloat32);
  if (height > from.height) input = InMemoryIfSmall(std::move(input));
  return std::make_shared<ResizeStage>(AsBytesOrFloats(std::move(input)), height, width,
                                       align_corners, half_pixel_centers);
}

}  // namespace pixgraph
