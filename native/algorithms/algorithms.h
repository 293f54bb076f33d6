// The ops that are not stages, because they scatter or look at a whole input at once. Each
// function, or its binding, checks its arguments, and throws std::invalid_argument.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "stage.h"

namespace pixgraph {

// Images whose pixels are each contiguous, but may lie anywhere. The strides are in bytes.
struct PixelView {
  const std::byte* first;
  size_t sizes[3];
  ptrdiff_t strides[3];
  size_t pixel_bytes;
};

// Returns the pixels in row-major order.
Buffer PackPixels(const PixelView& view);

// Returns an int64 label for each pixel of one-channel images, counting on through the batch.
Buffer LabelRegions(StagePtr images, bool diagonals);

// Returns the distance from each uint8 pixel to a zero, in float32 or float64.
Buffer DistancesToZero(StagePtr images, Element element, double if_none);

// Matches the closest free row and column of a row-major matrix until none is left, or `limit`
// pairs are matched if that is positive. Ties go to the lowest row, then to the lowest column, and
// NaN never matches. The outputs' sizes are the matrix's, and -1 stands for no match.
void MatchGreedily(const float* distances, int64_t limit, std::span<int32_t> row_to_column,
                   std::span<int32_t> column_to_row);

struct SuppressionRules {
  float overlap_threshold, score_threshold;
  float sigma;  // If positive, overlaps lower a score and the overlap threshold is not used.
};

// Every `stride`th value.
struct Strided {
  const float* at(size_t i) const { return first + i * stride; }

  const float* first;
  size_t stride;
};

// Fills in the first of `indices` and `final_scores`, which are equally long, and returns how many.
size_t SuppressBoxes(Strided boxes, Strided scores, size_t count, const SuppressionRules& rules,
                     std::span<int32_t> indices, float* final_scores);

// `overlaps` has a row and a column for each score.
std::vector<int32_t> SuppressOverlaps(const float* overlaps, std::span<const float> scores,
                                      size_t limit, const SuppressionRules& rules);

// `points` has the two channels x and y. All is float32, or all is float64.
Buffer Resample(const StagePtr& images, const StagePtr& points);
// Returns the gradients for the images and for the points.
std::pair<Buffer, Buffer> ResampleGrad(const StagePtr& images, const StagePtr& points,
                                       const StagePtr& grads);

// The gradients below take float32.

Buffer WarpGradImages(const StagePtr& grads, std::span<const float> transforms, size_t height,
                      size_t width, Interpolation interpolation, FillMode fill_mode);
std::vector<double> WarpGradTransforms(const StagePtr& grads, const StagePtr& images,
                                       std::span<const float> transforms, FillMode fill_mode,
                                       float fill);

Buffer CropGradImages(const StagePtr& grads, std::span<const float> boxes,
                      std::span<const int32_t> box_images, size_t batch, size_t height,
                      size_t width, Interpolation interpolation);
// Without `on_centres`, a sample on a pixel's centre has no slope.
Buffer CropGradBoxes(const StagePtr& grads, const StagePtr& images, std::span<const float> boxes,
                     std::span<const int32_t> box_images, bool on_centres);

// Fills `words` with the Philox 4x32-10 blocks at a counter and at each `stride`th after it.
void Philox(uint64_t key, uint64_t counter_low, uint64_t counter_high, uint64_t stride,
            std::span<uint32_t> words);

}  // namespace pixgraph
