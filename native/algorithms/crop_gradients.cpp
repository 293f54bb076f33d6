// As the two gradients in ops/image/crop.py.
#include <algorithm>

#include "algorithms/algorithms.h"
#include "algorithms/cell.h"
#include "crop_grid.h"
#include "stages/stages.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

struct Crops {
  Crops(const StagePtr& stage, std::span<const float> corners, std::span<const int32_t> box_images,
        const Layout& images, Interpolation interpolation)
      : grads(stage),
        boxes(corners, box_images, images.batch),
        images(images),
        interpolation(interpolation) {
    if (grads.layout.batch != boxes.size() || grads.layout.channels != images.channels ||
        !images.height || !images.width) {
      throw std::invalid_argument("each box must have a gradient, and an image that is not empty.");
    }
  }

  // Calls `visit(y, x, cell, g)` for the samples inside the image that touch rows [top, bottom).
  void ForEachSample(size_t box, size_t top, size_t bottom, bool widen, auto visit) const {
    const Layout& crops = grads.layout;
    if (!crops.bytes()) return;  // It may still have billions of rows.
    const CropAxis rows = boxes.Axis(box, 0, images.height, crops.height, interpolation);
    const CropAxis columns = boxes.Axis(box, 1, images.width, crops.width, interpolation);
    for (size_t y = 0; y < crops.height; ++y) {
      const auto row = widen ? rows.BetweenTwo(y) : rows.At(y);
      if (!row || row->second < top || row->first >= bottom) continue;
      const auto at = [&](size_t pixel_y, size_t pixel_x) {
        const bool within = pixel_y >= top && pixel_y < bottom;
        return within ? (pixel_y * images.width + pixel_x) * images.channels
                      : Cell<float>::kOutside;
      };
      for (size_t x = 0; x < crops.width; ++x) {
        const auto column = widen ? columns.BetweenTwo(x) : columns.At(x);
        if (!column) continue;
        const Cell<float> cell({at(row->first, column->first), at(row->first, column->second),
                                at(row->second, column->first), at(row->second, column->second)},
                               column->fraction, row->fraction);
        visit(y, x, cell, grads.Row(box, y) + x * images.channels);
      }
    }
  }

  const Images<float> grads;
  const CropBoxes boxes;
  const Layout images;
  const Interpolation interpolation;
};

}  // namespace

Buffer CropGradImages(const StagePtr& grads, std::span<const float> boxes,
                      std::span<const int32_t> box_images, size_t batch, size_t height,
                      size_t width, Interpolation interpolation) {
  const Layout layout(Element::kFloat32, batch, height, width, grads->layout.channels);
  const Crops crops(grads, boxes, box_images, layout, interpolation);
  Buffer result(layout.bytes());
  if (result.size() == 0) return result;

  // A task owns a band of rows, and takes from all the boxes in order.
  constexpr size_t kBands = 16;
  const size_t band_rows = std::max((batch * height + kBands - 1) / kBands, size_t{32});
  const size_t row_size = layout.row_bytes() / sizeof(float);
  ForEachPiece(batch * height, band_rows, [&](size_t first, size_t last) {
    std::fill(result.data<float>() + first * row_size, result.data<float>() + last * row_size, 0);
    WithChannels(layout.channels, [&](auto channels) {
      for (size_t box = 0; box < crops.boxes.size(); ++box) {
        const size_t start = crops.boxes.image(box) * height;
        if (start >= last || start + height <= first) continue;
        float* out = result.data<float>() + start * row_size;
        const auto add = [&](size_t, size_t, const Cell<float>& cell, const float* g) {
          if (interpolation == Interpolation::kBilinear) return cell.Spread(g, channels, out);
          // All four corners are the one pixel, which is within the band.
          for (size_t c = 0; c < channels; ++c) out[cell.offsets[0] + c] += g[c];
        };
        crops.ForEachSample(box, std::max(first, start) - start, last - start, false, add);
      }
    });
  });
  return result;
}

Buffer CropGradBoxes(const StagePtr& grads, const StagePtr& stage, std::span<const float> boxes,
                     std::span<const int32_t> box_images, bool on_centres) {
  const Images<float> images(Convert(stage, Element::kFloat32));
  const Layout& layout = images.layout;
  const Crops crops(grads, boxes, box_images, layout, Interpolation::kBilinear);
  Buffer result(boxes.size_bytes());
  // How much of a sample's position is the second corner's.
  const auto share = [](size_t i, size_t count) {
    return count > 1 ? double(i) / double(count - 1) : 0.5;
  };

  ForEachPiece(crops.boxes.size(), 8, [&](size_t first, size_t last) {
    for (size_t box = first; box < last; ++box) {
      const float* image = images.Row(crops.boxes.image(box));
      double sums[4] = {};
      WithChannels(layout.channels, [&](auto channels) {
        const auto add = [&](size_t y, size_t x, const Cell<float>& cell, const float* g) {
          const auto [by_x, by_y] = cell.SlopesOf(g, channels, image, 0);
          const double down = share(y, grads->layout.height),
                       across = share(x, grads->layout.width);
          sums[0] += by_y * (1 - down), sums[1] += by_x * (1 - across);
          sums[2] += by_y * down, sums[3] += by_x * across;
        };
        crops.ForEachSample(box, 0, layout.height, on_centres, add);
      });
      for (size_t i = 0; i < 4; ++i) {
        const size_t size = i % 2 ? layout.width : layout.height;
        result.data<float>()[4 * box + i] = float(sums[i] * double(size - 1));
      }
    }
  });
  return result;
}

}  // namespace pixgraph
