// Reading an image at given positions.
#pragma once

#include "kernels/simd.h"

namespace pixgraph::PIXGRAPH_TARGET {

constexpr size_t kChunk = 256;

// The arrays are set up to the next whole vector after `count`.
struct Positions {
  alignas(simd::F32) float x[kChunk];
  alignas(simd::F32) float y[kChunk];
  size_t count;
};

using Sampler = void (*)(const Warp& warp, const Positions& positions, std::byte* out);

// Returns the sampler for the warp's interpolation, element type and channel count.
Sampler ChooseSampler(const Warp& warp);

}  // namespace pixgraph::PIXGRAPH_TARGET
