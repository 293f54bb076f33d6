// pixgraph._native. Pixels cross as bytes with an element type, since NumPy cannot export bfloat16.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "matching.h"
#include "regions.h"
#include "stages/stages.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

namespace nb = nanobind;

template <typename T, typename Shape>
using Array = nb::ndarray<T, Shape, nb::c_contig, nb::device::cpu>;
using Bytes = nb::ndarray<nb::numpy, uint8_t, nb::ndim<1>>;

// What Python holds of a stage.
struct Handle {
  StagePtr stage;
};

template <typename Function>
auto WithoutGil(Function function) {
  const nb::gil_scoped_release release;
  return function();
}

void CheckAligned(const void* data, size_t alignment) {
  if (reinterpret_cast<uintptr_t>(data) % alignment) {
    throw std::invalid_argument("the array is not aligned.");
  }
}

Bytes ToNumpy(Buffer&& buffer) {
  auto owned = std::make_unique<Buffer>(std::move(buffer));
  const nb::capsule owner(owned.get(), [](void* p) noexcept { delete static_cast<Buffer*>(p); });
  const Buffer* kept = owned.release();
  return Bytes(kept->data(), {kept->size()}, owner);
}

Handle MakeSource(Array<const uint8_t, nb::ndim<1>> bytes, Element element,
                  std::array<size_t, 4> shape) {
  const Layout layout(element, shape[0], shape[1], shape[2], shape[3]);
  if (bytes.size() != layout.bytes())
    throw std::invalid_argument("the bytes do not fit the shape.");
  if (bytes.size()) CheckAligned(bytes.data(), SizeOf(element));
  const auto* pixels = reinterpret_cast<const std::byte*>(bytes.data());
  return {Source(layout, pixels, std::make_shared<decltype(bytes)>(bytes))};
}

Handle MakeWarp(const Handle& input, Array<const float, nb::shape<-1, 8>> transforms, size_t height,
                size_t width, Interpolation interpolation, FillMode fill_mode, nb::bytes fill) {
  if (transforms.size()) CheckAligned(transforms.data(), sizeof(float));
  const std::span fill_bytes(static_cast<const std::byte*>(fill.data()), fill.size());
  return {WithoutGil([&] {
    return WarpImages(input.stage, {transforms.data(), transforms.size()}, height, width,
                      interpolation, fill_mode, fill_bytes);
  })};
}

void Match(Array<const float, nb::ndim<2>> distances, int64_t limit,
           Array<int32_t, nb::ndim<1>> row_to_column, Array<int32_t, nb::ndim<1>> column_to_row) {
  const size_t rows = distances.shape(0), columns = distances.shape(1);
  if (row_to_column.size() != rows || column_to_row.size() != columns || rows > INT32_MAX ||
      columns > INT32_MAX) {
    throw std::invalid_argument("the outputs must have the matrix's sizes, each below 2^31.");
  }
  if (distances.size()) CheckAligned(distances.data(), sizeof(float));
  const nb::gil_scoped_release release;
  MatchGreedily(distances.data(), limit, {row_to_column.data(), rows},
                {column_to_row.data(), columns});
}

void DefineTypes(nb::module_& m) {
  nb::enum_<Element>(m, "Element")
      .value("uint8", Element::kUint8)
      .value("int8", Element::kInt8)
      .value("uint16", Element::kUint16)
      .value("int16", Element::kInt16)
      .value("int32", Element::kInt32)
      .value("int64", Element::kInt64)
      .value("float16", Element::kFloat16)
      .value("bfloat16", Element::kBfloat16)
      .value("float32", Element::kFloat32)
      .value("float64", Element::kFloat64);
  nb::enum_<Interpolation>(m, "Interpolation")
      .value("NEAREST", Interpolation::kNearest)
      .value("BILINEAR", Interpolation::kBilinear);
  nb::enum_<FillMode>(m, "FillMode")
      .value("CONSTANT", FillMode::kConstant)
      .value("NEAREST", FillMode::kNearest)
      .value("REFLECT", FillMode::kReflect)
      .value("WRAP", FillMode::kWrap);
  nb::enum_<Colour>(m, "Colour")
      .value("RGB_TO_HSV", Colour::kRgbToHsv)
      .value("HSV_TO_RGB", Colour::kHsvToRgb)
      .value("ADJUST_HUE", Colour::kAdjustHue)
      .value("ADJUST_SATURATION", Colour::kAdjustSaturation);

  nb::class_<Handle>(m, "Stage")
      .def_prop_ro("element", [](const Handle& self) { return self.stage->layout.element; })
      .def_prop_ro("shape", [](const Handle& self) {
        const Layout& layout = self.stage->layout;
        return nb::make_tuple(layout.batch, layout.height, layout.width, layout.channels);
      });
}

void DefineFunctions(nb::module_& m) {
  using nb::literals::operator""_a;
  m.def("source", MakeSource, "data"_a, "element"_a, "shape"_a);
  m.def("warp", MakeWarp, "images"_a, "transforms"_a, "height"_a, "width"_a, "interpolation"_a,
        "fill_mode"_a, "fill"_a);
  m.def(
      "resize_bilinear",
      [](const Handle& input, size_t height, size_t width, bool align_corners, bool half_pixel) {
        return Handle{ResizeBilinear(input.stage, height, width, align_corners, half_pixel)};
      },
      "images"_a, "height"_a, "width"_a, "align_corners"_a, "half_pixel_centers"_a);
  m.def(
      "recolour",
      [](const Handle& input, Colour colour, float amount) {
        return Handle{Recolour(input.stage, colour, amount)};
      },
      "images"_a, "colour"_a, "amount"_a = 0.0f);
  m.def(
      "adjust_contrast",
      [](const Handle& input, float factor) {
        return Handle{WithoutGil([&] { return AdjustContrast(input.stage, factor); })};
      },
      "images"_a, "factor"_a);
  m.def(
      "materialize",
      [](const Handle& last) {
        return ToNumpy(WithoutGil([&] { return Materialize(*last.stage); }));
      },
      "images"_a);
  m.def(
      "label_regions",
      [](const Handle& input) {
        return ToNumpy(WithoutGil([&] { return LabelRegions(input.stage); }));
      },
      "images"_a);
  m.def("match_greedily", Match, "distances"_a, "limit"_a, "row_to_column"_a.noconvert(),
        "column_to_row"_a.noconvert());

  m.def("num_threads", NumThreads);
  m.def("set_num_threads", SetNumThreads, "count"_a);
  m.def("supported_targets", SupportedTargets);
  m.def("cap_target", CapTarget, "name"_a);
  m.def("target", TargetName);
}

}  // namespace
}  // namespace pixgraph

NB_MODULE(_native, m) {
  // Stages that an exception's traceback holds at exit are not leaks worth a warning.
  nanobind::set_leak_warnings(false);
  pixgraph::DefineTypes(m);
  pixgraph::DefineFunctions(m);
}
