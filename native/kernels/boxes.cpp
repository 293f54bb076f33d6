// The overlap of one box with a block of others.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::F32, simd::Load, simd::Splat;

uint64_t Overlaps(const Box& box, const BoxBlock& block, size_t count, float threshold,
                  float* ious) {
  uint64_t above = 0;
  for (size_t i = 0; i < count; i += simd::kLanes) {
    const auto shared_side = [&](size_t axis) {
      const F32 low = simd::AtLeast(Load<F32>(block.edges[axis] + i), Splat<F32>(box.edges[axis]));
      const F32 high =
          simd::AtMost(Load<F32>(block.edges[axis + 2] + i), Splat<F32>(box.edges[axis + 2]));
      return simd::AtLeast(high - low, F32{});
    };
    const F32 shared = shared_side(0) * shared_side(1);
    const F32 iou = shared / (box.area + Load<F32>(block.areas + i) - shared);
    simd::Store(iou, ious + i);
    above |= uint64_t{simd::Bits(iou > threshold)} << i;
  }
  return count < kBlockBoxes ? above & ((uint64_t{1} << count) - 1) : above;
}

}  // namespace

constinit const BoxKernels kBoxes = {Overlaps};

}  // namespace pixgraph::PIXGRAPH_TARGET
