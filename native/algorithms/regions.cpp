#include <stdexcept>

#include "algorithms/algorithms.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {

Buffer LabelRegions(StagePtr images, bool diagonals) {
  constexpr size_t kPieceWords = 1024;
  const Layout layout = images->layout;
  const size_t size = layout.height * layout.width, words = (size + 63) / 64;
  if (layout.channels != 1) throw std::invalid_argument("images must have one channel.");
  if (size > UINT32_MAX) throw std::invalid_argument("an image can have at most 2^32 - 1 pixels.");

  Buffer labels(layout.With(Element::kInt64).bytes());
  if (labels.size() == 0) return labels;
  images = InMemory(std::move(images));
  const RegionKernels& kernels = TargetKernels().regions;
  const Buffer scratch(words * sizeof(PixelBits));
  PixelBits* bits = scratch.data<PixelBits>();

  int64_t regions_before = 0;
  for (size_t image = 0; image < layout.batch; ++image) {
    const std::byte* pixels = images->pixels() + image * layout.image_bytes();
    ForEachPiece(words, kPieceWords, [&](size_t first, size_t last) {
      kernels.mark(layout.element, pixels, size, layout.width, diagonals, first, last, bits);
    });
    const uint32_t runs = kernels.count_runs(bits, words);
    const Buffer regions((size_t{runs} + 1) * sizeof(uint32_t));
    const uint32_t count =
        kernels.join_runs(bits, words, layout.width, runs, regions.data<uint32_t>());
    ForEachPiece(words, kPieceWords, [&](size_t first, size_t last) {
      kernels.paint(bits, size, first, last, regions.data<uint32_t>(), regions_before,
                    labels.data<int64_t>() + image * size);
    });
    regions_before += count;
  }
  return labels;
}

}  // namespace pixgraph
