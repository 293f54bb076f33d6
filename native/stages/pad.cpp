#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "stages/stages.h"

namespace pixgraph {
namespace {

// Returns the part of `outputs` that is not border, counted in the input.
Interval Inside(Interval outputs, size_t before, size_t size) {
  const auto inside = [=](size_t at) { return std::clamp(at, before, before + size) - before; };
  return Interval{inside(outputs.first), inside(outputs.last)}.OrAny();
}

class PadStage final : public Chained<PadStage> {
 public:
  PadStage(StagePtr input, const Layout& layout, size_t top, size_t left,
           std::span<const std::byte> fill)
      : Chained(layout, std::move(input)),
        top_(top),
        left_(left),
        fill_(fill.begin(), fill.end()) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    const size_t pixel_bytes = layout.pixel_bytes();
    size_t before = 0;
    std::vector<uint32_t> inside;
    for (size_t x = 0; x < columns.size(); ++x) {
      before += columns[x] < left_;
      if (columns[x] - left_ < input_->layout.width) inside.push_back(uint32_t(columns[x] - left_));
    }
    std::vector<std::byte> border(columns.size() * pixel_bytes);
    for (size_t at = 0; at < border.size(); ++at) border[at] = fill_[at & (fill_.size() - 1)];
    const size_t start = before * pixel_bytes, stop = start + inside.size() * pixel_bytes;
    auto reader = inside.empty() ? nullptr : input_->Open(Columns(std::move(inside)), writes);
    return MakeReader([=, this, border = std::move(border), reader = std::move(reader)](
                          size_t image, size_t y, std::byte* out) -> const std::byte* {
      if (!reader || y - top_ >= input_->layout.height) return border.data();
      const std::byte* pixels = reader->Read(image, y - top_, out + start);
      if (pixels != out + start) std::memcpy(out + start, pixels, stop - start);
      std::memcpy(out, border.data(), start);
      std::memcpy(out + stop, border.data(), border.size() - stop);
      return out;
    });
  }

  Extent Needs(const Extent& extent) const {
    const Layout& from = input_->layout;
    return {extent.images, Inside(extent.rows, top_, from.height),
            Inside(extent.columns, left_, from.width)};
  }

 private:
  const size_t top_, left_;
  const std::vector<std::byte> fill_;
};

}  // namespace

StagePtr Pad(StagePtr input, size_t top, size_t bottom, size_t left, size_t right,
             std::span<const std::byte> fill) {
  const Layout from = input->layout;
  if (fill.size() != from.element_bytes || !from.bytes() ||
      std::max({top, bottom, left, right}) > INT32_MAX) {
    throw std::invalid_argument("padding takes an image, one element and borders below 2^31.");
  }
  const Layout layout = from.Resized(top + from.height + bottom, left + from.width + right);
  return std::make_shared<PadStage>(std::move(input), layout, top, left, fill);
}

}  // namespace pixgraph
