// As ops/image/warp_gradients.py. The positions come from the warp's own kernel, so the two agree
// to the last bit on which pixels are read.
#include <algorithm>
#include <array>
#include <cmath>

#include "algorithms/algorithms.h"
#include "algorithms/cell.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

// Where one output row after another reads its image. It belongs to one thread.
class Locator {
 public:
  Locator(const Layout& images, size_t width, FillMode fill_mode)
      : images_(images),
        width_(width),
        room_(width + kMaxLanes),
        fill_mode_(fill_mode),
        memory_(5 * room_) {
    for (size_t x = 0; x < width; ++x) memory_[x] = float(x);
  }

  // Calls `visit(column, x, y)` for the positions that have a tap in the image.
  void ForEach(const float* transform, size_t row, auto visit) {
    Warp warp = {};
    warp.whole_height = int32_t(images_.height), warp.whole_width = int32_t(images_.width);
    warp.transform = transform, warp.fill_mode = fill_mode_;
    const Located at = located();
    TargetKernels().warp.locate(warp, memory_.data(), width_, float(row), at);
    const double width = double(images_.width), height = double(images_.height);
    for (size_t i = 0; i < width_; ++i) {
      const float x = at.x[i], y = at.y[i];
      if (x >= -1 && x < width && y >= -1 && y < height) visit(i, x, y);
    }
  }

  Located located() {
    float* first = memory_.data() + room_;
    return {first, first + room_, first + 2 * room_, first + 3 * room_};
  }

 private:
  const Layout images_;
  const size_t width_, room_;
  const FillMode fill_mode_;
  std::vector<float> memory_;
};

// Returns how many numbers lie between the transforms of one image and the next.
size_t TransformStride(std::span<const float> transforms, const Layout& grads) {
  if (transforms.size() != 8 && transforms.size() != CheckedProduct({8, grads.batch})) {
    throw std::invalid_argument("transforms must hold 8 numbers, or 8 for each image.");
  }
  return transforms.size() == 8 ? 0 : 8;
}

float ThroughFold(float g, float position, float folded, size_t size, FillMode fill_mode) {
  if (fill_mode == FillMode::kConstant) return g;
  if (folded >= float(size - 1) || (folded == 0 && position != 0)) return 0;
  if (fill_mode != FillMode::kReflect || position == folded) return g;
  return std::fmod(std::floor((position + 0.5f) / float(size)), 2.0f) != 0 ? -g : g;
}

}  // namespace

Buffer WarpGradImages(const StagePtr& stage, std::span<const float> transforms, size_t height,
                      size_t width, Interpolation interpolation, FillMode fill_mode) {
  const Images<float> grads(stage);
  const Layout layout = grads.layout.Resized(height, width);
  const size_t stride = TransformStride(transforms, layout),
               size = layout.image_bytes() / sizeof(float);
  Buffer result(layout.bytes());
  if (result.size() == 0) return result;

  // One thread does a whole image, since any output pixel may add to any of its pixels.
  ForEachPiece(layout.batch, 1, [&](size_t image, size_t) {
    float* out = result.data<float>() + image * size;
    std::fill_n(out, size, 0);
    if (!grads.layout.bytes()) return;  // It may still have billions of rows or columns.
    Locator locator(layout, grads.layout.width, fill_mode);
    WithChannels(layout.channels, [&](auto channels) {
      for (size_t row = 0; row < grads.layout.height; ++row) {
        const float* g = grads.Row(image, row);
        locator.ForEach(&transforms[image * stride], row, [&](size_t column, float x, float y) {
          const Cell<float> cell(x, y, layout);
          if (interpolation == Interpolation::kBilinear) {
            return cell.Spread(g + column * channels, channels, out);
          }
          // Halves round away from zero.
          const bool right = x < 0 ? x > -0.5f : cell.across >= 0.5f;
          const bool below = y < 0 ? y > -0.5f : cell.down >= 0.5f;
          if (const size_t at = cell.offsets[2 * below + right]; at != cell.kOutside) {
            for (size_t c = 0; c < channels; ++c) out[at + c] += g[column * channels + c];
          }
        });
      }
    });
  });
  return result;
}

std::vector<double> WarpGradTransforms(const StagePtr& grads_stage, const StagePtr& images_stage,
                                       std::span<const float> transforms, FillMode fill_mode,
                                       float fill) {
  constexpr size_t kPieceRows = 32;
  const Images<float> grads(grads_stage), images(images_stage);
  const Layout &layout = images.layout, &warped = grads.layout;
  if (layout.Resized(warped.height, warped.width) != warped) {
    throw std::invalid_argument("each warped pixel must have a gradient.");
  }
  const size_t stride = TransformStride(transforms, layout);

  // Each row has sums of its own, so that the threads do not change the order of the additions.
  std::vector<std::array<double, 8>> rows(warped.bytes() ? warped.batch * warped.height : 0);
  ForEachPiece(layout.bytes() ? rows.size() : 0, kPieceRows, [&](size_t first, size_t last) {
    Locator locator(layout, warped.width, fill_mode);
    const Located at = locator.located();
    for (size_t index = first; index < last; ++index) {
      const size_t image = index / warped.height, row = index % warped.height;
      const float *transform = &transforms[image * stride], *g = grads.Row(image, row);
      double plain[3] = {}, by_column[3] = {};
      WithChannels(layout.channels, [&](auto channels) {
        locator.ForEach(transform, row, [&](size_t column, float x, float y) {
          const auto slopes =
              Cell<float>(x, y, layout)
                  .SlopesOf(g + column * channels, channels, images.Row(image), fill);
          const float far_x = at.unfolded_x[column], far_y = at.unfolded_y[column];
          const double over_k =
              1.0 / (transform[6] * float(column) + transform[7] * float(row) + 1);
          const double by_x = ThroughFold(slopes.by_x, far_x, x, layout.width, fill_mode) * over_k;
          const double by_y = ThroughFold(slopes.by_y, far_y, y, layout.height, fill_mode) * over_k;
          const double terms[] = {by_x, by_y, -(by_x * far_x + by_y * far_y)};
          for (int i = 0; i < 3; ++i)
            plain[i] += terms[i], by_column[i] += terms[i] * double(column);
        });
      });
      const double y = double(row);
      rows[index] = {by_column[0], plain[0] * y, plain[0],     by_column[1],
                     plain[1] * y, plain[1],     by_column[2], plain[2] * y};
    }
  });

  std::vector<double> sums(transforms.size());
  for (size_t index = 0; index < rows.size(); ++index) {
    for (size_t i = 0; i < 8; ++i) sums[index / warped.height * stride + i] += rows[index][i];
  }
  return sums;
}

}  // namespace pixgraph
