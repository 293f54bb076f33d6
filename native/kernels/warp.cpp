// One output row of a projective warp, a chunk at a time: first where each pixel comes from, then
// the sampling. Two short loops keep more pixels in flight than one long one would.
#include "kernels/sample.h"
#include "kernels/simd.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

using simd::F32, simd::I32, simd::kLanes, simd::Splat;

// Returns whether any pixel lies on the horizon, where k is 0.
bool Project(const float* transform, const float* xs, float y, Positions& positions) {
  const auto [a0, a1, a2, b0, b1, b2, c0, c1] = *reinterpret_cast<const float (*)[8]>(transform);
  const bool affine = c0 == 0 && c1 == 0;
  I32 on_horizon = {};
  for (size_t i = 0, count = positions.count; i < count; i += kLanes) {
    const F32 x = simd::Load<F32>(xs + i);
    F32 source_x = a0 * x + a1 * y + a2, source_y = b0 * x + b1 * y + b2;
    if (!affine) {
      const F32 k = c0 * x + c1 * y + 1;
      on_horizon |= k == 0;
      source_x /= k;
      source_y /= k;
    }
    simd::Store(source_x, positions.x + i);
    simd::Store(source_y, positions.y + i);
  }
  return simd::Any(on_horizon);
}

// As `fold` in ops/image/warp.py.
void Fold(FillMode mode, int32_t size, size_t count, float* positions) {
  const float length = float(size), last = float(size - 1);
  for (size_t i = 0; i < count; i += kLanes) {
    F32 position = simd::Load<F32>(positions + i);
    const I32 before = position < 0;
    const I32 after = position > last;
    if (!simd::Any(before | after)) continue;
    position = simd::Clamp(position, Splat<F32>(-0x1p62f), Splat<F32>(0x1p62f));
    if (mode == FillMode::kReflect && size > 1) {
      const float period = 2 * length;
      const F32 phase = position - period * simd::Trunc(position / period);
      const F32 from_before = phase < -length ? phase + period : -phase - 1;
      const F32 from_after = phase >= length ? period - phase - 1 : phase;
      position = before ? from_before : after ? from_after : position;
    } else if (mode == FillMode::kWrap && size > 1) {
      const F32 turns = simd::Trunc(position / last) + simd::ToFloat(before);
      position = (before | after) ? position - length * turns : position;
    }
    simd::Store(simd::Clamp(position, F32{}, Splat<F32>(size > 0 ? last : 0)), positions + i);
  }
}

void FoldBoth(const Warp& warp, Positions& positions) {
  if (warp.fill_mode == FillMode::kConstant) return;
  Fold(warp.fill_mode, warp.whole_width, positions.count, positions.x);
  Fold(warp.fill_mode, warp.whole_height, positions.count, positions.y);
}

bool IsOnHorizon(const Warp& warp, float x, float y) {
  return warp.transform[6] * x + warp.transform[7] * y + 1 == 0;
}

void FillHorizon(const Warp& warp, const float* xs, size_t count, float y, std::byte* out) {
  for (size_t i = 0; i < count; ++i) {
    if (IsOnHorizon(warp, xs[i], y)) {
      std::memcpy(out + i * warp.result_bytes, warp.fill_pixel, warp.result_bytes);
    }
  }
}

void WarpRow(const Warp& warp, const float* xs, size_t count, float y, std::byte* out) {
  const Sampler sample = ChooseSampler(warp);
  Positions positions;
  for (size_t x = 0; x < count; x += kChunk, out += kChunk * warp.result_bytes) {
    positions.count = simd::AtMost(count - x, kChunk);
    const bool meets_horizon = Project(warp.transform, xs + x, y, positions);
    FoldBoth(warp, positions);
    sample(warp, positions, out);
    if (meets_horizon) FillHorizon(warp, xs + x, positions.count, y, out);
  }
}

void Locate(const Warp& warp, const float* xs, size_t count, float y, const Located& out) {
  Positions positions;
  for (size_t x = 0; x < count; x += kChunk) {
    positions.count = simd::AtMost(count - x, kChunk);
    const auto copy_to = [&](float* to_x, float* to_y) {
      std::memcpy(to_x + x, positions.x, positions.count * sizeof(float));
      std::memcpy(to_y + x, positions.y, positions.count * sizeof(float));
    };
    const bool meets_horizon = Project(warp.transform, xs + x, y, positions);
    copy_to(out.unfolded_x, out.unfolded_y);
    FoldBoth(warp, positions);
    copy_to(out.x, out.y);
    for (size_t i = x; meets_horizon && i < x + positions.count; ++i) {
      if (IsOnHorizon(warp, xs[i], y)) out.x[i] = __builtin_nanf("");
    }
  }
}

void Reach(const Warp& warp, const float* xs, size_t count, float y, Bounds& bounds) {
  F32 top = Splat<F32>(bounds.top), left = Splat<F32>(bounds.left);
  F32 bottom = Splat<F32>(bounds.bottom), right = Splat<F32>(bounds.right);
  const float height = float(warp.whole_height), width = float(warp.whole_width);
  Positions positions;
  for (size_t first = 0; first < count; first += kChunk) {
    positions.count = simd::AtMost(count - first, kChunk);
    Project(warp.transform, xs + first, y, positions);
    FoldBoth(warp, positions);
    for (size_t i = 0; i < positions.count; i += kLanes) {
      const F32 across = simd::Load<F32>(positions.x + i), down = simd::Load<F32>(positions.y + i);
      const I32 near = (across >= -1) & (across <= width) & (down >= -1) & (down <= height);
      top = simd::AtMost(top, near ? down : top), left = simd::AtMost(left, near ? across : left);
      bottom = simd::AtLeast(bottom, near ? down : bottom);
      right = simd::AtLeast(right, near ? across : right);
    }
  }
  for (size_t lane = 0; lane < kLanes; ++lane) {
    bounds = {simd::AtMost(bounds.top, top[lane]), simd::AtMost(bounds.left, left[lane]),
              simd::AtLeast(bounds.bottom, bottom[lane]), simd::AtLeast(bounds.right, right[lane])};
  }
}

}  // namespace

constinit const WarpKernels kWarp = {WarpRow, Locate, Reach};

}  // namespace pixgraph::PIXGRAPH_TARGET
