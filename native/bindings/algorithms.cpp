// The functions that compute a whole result at once. They release the GIL meanwhile.
#include "algorithms/algorithms.h"

#include <cmath>

#include "bindings/python.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

template <typename T, size_t kRank>
using Ranked = Array<T, nb::ndim<kRank>>;

template <typename Result, typename... Arguments>
auto Released(Result (*function)(Arguments...)) {
  return [=](Arguments... arguments) { return WithoutGil([&] { return function(arguments...); }); };
}

Buffer Pack(const nb::ndarray<const uint8_t, nb::ndim<4>, nb::device::cpu>& bytes) {
  if (bytes.shape(3) > 1 && bytes.stride(3) != 1)
    throw std::invalid_argument("each pixel must be contiguous.");
  return PackPixels({reinterpret_cast<const std::byte*>(bytes.data()),
                     {bytes.shape(0), bytes.shape(1), bytes.shape(2)},
                     {bytes.stride(0), bytes.stride(1), bytes.stride(2)},
                     bytes.shape(3)});
}

void Match(const Ranked<const float, 2>& distances, int64_t limit,
           const Ranked<int32_t, 1>& row_to_column, const Ranked<int32_t, 1>& column_to_row) {
  const size_t rows = distances.shape(0), columns = distances.shape(1);
  if (row_to_column.size() != rows || column_to_row.size() != columns || rows > INT32_MAX ||
      columns > INT32_MAX) {
    throw std::invalid_argument("the outputs must have the matrix's sizes, each below 2^31.");
  }
  MatchGreedily(Values(distances).data(), limit, Values(row_to_column), Values(column_to_row));
}

// The shapes are those of `suppress` and `Kept` in ops/image/greedy.py.
void SuppressClasses(const Array<const float, nb::shape<-1, -1, -1, 4>>& boxes,
                     const Ranked<const float, 3>& scores, float iou_threshold,
                     float score_threshold, float sigma, const Ranked<int32_t, 3>& indices,
                     const Ranked<float, 3>& final_scores, const Ranked<int32_t, 2>& counts) {
  const size_t batch = scores.shape(0), count = scores.shape(1), classes = scores.shape(2);
  const size_t versions = boxes.shape(2), limit = indices.shape(2);
  if (boxes.shape(0) != batch || boxes.shape(1) != count ||
      (versions != 1 && versions != classes) || count > INT32_MAX ||
      counts.size() != CheckedProduct({batch, classes}) ||
      indices.size() != CheckedProduct({batch, classes, limit}) ||
      final_scores.size() != indices.size()) {
    throw std::invalid_argument("the boxes, the scores and the results must have matching shapes.");
  }
  ForEachPiece(limit && count ? counts.size() : 0, 1, [&](size_t list, size_t) {
    const size_t image = list / classes, kind = list % classes;
    const float* first_box = &Values(boxes)[4 * (image * count * versions + kind % versions)];
    Values(counts)[list] = int32_t(SuppressBoxes(
        {first_box, 4 * versions}, {&Values(scores)[image * count * classes + kind], classes},
        count, {iou_threshold, score_threshold, sigma},
        Values(indices).subspan(list * limit, limit), &Values(final_scores)[list * limit]));
  });
}

std::vector<int32_t> SuppressByMatrix(const Ranked<const float, 2>& overlaps,
                                      const Ranked<const float, 1>& scores, size_t limit,
                                      float overlap_threshold, float score_threshold) {
  if (overlaps.shape(0) != scores.size() || overlaps.shape(1) != scores.size()) {
    throw std::invalid_argument("overlaps must have a row and a column for each score.");
  }
  return SuppressOverlaps(Values(overlaps).data(), Values(scores), limit,
                          {overlap_threshold, score_threshold, 0});
}

}  // namespace

void DefineAlgorithms(nb::module_& m) {
  const auto define = [&]<typename... Names>(const char* name, auto function, Names... names) {
    m.def(name, Released(+function), names...);
  };
  define(
      "label_regions",
      [](const Handle& input, bool diagonals) { return LabelRegions(input.stage, diagonals); },
      "images"_a, "diagonals"_a);
  define(
      "distances_to_zero",
      [](const Handle& input, Element element, double if_none) {
        return DistancesToZero(input.stage, element, if_none);
      },
      "images"_a, "element"_a, "if_none"_a);
  define("pack_pixels", Pack, "pixel_bytes"_a.noconvert());
  define("match_greedily", Match, "distances"_a, "limit"_a, "row_to_column"_a.noconvert(),
         "column_to_row"_a.noconvert());
  define("suppress_boxes", SuppressClasses, "boxes"_a, "scores"_a, "iou_threshold"_a,
         "score_threshold"_a, "sigma"_a, "indices"_a.noconvert(), "final_scores"_a.noconvert(),
         "counts"_a.noconvert());
  define("suppress_overlaps", SuppressByMatrix, "overlaps"_a, "scores"_a, "limit"_a,
         "overlap_threshold"_a, "score_threshold"_a);
  define(
      "resample",
      [](const Handle& input, const Handle& points) { return Resample(input.stage, points.stage); },
      "images"_a, "points"_a);
  define(
      "resample_grad",
      [](const Handle& input, const Handle& points, const Handle& grads) {
        return ResampleGrad(input.stage, points.stage, grads.stage);
      },
      "images"_a, "points"_a, "grads"_a);
  define(
      "warp_grad_images",
      [](const Handle& grads, const Transforms& transforms, size_t height, size_t width,
         Interpolation interpolation, FillMode fill_mode) {
        return WarpGradImages(grads.stage, Values(transforms), height, width, interpolation,
                              fill_mode);
      },
      "grads"_a, "transforms"_a, "height"_a, "width"_a, "interpolation"_a, "fill_mode"_a);
  define(
      "warp_grad_transforms",
      [](const Handle& grads, const Handle& input, const Transforms& transforms, FillMode fill_mode,
         float fill) {
        return WarpGradTransforms(grads.stage, input.stage, Values(transforms), fill_mode, fill);
      },
      "grads"_a, "images"_a, "transforms"_a, "fill_mode"_a, "fill"_a);
  define(
      "crop_grad_images",
      [](const Handle& grads, const Boxes& boxes, const Indices& images, size_t batch,
         size_t height, size_t width, Interpolation interpolation) {
        return CropGradImages(grads.stage, Values(boxes), Values(images), batch, height, width,
                              interpolation);
      },
      "grads"_a, "boxes"_a, "box_images"_a, "batch"_a, "height"_a, "width"_a, "interpolation"_a);
  define(
      "crop_grad_boxes",
      [](const Handle& grads, const Handle& input, const Boxes& boxes, const Indices& images,
         bool on_centres) {
        return CropGradBoxes(grads.stage, input.stage, Values(boxes), Values(images), on_centres);
      },
      "grads"_a, "images"_a, "boxes"_a, "box_images"_a, "on_centres"_a);
  define(
      "take_sines",
      [](const Ranked<float, 2>& values) {
        for (float& x : Values(values)) x = std::sin(x);
      },
      "values"_a.noconvert());
  define(
      "philox",
      [](uint64_t key, uint64_t low, uint64_t high, uint64_t stride,
         const Array<uint32_t, nb::shape<-1, 4>>& words) {
        Philox(key, low, high, stride, Values(words));
      },
      "key"_a, "counter_low"_a, "counter_high"_a, "stride"_a, "words"_a.noconvert());
}

}  // namespace pixgraph
