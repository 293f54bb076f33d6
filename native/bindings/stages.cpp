// The functions that add a stage to a chain. Those that may run the chain so far release the GIL.
#include "stages/stages.h"

#include "bindings/python.h"

namespace pixgraph {
namespace {

using Pixels = Array<const int32_t, nb::ndim<2>>;
using Weights = Array<const float, nb::ndim<2>>;

Handle MakeWarp(const Handle& input, Transforms transforms, size_t height, size_t width,
                Interpolation interpolation, FillMode fill_mode, nb::bytes fill) {
  const std::span fill_bytes(static_cast<const std::byte*>(fill.data()), fill.size());
  return {WithoutGil([&] {
    return WarpImages(input.stage, Values(transforms), height, width, interpolation, fill_mode,
                      fill_bytes);
  })};
}

Handle MakeCrop(const Handle& input, Boxes boxes, Indices images, size_t height, size_t width,
                Interpolation interpolation, float outside) {
  return {WithoutGil([&] {
    return Crop(input.stage, Values(boxes), Values(images), height, width, interpolation, outside);
  })};
}

Taps TapsOf(const Pixels& pixels, const Weights& weights) {
  return {Values(pixels), Values(weights), pixels.shape(1)};
}

}  // namespace

void DefineStages(nb::module_& m) {
  m.def(
      "convert",
      [](const Handle& input, Element element) { return Handle{Convert(input.stage, element)}; },
      "images"_a, "element"_a);
  m.def("warp", MakeWarp, "images"_a, "transforms"_a, "height"_a, "width"_a, "interpolation"_a,
        "fill_mode"_a, "fill"_a);
  m.def("crop", MakeCrop, "images"_a, "boxes"_a, "box_images"_a, "height"_a, "width"_a,
        "interpolation"_a, "outside"_a);
  m.def(
      "resize_bilinear",
      [](const Handle& input, size_t height, size_t width, bool align_corners, bool half_pixel) {
        return Handle{ResizeBilinear(input.stage, height, width, align_corners, half_pixel)};
      },
      "images"_a, "height"_a, "width"_a, "align_corners"_a, "half_pixel_centers"_a);
  m.def(
      "pick_pixels",
      [](const Handle& input, Indices rows, Indices columns) {
        return Handle{PickPixels(input.stage, Values(rows), Values(columns))};
      },
      "images"_a, "rows"_a, "columns"_a);
  m.def(
      "filter_rows",
      [](const Handle& input, Pixels pixels, Weights weights, float gain) {
        return Handle{FilterRows(input.stage, TapsOf(pixels, weights), gain)};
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
      "adjust_contrast",
      [](const Handle& input, float factor) {
        return Handle{WithoutGil([&] { return AdjustContrast(input.stage, factor); })};
      },
      "images"_a, "factor"_a);
}

}  // namespace pixgraph
