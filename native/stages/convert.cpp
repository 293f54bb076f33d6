#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

StagePtr Converted(StagePtr input, Element to, bool wraps) {
  const Layout from = input->layout;
  if (from.element == to) return input;
  if (from.element != Element::kFloat32 && to != Element::kFloat32) {
    throw std::invalid_argument("a conversion must be to or from float32.");
  }
  const auto convert = [=](const std::byte* in, size_t count, size_t, Writes, std::byte* out) {
    const ConvertKernels& kernels = TargetKernels().convert;
    if (to == Element::kFloat32) {
      return kernels.to_float(from.element, in, count * from.channels,
                              reinterpret_cast<float*>(out));
    }
    const auto narrow = wraps ? kernels.cast_float : kernels.from_float;
    narrow(reinterpret_cast<const float*>(in), count * from.channels, to, out);
  };
  return MapPixels(std::move(input), from.With(to), convert, from.element == Element::kUint8);
}

}  // namespace

StagePtr Convert(StagePtr input, Element element) {
  return Converted(std::move(input), element, false);
}

StagePtr Cast(StagePtr input, Element element) {
  return Converted(std::move(input), element, true);
}

StagePtr AsBytesOrFloats(StagePtr input) {
  return input->layout.element == Element::kUint8 ? input : Convert(input, Element::kFloat32);
}

}  // namespace pixgraph
