#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

class ColourStage final : public Stage {
 public:
  ColourStage(StagePtr input, Colour colour, float amount)
      : Stage(input->layout), input_(std::move(input)), colour_(colour), amount_(amount) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    return MakeReader([this, writes, count = columns.size(), input = Input(*input_, columns)](
                          size_t image, size_t y, std::byte* out) mutable {
      const std::byte* in = input.Read(image, y);
      TargetKernels().colour.recolour(colour_, amount_, layout.element, in, count, writes, out);
      return out;
    });
  }

 private:
  const StagePtr input_;
  const Colour colour_;
  const float amount_;
};

class MixStage final : public Stage {
 public:
  MixStage(StagePtr input, std::span<const float, 9> matrix)
      : Stage(input->layout), input_(std::move(input)) {
    std::copy(matrix.begin(), matrix.end(), matrix_.begin());
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    return MakeReader([this, writes, count = columns.size(), input = Input(*input_, columns)](
                          size_t image, size_t y, std::byte* out) mutable {
      const float* in = input.Read<float>(image, y);
      TargetKernels().colour.mix(matrix_.data(), in, count, writes, reinterpret_cast<float*>(out));
      return out;
    });
  }

 private:
  const StagePtr input_;
  std::array<float, 9> matrix_;
};

}  // namespace

StagePtr MixChannels(StagePtr input, std::span<const float, 9> matrix) {
  if (input->layout.channels != 3) throw std::invalid_argument("images must have 3 channels.");
  const Element element = input->layout.element;
  return Convert(std::make_shared<MixStage>(Convert(std::move(input), Element::kFloat32), matrix),
                 element);
}

StagePtr Recolour(StagePtr input, Colour colour, float amount) {
  if (input->layout.channels != 3) throw std::invalid_argument("images must have 3 channels.");
  if (colour == Colour::kAdjustHue) amount = (amount - std::rint(amount)) * 6;
  const Element element = input->layout.element;
  const bool conversion = colour == Colour::kRgbToHsv || colour == Colour::kHsvToRgb;
  const Element working = conversion && element == Element::kFloat64 ? element : Element::kFloat32;
  return Convert(std::make_shared<ColourStage>(Convert(std::move(input), working), colour, amount),
                 element);
}

}  // namespace pixgraph
