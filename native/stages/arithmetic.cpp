#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {

Operands::Operands(std::span<const float> values, size_t images, const Layout& layout)
    : channels_(images ? values.size() / images : 0), each_image_(images > 1) {
  if ((images != 1 && images != layout.batch) || channels_ * images != values.size() ||
      (channels_ != 1 && channels_ != layout.channels) || values.empty()) {
    throw std::invalid_argument("an operand must be one for all, for each channel or each image.");
  }
  repeated_.reserve(images * (channels_ + kMaxLanes));
  for (size_t first = 0; first < values.size(); first += channels_) {
    for (size_t at = 0; at < channels_ + kMaxLanes; ++at) {
      repeated_.push_back(values[first + at % channels_]);
    }
  }
}

StagePtr Calculate(StagePtr input, Arithmetic op, bool swapped, std::span<const float> operands,
                   size_t images) {
  const Layout layout = input->layout;
  if (layout.element != Element::kFloat32) throw std::invalid_argument("images must be float32.");
  auto calculate = [=, own = Operands(operands, images, layout)](const std::byte* in, size_t count,
                                                                 size_t image, Writes writes,
                                                                 std::byte* out) {
    TargetKernels().arithmetic.calculate(
        op, swapped, own.For(image), reinterpret_cast<const float*>(in), count * layout.channels,
        writes, reinterpret_cast<float*>(out));
  };
  const bool scales = op == Arithmetic::kMultiply && operands.size() == 1;
  return MapPixels(std::move(input), layout, std::move(calculate), scales ? operands[0] : 0);
}

}  // namespace pixgraph
