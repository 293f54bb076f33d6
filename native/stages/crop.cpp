#include <algorithm>
#include <stdexcept>

#include "crop_grid.h"
#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

class CropStage final : public Chained<CropStage> {
 public:
  CropStage(StagePtr input, CropBoxes boxes, size_t height, size_t width,
            Interpolation interpolation, float outside)
      : Chained({Element::kFloat32, boxes.size(), height, width, input->layout.channels}, input),
        boxes_(std::move(boxes)),
        interpolation_(interpolation),
        outside_(outside) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    return MakeReader([this, columns, plan = Plan()](size_t box, size_t y, std::byte* out) mutable {
      if (plan.box != box) PlanColumns(box, columns, plan);
      ReadRow(plan, y, columns.size(), reinterpret_cast<float*>(out));
      return out;
    });
  }

  Extent Needs(const Extent& extent) const {
    Extent needed;
    for (size_t box = extent.images.first; box < extent.images.last; ++box) {
      needed.images.Add(boxes_.image(box));
      AddTaps(AxisOf(box, 0), extent.rows, needed.rows);
      AddTaps(AxisOf(box, 1), extent.columns, needed.columns);
    }
    return {needed.images, needed.rows.OrAny(), needed.columns.OrAny()};
  }

 private:
  // The taps of one box's columns that lie inside the image. Those follow one another.
  struct Plan {
    size_t box = SIZE_MAX, columns_before = 0;
    std::vector<uint32_t> first, second;
    std::vector<float> fraction;
    std::vector<Input> rows;  // The top and the bottom one, if the input is not in memory.
    size_t row_bytes = 0;
  };

  CropAxis AxisOf(size_t box, size_t axis) const {
    const Layout& from = input_->layout;
    return boxes_.Axis(box, axis, axis ? from.width : from.height,
                       axis ? layout.width : layout.height, interpolation_);
  }

  static void AddTaps(const CropAxis& axis, Interval outputs, Interval& inputs) {
    for (size_t at = outputs.first; at < outputs.last; ++at) {
      if (const auto tap = axis.At(at)) inputs.Add(tap->first), inputs.Add(tap->second);
    }
  }

  void PlanColumns(size_t box, const Columns& columns, Plan& plan) const {
    const CropAxis axis = AxisOf(box, 1);
    plan.box = box;
    plan.first.clear(), plan.second.clear(), plan.fraction.clear();
    size_t x = 0;
    while (x < columns.size() && !axis.At(columns[x])) ++x;
    plan.columns_before = x;
    for (std::optional<CropTap> tap; x < columns.size() && (tap = axis.At(columns[x])); ++x) {
      plan.first.push_back(tap->first);
      plan.second.push_back(tap->second);
      plan.fraction.push_back(tap->fraction);
    }
    if (!input_->pixels() && !plan.first.empty()) {
      const Columns needed = Renumber({plan.first, plan.second});
      plan.row_bytes = needed.size() * input_->layout.pixel_bytes();
      plan.rows.clear();
      for (int row = 0; row < 2; ++row) plan.rows.emplace_back(*input_, needed);
    }
    for (uint32_t& offset : plan.first) offset *= uint32_t(layout.channels);
    for (uint32_t& offset : plan.second) offset *= uint32_t(layout.channels);
  }

  void ReadRow(Plan& plan, size_t y, size_t count, float* out) const {
    const Layout& from = input_->layout;
    const CropAxis axis = AxisOf(plan.box, 0);
    const std::optional<CropTap> tap = axis.At(y);
    const size_t inside = tap ? plan.first.size() : 0, channels = layout.channels;
    float* middle = out + plan.columns_before * channels;
    std::fill(out, middle, outside_);
    std::fill(middle + inside * channels, out + count * channels, outside_);
    if (!inside) return;

    const std::byte* const memory = input_->pixels();
    const auto read = [&, image = boxes_.image(plan.box)](size_t which, size_t row) {
      return memory ? memory + (image * from.height + row) * from.row_bytes()
                    : plan.rows[which].Read(image, row);
    };
    const std::byte* top = read(0, tap->first);
    if (interpolation_ == Interpolation::kNearest) {
      const auto copy = [&](const auto* row) {
        for (const uint32_t offset : plan.first) {
          for (size_t c = 0; c < channels; ++c) *middle++ = row[offset + c];
        }
      };
      return from.element == Element::kUint8 ? copy(reinterpret_cast<const uint8_t*>(top))
                                             : copy(reinterpret_cast<const float*>(top));
    }
    const std::byte* bottom = read(1, tap->second);
    // The processor's prefetcher cannot foresee which rows come next.
    const size_t ahead =
        memory ? (size_t{axis.At(y + 1).value_or(*tap).first} - tap->first) * from.row_bytes() : 0;
    const size_t readable = memory ? memory + from.bytes() - bottom : plan.row_bytes;
    TargetKernels().resize.blend_columns(
        {plan.first.data(), plan.second.data(), plan.fraction.data(), inside, channels},
        {from.element, top, bottom, tap->fraction, readable, ahead}, middle);
  }

  const CropBoxes boxes_;
  const Interpolation interpolation_;
  const float outside_;
};

}  // namespace

StagePtr Crop(StagePtr input, std::span<const float> boxes, std::span<const int32_t> images,
              size_t height, size_t width, Interpolation interpolation, float outside) {
  const Layout from = input->layout;
  if (!from.height || !from.width) throw std::invalid_argument("cannot crop an empty image.");
  input = AsBytesOrFloats(std::move(input));
  if (input->layout.bytes() <= kMostKeptBytes) input = InMemory(input);  // Boxes often overlap.
  return std::make_shared<CropStage>(std::move(input), CropBoxes(boxes, images, from.batch), height,
                                     width, interpolation, outside);
}

}  // namespace pixgraph
