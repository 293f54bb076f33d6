// The image ops as stages. Each function checks its arguments, and throws std::invalid_argument.
#pragma once

#include <span>

#include "stage.h"

namespace pixgraph {

// One of the two element types must be float32, or they must be the same.
StagePtr Convert(StagePtr input, Element element);

// `transforms` holds eight numbers, or eight for each image. `fill` is one element.
StagePtr WarpImages(StagePtr input, std::span<const float> transforms, size_t height, size_t width,
                    Interpolation interpolation, FillMode fill_mode,
                    std::span<const std::byte> fill);

StagePtr ResizeBilinear(StagePtr input, size_t height, size_t width, bool align_corners,
                        bool half_pixel_centers);

// `amount` is the scale of the saturation, or the change of hue in turns.
StagePtr Recolour(StagePtr input, Colour colour, float amount);

StagePtr AdjustContrast(StagePtr input, float factor);

}  // namespace pixgraph
