// Conversion to and from float32. The compiler makes vectors of these loops.
#include "kernels/elements.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

void ToFloat(Element from, const void* in, size_t count, float* out) {
  WithType(from, [=]<typename T>(T) {
    for (size_t i = 0; i < count; ++i) out[i] = Widen(static_cast<const T*>(in)[i]);
  });
}

void FromFloat(const float* in, size_t count, Element to, void* out) {
  WithType(to, [=]<typename T>(T) {
    for (size_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = Narrow<T>(in[i]);
  });
}

void CastFloat(const float* in, size_t count, Element to, void* out) {
  WithType(to, [=]<typename T>(T) {
    for (size_t i = 0; i < count; ++i) static_cast<T*>(out)[i] = Cast<T>(in[i]);
  });
}

}  // namespace

constinit const ConvertKernels kConvert = {ToFloat, FromFloat, CastFloat};

}  // namespace pixgraph::PIXGRAPH_TARGET
