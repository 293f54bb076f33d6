#include <algorithm>
#include <stdexcept>

#include "crop_grid.h"
#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

class CropStage final : public Stage {
 public:
  CropStage(StagePtr input, CropBoxes boxes, size_t height, size_t width,
            Interpolation interpolation, float outside)
      : Stage({Element::kFloat32, boxes.size(), height, width, input->layout.channels}),
        input_(InMemory(std::move(input))),  // Any box may read any pixel.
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

 private:
  // The taps of one box's columns that lie inside the image. Those follow one another.
  struct Plan {
    size_t box = SIZE_MAX, columns_before = 0;
    std::vector<uint32_t> first, second;
    std::vector<float> fraction;
  };

  void PlanColumns(size_t box, const Columns& columns, Plan& plan) const {
    const CropAxis axis = boxes_.Axis(box, 1, input_->layout.width, layout.width, interpolation_);
    plan.box = box;
    plan.first.clear(), plan.second.clear(), plan.fraction.clear();
    size_t x = 0;
    while (x < columns.size() && !axis.At(columns[x])) ++x;
    plan.columns_before = x;
    for (std::optional<CropTap> tap; x < columns.size() && (tap = axis.At(columns[x])); ++x) {
      plan.first.push_back(uint32_t(tap->first * layout.channels));
      plan.second.push_back(uint32_t(tap->second * layout.channels));
      plan.fraction.push_back(tap->fraction);
    }
  }

  void ReadRow(const Plan& plan, size_t y, size_t count, float* out) const {
    const Layout& from = input_->layout;
    const CropAxis axis = boxes_.Axis(plan.box, 0, from.height, layout.height, interpolation_);
    const std::optional<CropTap> tap = axis.At(y);
    const size_t inside = tap ? plan.first.size() : 0, channels = layout.channels;
    float* middle = out + plan.columns_before * channels;
    std::fill(out, middle, outside_);
    std::fill(middle + inside * channels, out + count * channels, outside_);
    if (!inside) return;

    const std::byte* image = input_->pixels() + boxes_.image(plan.box) * from.image_bytes();
    const std::byte* top = image + tap->first * from.row_bytes();
    if (interpolation_ == Interpolation::kNearest) {
      const auto copy = [&](const auto* row) {
        for (const uint32_t offset : plan.first) {
          for (size_t c = 0; c < channels; ++c) *middle++ = row[offset + c];
        }
      };
      return from.element == Element::kUint8 ? copy(reinterpret_cast<const uint8_t*>(top))
                                             : copy(reinterpret_cast<const float*>(top));
    }
    const std::byte* bottom = image + tap->second * from.row_bytes();
    // The processor's prefetcher cannot foresee which rows come next.
    const size_t ahead =
        (size_t{axis.At(y + 1).value_or(*tap).first} - tap->first) * from.row_bytes();
    const size_t readable = input_->pixels() + from.bytes() - bottom;
    TargetKernels().resize.blend_columns(
        {plan.first.data(), plan.second.data(), plan.fraction.data(), inside, channels},
        {from.element, top, bottom, tap->fraction, readable, ahead}, middle);
  }

  const StagePtr input_;
  const CropBoxes boxes_;
  const Interpolation interpolation_;
  const float outside_;
};

}  // namespace

StagePtr Crop(StagePtr input, std::span<const float> boxes, std::span<const int32_t> images,
              size_t height, size_t width, Interpolation interpolation, float outside) {
  const Layout from = input->layout;
  if (!from.height || !from.width) throw std::invalid_argument("cannot crop an empty image.");
  return std::make_shared<CropStage>(AsBytesOrFloats(std::move(input)),
                                     CropBoxes(boxes, images, from.batch), height, width,
                                     interpolation, outside);
}

}  // namespace pixgraph
