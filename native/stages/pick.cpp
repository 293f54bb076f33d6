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

Interval Reach(const std::vector<uint32_t>& picks, Interval outputs) {
  Interval inputs;
  for (size_t at = outputs.first; at < outputs.last; ++at) inputs.Add(picks[at]);
  return inputs;
}

class PickStage final : public Chained<PickStage> {
 public:
  PickStage(StagePtr input, std::span<const int32_t> rows, std::span<const int32_t> columns)
      : Chained(input->layout.Resized(rows.size(), columns.size()), input),
        rows_(Checked(rows, input_->layout.height)),
        columns_(Checked(columns, input_->layout.width)) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    std::vector<uint32_t> picks(columns.size());
    for (size_t x = 0; x < picks.size(); ++x) picks[x] = columns_[columns[x]];
    if (layout.height <= input_->layout.height &&
        std::ranges::adjacent_find(picks, std::greater_equal()) == picks.end()) {
      // A crop moves nothing. It only asks for other pixels.
      return MakeReader([this, input = input_->Open(Columns(std::move(picks)), writes)](
                            size_t image, size_t y, std::byte* out) {
        return input->Read(image, rows_[y], out);
      });
    }
    // Memory is read in place. Another stage is asked only for the columns that are picked.
    const Columns needed = input_->pixels() ? Columns(0, input_->layout.width) : Renumber({picks});
    return MakeReader([this, picks = std::move(picks), width = needed.size(),
                       input = Input(*input_, needed), held = SIZE_MAX,
                       pixels = static_cast<const std::byte*>(nullptr)](size_t image, size_t y,
                                                                        std::byte* out) mutable {
      const size_t row = image * input_->layout.height + rows_[y];
      if (std::exchange(held, row) != row) pixels = input.Read(image, rows_[y]);
      CopyPicked(pixels, width, layout.pixel_bytes(), picks, out);
      return out;
    });
  }

  Extent Needs(const Extent& extent) const {
    return {extent.images, Reach(rows_, extent.rows), Reach(columns_, extent.columns)};
  }

 private:
  const std::vector<uint32_t> rows_, columns_;
};

template <typename T>
void CopyChannels(const std::vector<uint32_t>& picks, size_t channels, const std::byte* pixels,
                  size_t count, std::byte* result) {
  for (size_t c = 0, step = picks.size(); c < step; ++c) {
    const T* in = reinterpret_cast<const T*>(pixels) + picks[c];
    T* out = reinterpret_cast<T*>(result) + c;
    for (size_t x = 0; x < count; ++x) out[x * step] = in[x * channels];
  }
}

}  // namespace

StagePtr PickPixels(StagePtr input, std::span<const int32_t> rows,
                    std::span<const int32_t> columns) {
  if (rows.size() > input->layout.height) input = InMemoryIfSmall(std::move(input));
  return std::make_shared<PickStage>(std::move(input), rows, columns);
}

StagePtr PickChannels(StagePtr input, std::span<const int32_t> channels) {
  const Layout from = input->layout;
  const auto copy = from.element_bytes == 1   ? CopyChannels<uint8_t>
                    : from.element_bytes == 2 ? CopyChannels<uint16_t>
                    : from.element_bytes == 4 ? CopyChannels<uint32_t>
                                              : CopyChannels<uint64_t>;
  return MapPixels(std::move(input),
                   {from.element, from.batch, from.height, from.width, channels.size()},
                   [=, picks = Checked(channels, from.channels)](const std::byte* in, size_t count,
                                                                 size_t, Writes, std::byte* out) {
                     copy(picks, from.channels, in, count, out);
                   });
}

}  // namespace pixgraph
