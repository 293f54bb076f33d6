// pixgraph._native: the binding, which checks all that Python passes before a kernel sees it.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <algorithm>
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

// What Python holds of a stage.
struct Handle {
  StagePtr stage;
};

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// aborts the process at the first noexcept frame. Such a thread sleeps here instead.
[[gnu::noinline]] void TakeGil(PyThreadState* state) {
  struct Trap {
    ~Trap() {
      while (armed) pause();
    }
    bool armed = true;
  } trap;
  PyEval_RestoreThread(state);
  trap.armed = false;
}

template <typename Function>
auto WithoutGil(Function function) {
  const std::unique_ptr<PyThreadState, decltype(&TakeGil)> released(PyEval_SaveThread(), TakeGil);
  return function();
}

bool IsAligned(const void* data, size_t alignment) {
  return reinterpret_cast<uintptr_t>(data) % alignment == 0;
}

template <typename Floats>
void CheckAligned(const Floats& array) {
  if (array.size() && !IsAligned(array.data(), sizeof(float))) {
    throw std::invalid_argument("the array is not aligned.");
  }
}

// Lends a Buffer's bytes to NumPy.
int LendBuffer(PyObject* self, Py_buffer* view, int flags) {
  const Buffer* buffer = nb::inst_ptr<Buffer>(self);
  return PyBuffer_FillInfo(view, self, buffer->data(), Py_ssize_t(buffer->size()), false, flags);
}

// A contiguous array's memory, for as long as this lives. It asks for no format, since NumPy has
// none for bfloat16.
struct Borrowed : Py_buffer {
  explicit Borrowed(nb::handle array) {
    if (PyObject_GetBuffer(array.ptr(), this, PyBUF_C_CONTIGUOUS)) throw nb::python_error();
  }
  Borrowed(const Borrowed&) = delete;
  ~Borrowed() {
    const nb::gil_scoped_acquire acquire;
    PyBuffer_Release(this);
  }
};

// The last three axes are height, width and channels, and any before them are the batch.
Handle MakeSource(nb::handle array, Element element) {
  const auto view = std::make_shared<Borrowed>(array);
  size_t sizes[] = {1, 1, 1, 1};
  for (int axis = 0; axis < view->ndim; ++axis) {
    size_t& size = sizes[std::max(axis + 4 - view->ndim, 0)];
    size = CheckedProduct({size, size_t(view->shape[axis])});
  }
  const Layout layout(element, sizes[0], sizes[1], sizes[2], sizes[3]);
  if (size_t(view->len) != layout.bytes()) {
    throw std::invalid_argument("the array's elements have another size than their type.");
  }
  const auto* pixels = static_cast<const std::byte*>(view->buf);
  if (IsAligned(pixels, layout.element_bytes)) return {Source(layout, pixels, view)};
  const auto copy = std::make_shared<Buffer>(layout.bytes());
  std::copy_n(pixels, layout.bytes(), copy->data());
  return {Source(layout, copy->data(), copy)};
}

Handle MakeWarp(const Handle& input, Array<const float, nb::shape<-1, 8>> transforms, size_t height,
                size_t width, Interpolation interpolation, FillMode fill_mode, nb::bytes fill) {
  CheckAligned(transforms);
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
  CheckAligned(distances);
  WithoutGil([&] {
    MatchGreedily(distances.data(), limit, {row_to_column.data(), rows},
                  {column_to_row.data(), columns});
  });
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

  static PyType_Slot buffer_slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(LendBuffer)}, {}};
  nb::class_<Buffer>(m, "Buffer", nb::type_slots(buffer_slots));

  nb::class_<Handle>(m, "Stage")
      .def_prop_ro("element", [](const Handle& self) { return self.stage->layout.element; })
      .def_prop_ro("shape", [](const Handle& self) {
        const Layout& layout = self.stage->layout;
        return std::tuple(layout.batch, layout.height, layout.width, layout.channels);
      });
}

void DefineFunctions(nb::module_& m) {
  using nb::literals::operator""_a;
  m.def("source", MakeSource, "array"_a, "element"_a);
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
      [](const Handle& last) { return WithoutGil([&] { return Materialize(*last.stage); }); },
      "images"_a);
  m.def(
      "label_regions",
      [](const Handle& input) { return WithoutGil([&] { return LabelRegions(input.stage); }); },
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
