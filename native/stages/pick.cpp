#include <algorithm>
#include <stdexcept>

#include "stages/stages.h"

namespace pixgraph {
namespace {

std::vector<uint32_t> Checked(std::span<const int32_t> given, size_t size) {
  std::vector<uint32_t> own(given.begin(), given.end());
  if (std::any_of(own.begin(), own.end(), [=](uint32_t at) { return at >= size; })) {
    throw std::invalid_argument("a pixel to pick is outside the image.");
  }
  return own;
}

class PickStage final : public Stage {
 public:
  PickStage(StagePtr input, std::span<const int32_t> rows, std::span<const int32_t> columns)
      : Stage(input->layout.Resized(rows.size(), columns.size())),
        input_(std::move(input)),
        rows_(Checked(rows, input_->layout.height)),
        columns_(Checked(columns, input_->layout.width)) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    std::vector<uint32_t> picks(columns.size());
    for (size_t x = 0; x < picks.size(); ++x) picks[x] = columns_[columns[x]];
    // Memory is read in place. Another stage is asked only for the columns that are picked.
    Columns needed(0, input_->layout.width);
    if (!input_->pixels()) {
      std::vector<uint32_t> distinct = picks;
      std::sort(distinct.begin(), distinct.end());
      distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
      for (uint32_t& pick : picks) {
        pick =
            uint32_t(std::lower_bound(distinct.begin(), distinct.end(), pick) - distinct.begin());
      }
      needed = Columns(std::move(distinct));
    }
    return MakeReader(
        [this, picks = std::move(picks), width = needed.size(), input = Input(*input_, needed)](
            size_t image, size_t y, std::byte* out) mutable {
          CopyPicked(input.Read(image, rows_[y]), width, layout.pixel_bytes(), picks, out);
          return out;
        });
  }

 private:
  const StagePtr input_;
  const std::vector<uint32_t> rows_, columns_;
};

}  // namespace

StagePtr PickPixels(StagePtr input, std::span<const int32_t> rows,
                    std::span<const int32_t> columns) {
  return std::make_shared<PickStage>(std::move(input), rows, columns);
}

}  // namespace pixgraph
