#include <stdexcept>

#include "stages/stages.h"

namespace pixgraph {
namespace {

class ChoiceStage final : public Stage {
 public:
  ChoiceStage(StagePtr first, StagePtr second, std::span<const int32_t> takes_second)
      : Stage(first->layout),
        inputs_{std::move(first), std::move(second)},
        takes_second_(takes_second.begin(), takes_second.end()) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    return MakeReader(
        [this, first = inputs_[0]->Open(columns, writes),
         second = inputs_[1]->Open(columns, writes)](size_t image, size_t y, std::byte* out) {
          return (takes_second_[image] ? second : first)->Read(image, y, out);
        });
  }

  bool in_parts() const override { return inputs_[0]->in_parts() || inputs_[1]->in_parts(); }

  StagePtr Part(const Extent& extent, bool the_least) const override {
    const auto part = std::make_shared<ChoiceStage>(*this);
    for (StagePtr& input : part->inputs_) {
      if (input->in_parts() && !(input = input->Part(extent, the_least))) return nullptr;
    }
    return part;
  }

 private:
  StagePtr inputs_[2];
  const std::vector<int32_t> takes_second_;
};

}  // namespace

StagePtr ChooseImages(StagePtr first, StagePtr second, std::span<const int32_t> takes_second) {
  if (first->layout != second->layout || takes_second.size() != first->layout.batch) {
    throw std::invalid_argument("a choice takes two batches alike, and a flag for each image.");
  }
  return std::make_shared<ChoiceStage>(std::move(first), std::move(second), takes_second);
}

}  // namespace pixgraph
