// Arithmetic between each element of a row and a number for its channel.
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::kLanes, simd::Load, simd::Splat;

// Sets out[i] = function(in[i], its channel's operand), on vectors or on single floats.
template <typename Function>
PIXGRAPH_INLINE void Combine(PerChannel operands, const float* in, size_t count, Writes writes,
                             float* out, Function function) {
  if (operands.channels == 1) {
    return simd::WriteRow(count, writes, out,
                          [=, operand = *operands.values]<typename V>(V, size_t i) {
                            return function(Load<V>(in + i), Splat<V>(operand));
                          });
  }
  const size_t stride = kLanes % operands.channels;
  size_t channel = 0;
  simd::WriteRow(count, writes, out, [&]<typename V>(V, size_t i) {
    const V operand = Load<V>(operands.values + channel);
    channel += sizeof(V) == sizeof(float) ? 1 : stride;
    if (channel >= operands.channels) channel -= operands.channels;
    return function(Load<V>(in + i), operand);
  });
}

void Calculate(Arithmetic op, bool swapped, PerChannel operands, const float* in, size_t count,
               Writes writes, float* out) {
  const auto binary = [=](auto function) {
    if (!swapped) return Combine(operands, in, count, writes, out, function);
    Combine(operands, in, count, writes, out, [=](auto x, auto y) { return function(y, x); });
  };
  const auto unary = [=](auto function) {
    simd::WriteRow(count, writes, out,
                   [=]<typename V>(V, size_t i) { return function(Load<V>(in + i)); });
  };
  switch (op) {
    case Arithmetic::kAdd: return binary([](auto x, auto y) { return x + y; });
    case Arithmetic::kSubtract: return binary([](auto x, auto y) { return x - y; });
    case Arithmetic::kMultiply: return binary([](auto x, auto y) { return x * y; });
    case Arithmetic::kDivide: return binary([](auto x, auto y) { return x / y; });
    // A NaN wins, and of two zeros the second.
    case Arithmetic::kMinimum:
      return binary([](auto x, auto y) { return x != x ? x : simd::AtMost(y, x); });
    case Arithmetic::kMaximum:
      return binary([](auto x, auto y) { return x != x ? x : simd::AtLeast(y, x); });
    case Arithmetic::kAbs: return unary([](auto x) { return simd::Abs(x); });
    case Arithmetic::kNegate: return unary([](auto x) { return -x; });
    case Arithmetic::kSquare: return unary([](auto x) { return x * x; });
    case Arithmetic::kFloor: return unary([](auto x) { return simd::Floor(x); });
    case Arithmetic::kCeil: return unary([](auto x) { return -simd::Floor(-x); });
    case Arithmetic::kRound: return unary([](auto x) { return simd::RoundToEven(x); });
    case Arithmetic::kRoot: return unary([](auto x) { return simd::Root(x); });
  }
}

void Stretch(PerChannel centres, float factor, const float* in, size_t count, Writes writes,
             float* out) {
  Combine(centres, in, count, writes, out,
          [=](auto x, auto centre) { return (x - centre) * factor + centre; });
}

}  // namespace

constinit const ArithmeticKernels kArithmetic = {Calculate, Stretch};

}  // namespace pixgraph::PIXGRAPH_TARGET
