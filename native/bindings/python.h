// What the bindings share. All that Python passes is checked before a kernel sees it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <unistd.h>

#include <span>
#include <stdexcept>

#include "stage.h"
#include "stopping.h"

namespace pixgraph {

namespace nb = nanobind;
using nb::literals::operator""_a;

template <typename T, typename Shape>
using Array = nb::ndarray<T, Shape, nb::c_contig, nb::device::cpu>;

using Transforms = Array<const float, nb::shape<-1, 8>>;
using Boxes = Array<const float, nb::shape<-1, 4>>;
using Indices = Array<const int32_t, nb::ndim<1>>;

// What Python holds of a stage.
struct Handle {
  StagePtr stage;
};

// Python ends a daemon thread that asks for the GIL during shutdown by unwinding its stack, which
// aborts the process at the first noexcept frame. Such a thread sleeps here instead.
[[gnu::noinline]] inline void TakeGil(PyThreadState* state) {
  struct Trap {
    ~Trap() {
      while (armed) pause();
    }
    bool armed = true;
  } trap;
  PyEval_RestoreThread(state);
  trap.armed = false;
}

// Runs the handlers of signals, and looks at the deadline. Either may raise.
inline void AskPythonWhetherToStop(PyThreadState* state) {
  TakeGil(state);
  const auto release = [](PyThreadState*) { PyEval_SaveThread(); };
  const std::unique_ptr<PyThreadState, decltype(release)> held(state);
  if (PyErr_CheckSignals()) throw nb::python_error();
  nb::module_::import_("pixgraph._src.core.deadlines").attr("check")();
}

template <typename Function>
auto WithoutGil(Function function) {
  const std::unique_ptr<PyThreadState, decltype(&TakeGil)> released(PyEval_SaveThread(), TakeGil);
  const Stoppable stoppable([&] { AskPythonWhetherToStop(released.get()); });
  return function();
}

inline bool IsAligned(const void* data, size_t alignment) {
  return reinterpret_cast<uintptr_t>(data) % alignment == 0;
}

template <typename T, typename Shape>
std::span<T> Values(const Array<T, Shape>& array) {
  if (array.size() && !IsAligned(array.data(), sizeof(T))) {
    throw std::invalid_argument("the array is not aligned.");
  }
  return {array.data(), array.size()};
}

void DefineStages(nb::module_& m);
void DefineAlgorithms(nb::module_& m);

}  // namespace pixgraph
