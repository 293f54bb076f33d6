#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

class WarpStage final : public Stage {
 public:
  WarpStage(StagePtr input, std::span<const float> transforms, size_t height, size_t width,
            Interpolation interpolation, FillMode fill_mode, std::span<const std::byte> fill)
      : Stage(input->layout.Resized(height, width)),
        input_(InMemory(std::move(input))),  // Any output row may read any input pixel.
        transforms_(transforms.begin(), transforms.end()),
        interpolation_(interpolation),
        fill_mode_(fill_mode) {
    for (size_t c = 0; c < layout.channels; ++c) {
      fill_pixel_.insert(fill_pixel_.end(), fill.begin(), fill.end());
    }
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    const size_t count = columns.size();
    std::vector<float> xs(count + kMaxLanes);
    for (size_t i = 0; i < count; ++i) xs[i] = float(columns[i]);
    return MakeReader([this, count, xs = std::move(xs)](size_t image, size_t y, std::byte* out) {
      TargetKernels().warp.row(WarpOf(image), xs.data(), count, float(y), out);
      return out;
    });
  }

 private:
  Warp WarpOf(size_t image) const {
    const Layout& from = input_->layout;
    return {.pixels = input_->pixels() + image * from.image_bytes(),
            .height = int32_t(from.height),
            .width = int32_t(from.width),
            .channels = int32_t(from.channels),
            .pixel_bytes = from.pixel_bytes(),
            .element = from.element,
            .transform = &transforms_[transforms_.size() == 8 ? 0 : 8 * image],
            .interpolation = interpolation_,
            .fill_mode = fill_mode_,
            .fill_pixel = fill_pixel_.data()};
  }

  const StagePtr input_;
  const std::vector<float> transforms_;
  const Interpolation interpolation_;
  const FillMode fill_mode_;
  std::vector<std::byte> fill_pixel_;
};

}  // namespace

StagePtr WarpImages(StagePtr input, std::span<const float> transforms, size_t height, size_t width,
                    Interpolation interpolation, FillMode fill_mode,
                    std::span<const std::byte> fill) {
  const Element element = input->layout.element;
  if (transforms.size() % 8 ||
      (transforms.size() != 8 && transforms.size() / 8 != input->layout.batch)) {
    throw std::invalid_argument("transforms must hold 8 numbers, or 8 for each image.");
  }
  if (fill.size() != input->layout.element_bytes)
    throw std::invalid_argument("fill must be one element.");

  if (interpolation == Interpolation::kNearest || element == Element::kUint8 ||
      element == Element::kFloat32) {
    return std::make_shared<WarpStage>(std::move(input), transforms, height, width, interpolation,
                                       fill_mode, fill);
  }
  // Blending is done in float32 whatever the type, so the rarer types go through it.
  float wide_fill;
  const std::vector<std::byte> aligned(fill.begin(), fill.end());
  TargetKernels().convert.to_float(element, aligned.data(), 1, &wide_fill);
  return Convert(WarpImages(Convert(std::move(input), Element::kFloat32), transforms, height, width,
                            interpolation, fill_mode, std::as_bytes(std::span(&wide_fill, 1))),
                 element);
}

}  // namespace pixgraph
