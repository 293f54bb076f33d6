// The functions that add a stage to a chain.
#include "stages/stages.h"

#include "bindings/python.h"

namespace pixgraph {
namespace {

using Pixels = Array<const int32_t, nb::ndim<2>>;
using Weights = Array<const float, nb::ndim<2>>;

// Making a stage may run the chain so far, and so is done without the GIL.
template <typename Make, typename... Arguments>
Handle After(const Handle& input, Make make, const Arguments&... arguments) {
  return {WithoutGil([&] { return make(input.stage, arguments...); })};
}

std::span<const std::byte> BytesOf(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

Taps TapsOf(const Pixels& pixels, const Weights& weights) {
  return {Values(pixels), Values(weights), pixels.shape(1)};
}

void DefineGeometry(nb::module_& m) {
  m.def(
      "warp",
      [](const Handle& input, Transforms transforms, size_t height, size_t width,
         Interpolation interpolation, FillMode fill_mode, nb::bytes fill) {
        return After(input, WarpImages, Values(transforms), height, width, interpolation, fill_mode,
                     BytesOf(fill));
      },
      "images"_a, "transforms"_a, "height"_a, "width"_a, "interpolation"_a, "fill_mode"_a,
      "fill"_a);
  m.def(
      "crop",
      [](const Handle& input, Boxes boxes, Indices images, size_t height, size_t width,
         Interpolation interpolation, float outside) {
        return After(input, Crop, Values(boxes), Values(images), height, width, interpolation,
                     outside);
      },
      "images"_a, "boxes"_a, "box_images"_a, "height"_a, "width"_a, "interpolation"_a, "outside"_a);
  m.def(
      "resize_bilinear",
      [](const Handle& input, size_t height, size_t width, bool align_corners, bool half_pixel) {
        return After(input, ResizeBilinear, height, width, align_corners, half_pixel);
      },
      "images"_a, "height"_a, "width"_a, "align_corners"_a, "half_pixel_centers"_a);
  m.def(
      "pick_pixels",
      [](const Handle& input, Indices rows, Indices columns) {
        return After(input, PickPixels, Values(rows), Values(columns));
      },
      "images"_a, "rows"_a, "columns"_a);
  m.def(
      "choose_images",
      [](const Handle& first, const Handle& second, Indices takes_second) {
        return Handle{ChooseImages(first.stage, second.stage, Values(takes_second))};
      },
      "first"_a, "second"_a, "takes_second"_a);
  m.def(
      "pad",
      [](const Handle& input, size_t top, size_t bottom, size_t left, size_t right,
         nb::bytes fill) {
        return Handle{Pad(input.stage, top, bottom, left, right, BytesOf(fill))};
      },
      "images"_a, "top"_a, "bottom"_a, "left"_a, "right"_a, "fill"_a);
  m.def(
      "filter_rows",
      [](const Handle& input, Pixels pixels, Weights weights, float gain) {
        return After(input, FilterRows, TapsOf(pixels, weights), gain);
      },
      "images"_a, "pixels"_a, "weights"_a, "gain"_a);
  m.def(
      "filter_columns",
      [](const Handle& input, Pixels pixels, Weights weights) {
        return Handle{FilterColumns(input.stage, TapsOf(pixels, weights))};
      },
      "images"_a, "pixels"_a, "weights"_a);
  m.def(
      "correlate",
      [](const Handle& input, Array<const float, nb::ndim<3>> weights) {
        return Handle{Correlate(input.stage, Values(weights), weights.shape(0), weights.shape(1))};
      },
      "images"_a, "weights"_a);
}

void DefineValues(nb::module_& m) {
  m.def(
      "convert",
      [](const Handle& input, Element element) { return Handle{Convert(input.stage, element)}; },
      "images"_a, "element"_a);
  m.def(
      "cast",
      [](const Handle& input, Element element) { return Handle{Cast(input.stage, element)}; },
      "images"_a, "element"_a);
  m.def(
      "calculate",
      [](const Handle& input, Arithmetic op, bool swapped, Weights operands) {
        return Handle{Calculate(input.stage, op, swapped, Values(operands), operands.shape(0))};
      },
      "images"_a, "op"_a, "swapped"_a, "operands"_a);
  m.def(
      "pick_channels",
      [](const Handle& input, Indices channels) {
        return Handle{PickChannels(input.stage, Values(channels))};
      },
      "images"_a, "channels"_a);
  m.def(
      "recolour",
      [](const Handle& input, Colour colour, float amount) {
        return Handle{Recolour(input.stage, colour, amount)};
      },
      "images"_a, "colour"_a, "amount"_a = 0.0f);
  m.def(
      "mix_channels",
      [](const Handle& input, Array<const float, nb::shape<3, 3>> matrix) {
        return Handle{MixChannels(input.stage, Values(matrix).first<9>())};
      },
      "images"_a, "matrix"_a);
  m.def(
      "multiply_pixels",
      [](const Handle& input, Array<const float, nb::shape<3, -1>> matrix) {
        return Handle{MultiplyPixels(input.stage, Values(matrix))};
      },
      "images"_a, "matrix"_a);
  m.def(
      "adjust_contrast",
      [](const Handle& input, float factor) { return After(input, AdjustContrast, factor); },
      "images"_a, "factor"_a);
}

}  // namespace

void DefineStages(nb::module_& m) {
  DefineGeometry(m);
  DefineValues(m);
}

}  // namespace pixgraph
