#include <stdexcept>

#include "stages/stages.h"
#include "targets.h"

namespace pixgraph {
namespace {

class ConvertStage final : public Stage {
 public:
  ConvertStage(StagePtr input, Element element)
      : Stage(input->layout.With(element)), input_(std::move(input)) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    const size_t count = columns.size() * layout.channels;
    return MakeReader([this, count, input = Input(*input_, columns)](size_t image, size_t y,
                                                                     std::byte* out) mutable {
      const ConvertKernels& kernels = TargetKernels().convert;
      if (layout.element == Element::kFloat32) {
        kernels.to_float(input_->layout.element, input.Read(image, y), count,
                         reinterpret_cast<float*>(out));
      } else {
        kernels.from_float(input.Read<float>(image, y), count, layout.element, out);
      }
      return out;
    });
  }

 private:
  const StagePtr input_;
};

}  // namespace

StagePtr Convert(StagePtr input, Element element) {
  if (input->layout.element == element) return input;
  if (input->layout.element != Element::kFloat32 && element != Element::kFloat32) {
    throw std::invalid_argument("a conversion must be to or from float32.");
  }
  return std::make_shared<ConvertStage>(std::move(input), element);
}

StagePtr AsBytesOrFloats(StagePtr input) {
  return input->layout.element == Element::kUint8 ? input : Convert(input, Element::kFloat32);
}

}  // namespace pixgraph
