// pixgraph._native: its types, the two ends of a chain of stages, and its settings.
#include <algorithm>

#include "bindings/python.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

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
  nb::enum_<Arithmetic>(m, "Arithmetic")
      .value("ADD", Arithmetic::kAdd)
      .value("SUBTRACT", Arithmetic::kSubtract)
      .value("MULTIPLY", Arithmetic::kMultiply)
      .value("DIVIDE", Arithmetic::kDivide)
      .value("MINIMUM", Arithmetic::kMinimum)
      .value("MAXIMUM", Arithmetic::kMaximum)
      .value("ABS", Arithmetic::kAbs)
      .value("NEGATE", Arithmetic::kNegate)
      .value("SQUARE", Arithmetic::kSquare)
      .value("FLOOR", Arithmetic::kFloor)
      .value("CEIL", Arithmetic::kCeil)
      .value("ROUND", Arithmetic::kRound)
      .value("ROOT", Arithmetic::kRoot);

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
  m.def("source", MakeSource, "array"_a, "element"_a);
  m.def(
      "materialize",
      [](const Handle& last) { return WithoutGil([&] { return Materialize(*last.stage); }); },
      "images"_a);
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
  pixgraph::DefineStages(m);
  pixgraph::DefineAlgorithms(m);
}
