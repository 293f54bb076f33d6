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

}  // namespace

StagePtr AdjustContrast(StagePtr input, float factor) {
  if (input->layout.bytes() == 0) return input;
  const Element element = input->layout.element;
  input = InMemory(Convert(std::move(input), Element::kFloat32));  // It is read twice.
  const Layout layout = input->layout;
  const size_t pixels = layout.height * layout.width, channels = layout.channels;
  const auto* images = reinterpret_cast<const float*>(input->pixels());
  std::vector<float> means(layout.batch * channels);
  for (size_t image = 0; image < layout.batch; ++image) {
    FindMeans(images + image * pixels * channels, pixels, channels, &means[image * channels]);
  }
  auto stretch = [=, centres = Operands(means, layout.batch, layout)](
                     const std::byte* in, size_t count, size_t image, Writes writes,
                     std::byte* out) {
    TargetKernels().arithmetic.stretch(centres.For(image), factor,
                                       reinterpret_cast<const float*>(in), count * channels, writes,
                                       reinterpret_cast<float*>(out));
  };
  return Convert(MapPixels(std::move(input), layout, std::move(stretch)), element);
}

}  // namespace pixgraph
