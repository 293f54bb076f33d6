// The image ops as stages. Each function checks its arguments, and throws std::invalid_argument.
#pragma once

#include <functional>
#include <span>
#include <utility>

#include "stage.h"

namespace pixgraph {

// Changes `count` pixels of one image, each by itself.
using PixelFunction =
    std::function<void(const std::byte* in, size_t count, size_t image, Writes, std::byte* out)>;

// Functions that follow one another become one stage, which takes a few pixels through them all.
// `scale` is set if the function does no more than multiply by it, or makes floats of bytes.
StagePtr MapPixels(StagePtr input, const Layout& layout, PixelFunction function, float scale = 0);

// If the stage is bytes in memory, as floats times a positive number, returns those two.
std::pair<StagePtr, float> AsScaledBytes(const Stage& stage);

// `values` holds a number, or one for each channel, and does so once or for each image.
class Operands {
 public:
  Operands(std::span<const float> values, size_t images, const Layout& layout);
  PerChannel For(size_t image) const {
    return {&repeated_[each_image_ ? image * (channels_ + kMaxLanes) : 0], channels_};
  }

 private:
  size_t channels_;
  bool each_image_;
  std::vector<float> repeated_;
};

// The input must be float32. With `swapped`, the operand comes first.
StagePtr Calculate(StagePtr input, Arithmetic op, bool swapped, std::span<const float> operands,
                   size_t images);

// One of the two element types must be float32, or they must be the same.
StagePtr Convert(StagePtr input, Element element);
// The same, but integers wrap around where they would saturate.
StagePtr Cast(StagePtr input, Element element);

// Most kernels read uint8 and float32 alone. This converts any other type to float32.
StagePtr AsBytesOrFloats(StagePtr input);

// `transforms` holds eight numbers, or eight for each image. `fill` is one element.
StagePtr WarpImages(StagePtr input, std::span<const float> transforms, size_t height, size_t width,
                    Interpolation interpolation, FillMode fill_mode,
                    std::span<const std::byte> fill);

StagePtr ResizeBilinear(StagePtr input, size_t height, size_t width, bool align_corners,
                        bool half_pixel_centers);

StagePtr PickPixels(StagePtr input, std::span<const int32_t> rows,
                    std::span<const int32_t> columns);

StagePtr PickChannels(StagePtr input, std::span<const int32_t> channels);

StagePtr ChooseImages(StagePtr first, StagePtr second, std::span<const int32_t> takes_second);

// `fill` is one element.
StagePtr Pad(StagePtr input, size_t top, size_t bottom, size_t left, size_t right,
             std::span<const std::byte> fill);

// `each` taps for one output after another. A tap of weight 0 is not read.
struct Taps {
  std::span<const int32_t> pixels;
  std::span<const float> weights;
  size_t each;
};

// These three give float32.
StagePtr FilterRows(StagePtr input, const Taps& taps, float gain);
StagePtr FilterColumns(StagePtr input, const Taps& taps);
// `weights` is [rows, columns, channels]. The result has a pixel wherever the window fits.
StagePtr Correlate(StagePtr input, std::span<const float> weights, size_t rows, size_t columns);

// `boxes` holds y1, x1, y2 and x2 for each, and `images` the image that it is in.
StagePtr Crop(StagePtr input, std::span<const float> boxes, std::span<const int32_t> images,
              size_t height, size_t width, Interpolation interpolation, float outside);

StagePtr MixChannels(StagePtr input, std::span<const float, 9> matrix);

// As MatMul does, on float32 pixels of three channels. `matrix` has three rows of one or three.
StagePtr MultiplyPixels(StagePtr input, std::span<const float> matrix);

// `amount` is the scale of the saturation, or the change of hue in turns.
StagePtr Recolour(StagePtr input, Colour colour, float amount);

StagePtr AdjustContrast(StagePtr input, float factor);

}  // namespace pixgraph
