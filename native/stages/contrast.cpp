#include <algorithm>

#include "stages/stages.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

// Each element of a stretch of this many pixels has a running sum of its own.
constexpr size_t kStretchPixels = 32;
constexpr size_t kPiecePixels = 1 << 15;

// Sums in float64 and in a fixed order, so that the threads cannot change the result.
void FindMeans(const float* image, size_t pixels, size_t channels, float* means) {
  const ColourKernels& kernels = TargetKernels().colour;
  std::vector<double> partial((pixels + kPiecePixels - 1) / kPiecePixels * channels);
  ForEachPiece(pixels, kPiecePixels, [&](size_t first, size_t last) {
    const size_t stretch = std::min(kStretchPixels, last - first);
    std::vector<double> sums(stretch * channels);
    kernels.accumulate(image + first * channels, (last - first) * channels, sums.size(),
                       sums.data());
    for (size_t i = channels; i < sums.size(); ++i) sums[i] += sums[i - channels];
    std::copy_n(sums.end() - channels, channels, &partial[first / kPiecePixels * channels]);
  });
  for (size_t i = channels; i < partial.size(); ++i) partial[i] += partial[i - channels];
  for (size_t c = 0; c < channels; ++c) {
    means[c] = float(partial[partial.size() - channels + c] / double(pixels));
  }
}

class ContrastStage final : public Stage {
 public:
  ContrastStage(StagePtr input, float factor)
      : Stage(input->layout),
        input_(InMemory(std::move(input))),  // It is read twice.
        factor_(factor),
        means_(layout.batch * layout.channels) {
    const size_t pixels = layout.height * layout.width, channels = layout.channels;
    const auto* images = reinterpret_cast<const float*>(input_->pixels());
    for (size_t image = 0; image < layout.batch; ++image) {
      FindMeans(images + image * pixels * channels, pixels, channels, &means_[image * channels]);
    }
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    std::vector<float> centres(columns.size() * layout.channels);
    return MakeReader([this, writes, input = Input(*input_, columns), centres = std::move(centres),
                       centred_image = SIZE_MAX](size_t image, size_t y, std::byte* out) mutable {
      for (size_t i = 0; centred_image != image && i < centres.size(); i += layout.channels) {
        std::copy_n(&means_[image * layout.channels], layout.channels, &centres[i]);
      }
      centred_image = image;
      TargetKernels().colour.stretch(input.Read<float>(image, y), centres.data(), factor_,
                                     centres.size(), writes, reinterpret_cast<float*>(out));
      return out;
    });
  }

 private:
  const StagePtr input_;
  const float factor_;
  std::vector<float> means_;
};

}  // namespace

StagePtr AdjustContrast(StagePtr input, float factor) {
  if (input->layout.bytes() == 0) return input;
  const Element element = input->layout.element;
  return Convert(
      std::make_shared<ContrastStage>(Convert(std::move(input), Element::kFloat32), factor),
      element);
}

}  // namespace pixgraph
