// As ops/image/resampler.py.
#include <algorithm>

#include "algorithms/algorithms.h"
#include "algorithms/cell.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

template <typename T>
struct Sampling {
  Sampling(const StagePtr& images, const StagePtr& points)
      : images(images),
        points(points),
        count(points->layout.height * points->layout.width),
        result(images->layout.element, images->layout.batch, points->layout.height,
               points->layout.width, images->layout.channels) {
    if (points->layout.batch != result.batch || points->layout.channels != 2) {
      throw std::invalid_argument("each image must have points of two numbers.");
    }
  }

  // Calls `visit(cell, weights)` unless the point touches no pixel, and tells whether it did.
  bool At(size_t point, auto visit) const {
    const T x = points.Row(0)[2 * point], y = points.Row(0)[2 * point + 1];
    if (!(x > -1 && x < T(images.layout.width) && y > -1 && y < T(images.layout.height)))
      return false;
    const auto next_whole = [](T at) { return at < 0 ? 0 : T(int64_t(at) + 1); };
    const T left = next_whole(x) - x, top = next_whole(y) - y;
    const T weights[] = {left * top, (1 - left) * top, left * (1 - top), (1 - left) * (1 - top)};
    visit(Cell<T>(x, y, images.layout), weights);
    return true;
  }

  const Images<T> images, points;
  const size_t count;  // Of points in an image.
  const Layout result;
};

template <typename T>
Buffer ResampleAs(const Sampling<T>& sampling) {
  constexpr size_t kPiecePoints = 1 << 13;
  Buffer result(sampling.result.bytes());
  ForEachPiece(
      sampling.result.batch * sampling.count, kPiecePoints, [&](size_t first, size_t last) {
        WithChannels(sampling.result.channels, [&](auto channels) {
          for (size_t point = first; point < last; ++point) {
            const T* image = sampling.images.Row(point / sampling.count);
            T* out = result.data<T>() + point * channels;
            const bool touches = sampling.At(point, [&](const Cell<T>& cell, const T(&weights)[4]) {
              for (size_t c = 0; c < channels; ++c) {
                const auto term = [&](int corner) {
                  return weights[corner] * cell.Read(image, corner, c, 0);
                };
                out[c] = term(0) + term(3) + term(2) + term(1);
              }
            });
            if (!touches) std::fill_n(out, size_t{channels}, 0);
          }
        });
      });
  return result;
}

template <typename T>
std::pair<Buffer, Buffer> ResampleGradAs(const Sampling<T>& sampling, const Images<T>& grads) {
  if (grads.layout != sampling.result)
    throw std::invalid_argument("each sample must have a gradient.");
  const Layout& layout = sampling.images.layout;
  Buffer by_images(layout.bytes()), by_points(sampling.points.layout.bytes());
  const bool is_empty = !by_images.size() && !by_points.size();  // Even with billions of images.
  ForEachPiece(is_empty ? 0 : layout.batch, 1, [&](size_t image, size_t) {
    const size_t size = layout.image_bytes() / sizeof(T);
    T* by_image = by_images.data<T>() + image * size;
    std::fill_n(by_image, size, 0);
    WithChannels(layout.channels, [&](auto channels) {
      for (size_t point = image * sampling.count; point < (image + 1) * sampling.count; ++point) {
        const T* g = grads.Row(0) + point * channels;
        typename Cell<T>::Slopes slopes;
        sampling.At(point, [&](const Cell<T>& cell, const T(&weights)[4]) {
          cell.Spread(g, channels, weights, by_image);
          slopes = cell.SlopesOf(g, channels, sampling.images.Row(image), 0);
        });
        by_points.data<T>()[2 * point] = slopes.by_x;
        by_points.data<T>()[2 * point + 1] = slopes.by_y;
      }
    });
  });
  return {std::move(by_images), std::move(by_points)};
}

}  // namespace

Buffer Resample(const StagePtr& images, const StagePtr& points) {
  if (images->layout.element == Element::kFloat64) return ResampleAs<double>({images, points});
  return ResampleAs<float>({images, points});
}

std::pair<Buffer, Buffer> ResampleGrad(const StagePtr& images, const StagePtr& points,
                                       const StagePtr& grads) {
  if (images->layout.element == Element::kFloat64) {
    return ResampleGradAs({images, points}, Images<double>(grads));
  }
  return ResampleGradAs({images, points}, Images<float>(grads));
}

}  // namespace pixgraph
