// Functions of single pixels. A run of them is one stage, so that what passes between them stays
// in the first level of the cache.
#include <algorithm>
#include <cmath>

#include "stages/stages.h"

namespace pixgraph {
namespace {

constexpr size_t kChunkBytes = 6 << 10;

class MapStage final : public Chained<MapStage> {
 public:
  MapStage(StagePtr input, const Layout& layout, PixelFunction function, float scale)
      : Chained(layout, input), widest_(layout.pixel_bytes()) {
    const auto* earlier = dynamic_cast<const MapStage*>(input.get());
    if (earlier) {
      input_ = earlier->input_;
      functions_ = earlier->functions_;
      widest_ = std::max(widest_, earlier->widest_);
    }
    functions_.push_back(std::make_shared<PixelFunction>(std::move(function)));
    // Two multiplications round twice, and so are not one.
    const bool follows_bytes =
        earlier ? earlier->byte_scale_ == 1 : input->layout.element == Element::kUint8;
    byte_scale_ = follows_bytes && input_->pixels() && std::isfinite(scale) ? scale : 0;
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    const size_t count = columns.size(), last = functions_.size() - 1;
    // Whole vectors of pixels, so that only the end of a row has a ragged one.
    const size_t fitting = kChunkBytes / widest_;
    const size_t chunk =
        last ? std::max<size_t>(fitting > 32 ? fitting / 32 * 32 : fitting, 1) : count;
    const size_t half = last ? (chunk * widest_ + 63) / 64 * 64 : 0;
    return MakeReader([=, this, input = Input(*input_, columns), scratch = Buffer(2 * half)](
                          size_t image, size_t y, std::byte* out) mutable {
      const std::byte* const row = input.Read(image, y);
      for (size_t x = 0; x < count; x += chunk) {
        const size_t pixels = std::min(chunk, count - x);
        const std::byte* in = row + x * input_->layout.pixel_bytes();
        for (size_t at = 0; at < last; ++at) {
          std::byte* const between = scratch.data() + at % 2 * half;
          (*functions_[at])(in, pixels, image, Writes::kCached, between);
          in = between;
        }
        (*functions_[last])(in, pixels, image, writes, out + x * layout.pixel_bytes());
      }
      return out;
    });
  }

  Extent Needs(const Extent& extent) const { return extent; }

  std::pair<StagePtr, float> AsScaledBytes() const {
    return {byte_scale_ > 0 ? input_ : nullptr, byte_scale_};
  }

 private:
  std::vector<std::shared_ptr<const PixelFunction>> functions_;
  size_t widest_;  // Bytes in a pixel, after any of the functions.
  float byte_scale_;
};

}  // namespace

StagePtr MapPixels(StagePtr input, const Layout& layout, PixelFunction function, float scale) {
  return std::make_shared<MapStage>(std::move(input), layout, std::move(function), scale);
}

std::pair<StagePtr, float> AsScaledBytes(const Stage& stage) {
  const auto* map = dynamic_cast<const MapStage*>(&stage);
  return map ? map->AsScaledBytes() : std::pair(StagePtr(), 0.0f);
}

}  // namespace pixgraph
