#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

// Applies `function` to RGB pixels of the type `working`, and converts back.
StagePtr MapColours(StagePtr input, Element working, PixelFunction function) {
  const Layout layout = input->layout;
  if (layout.channels != 3) throw std::invalid_argument("images must have 3 channels.");
  return Convert(
      MapPixels(Convert(std::move(input), working), layout.With(working), std::move(function)),
      layout.element);
}

}  // namespace

StagePtr MixChannels(StagePtr input, std::span<const float, 9> matrix) {
  std::array<float, 9> own;
  std::ranges::copy(matrix, own.begin());
  return MapColours(
      std::move(input), Element::kFloat32,
      [own](const std::byte* in, size_t count, size_t, Writes writes, std::byte* out) {
        TargetKernels().colour.mix(own.data(), reinterpret_cast<const float*>(in), count, writes,
                                   reinterpret_cast<float*>(out));
      });
}

StagePtr MultiplyPixels(StagePtr input, std::span<const float> matrix) {
  const Layout from = input->layout;
  if (from.element != Element::kFloat32 || from.channels != 3 ||
      (matrix.size() != 3 && matrix.size() != 9)) {
    throw std::invalid_argument("a colour matrix takes 3 float32 channels to 1 or 3.");
  }
  const size_t channels = matrix.size() / 3;
  return MapPixels(std::move(input), {from.element, from.batch, from.height, from.width, channels},
                   [channels, own = std::vector(matrix.begin(), matrix.end())](
                       const std::byte* in, size_t count, size_t, Writes, std::byte* out) {
                     TargetKernels().colour.multiply(own.data(), channels,
                                                     reinterpret_cast<const float*>(in), count,
                                                     reinterpret_cast<float*>(out));
                   });
}

StagePtr Recolour(StagePtr input, Colour colour, float amount) {
  if (colour == Colour::kAdjustHue) amount = (amount - std::rint(amount)) * 6;
  const Element element = input->layout.element;
  const bool conversion = colour == Colour::kRgbToHsv || colour == Colour::kHsvToRgb;
  const Element working = conversion && element == Element::kFloat64 ? element : Element::kFloat32;
  return MapColours(std::move(input), working,
                    [=](const std::byte* in, size_t count, size_t, Writes writes, std::byte* out) {
                      TargetKernels().colour.recolour(colour, amount, working, in, count, writes,
                                                      out);
                    });
}

}  // namespace pixgraph
