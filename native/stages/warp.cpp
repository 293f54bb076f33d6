#include <algorithm>
#include <cmath>
#include <mutex>
#include <stdexcept>
#include <tuple>

#include "stages/stages.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

// Any output row may read any input pixel, so the input is kept in memory. If it is too large, each
// part of the output gets a window on it, of this size at most.
constexpr size_t kWindowBytes = size_t{8} << 20;
// A warp that repeats its input, as a mosaic or a wrapped horizon does, could take hours so. Once
// its windows have cost this many times its input and output, the input is kept after all.
constexpr size_t kMostWaste = 4;
constexpr size_t kBytesWorthAPart = 64 << 10;
constexpr size_t kSurveyedRows = 32;
constexpr size_t kWholeFloats = 1 << 24;

std::vector<float> AsFloats(const Columns& columns) {
  std::vector<float> xs(columns.size() + kMaxLanes);
  for (size_t i = 0; i < xs.size(); ++i) xs[i] = float(columns[std::min(i, columns.size() - 1)]);
  return xs;
}

// The pixels that are read for positions from `low` to `high`.
Interval Around(float low, float high, size_t size) {
  if (low > high) return {0, 0};
  return {size_t(std::max(low, 0.0f)), std::min(size_t(std::max(high, 0.0f)) + 2, size)};
}

class WarpStage final : public Stage {
 public:
  WarpStage(StagePtr input, std::span<const float> transforms, size_t height, size_t width,
            Interpolation interpolation, FillMode fill_mode, std::span<const std::byte> fill)
      : Stage(input->layout.Resized(height, width)),
        input_(std::move(input)),
        held_(Extent::Of(input_->layout)),
        transforms_(transforms.begin(), transforms.end()),
        interpolation_(interpolation),
        fill_mode_(fill_mode) {
    for (size_t c = 0; layout.bytes() && c < layout.channels; ++c) {
      fill_pixel_.insert(fill_pixel_.end(), fill.begin(), fill.end());
    }
    const Layout from = input_->layout;
    const bool fills_with_zero = std::ranges::count(fill, std::byte{0}) == std::ssize(fill);
    if (interpolation == Interpolation::kBilinear && fills_with_zero &&
        (from.channels == 1 || from.channels == 3)) {
      std::tie(window_, scale_) = AsScaledBytes(*input_);
      if (window_) return;
    }
    scale_ = 0;
    if (input_->pixels() || from.bytes() <= kMostKeptBytes ||
        std::max(from.height, from.width) >= kWholeFloats) {
      window_ = input_ = InMemory(std::move(input_));
    }
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    return MakeReader([this, count = columns.size(), xs = AsFloats(columns)](size_t image, size_t y,
                                                                             std::byte* out) {
      Warp warp = Geometry(image);
      const Layout& from = window_->layout;
      warp.pixels = window_->pixels() + (image - held_.images.first) * from.image_bytes();
      warp.height = int32_t(from.height), warp.width = int32_t(from.width);
      warp.top = float(held_.rows.first), warp.left = float(held_.columns.first);
      warp.pixel_bytes = from.pixel_bytes(), warp.element = from.element;
      TargetKernels().warp.row(warp, xs.data(), count, float(y), out);
      return out;
    });
  }

  bool in_parts() const override { return !window_; }

  StagePtr Part(const Extent& extent, bool the_least) const override {
    const std::lock_guard lock(account_->mutex);
    const auto part = std::make_shared<WarpStage>(*this);
    if (account_->computed > kMostWaste * (input_->layout.bytes() + account_->served)) {
      if (!account_->whole) account_->whole = InMemory(input_);
      part->window_ = account_->whole;
      return part;
    }
    Extent needed = Extent::Of(input_->layout);
    needed.images = extent.images;
    if (!Fits(needed) && extent.images.size() == 1) needed = Reach(extent, !the_least);
    if (!Fits(needed) && !the_least) return nullptr;
    part->window_ = InMemory(*input_, part->held_ = needed);
    account_->computed += part->window_->layout.bytes() + kBytesWorthAPart;
    account_->served += extent.Within(layout).bytes();
    return part;
  }

 private:
  // The bytes in the windows so far, and in the parts that they were for.
  struct Account {
    std::mutex mutex;
    size_t computed = 0, served = 0;
    StagePtr whole;
  };

  Warp Geometry(size_t image) const {
    Warp warp = {};
    warp.channels = int32_t(layout.channels);
    warp.whole_height = int32_t(input_->layout.height);
    warp.whole_width = int32_t(input_->layout.width);
    warp.result_bytes = layout.pixel_bytes();
    warp.scale = scale_;
    warp.transform = &transforms_[transforms_.size() == 8 ? 0 : 8 * image];
    warp.interpolation = interpolation_;
    warp.fill_mode = fill_mode_;
    warp.fill_pixel = fill_pixel_.data();
    return warp;
  }

  bool Fits(const Extent& window) const {
    return window.Within(input_->layout).bytes() <= kWindowBytes;
  }

  // Returns what part of one image reads. Every position is computed, since folds, rounding and the
  // horizon leave no shortcut. It `may_stop` as soon as that is too much.
  Extent Reach(const Extent& part, bool may_stop) const {
    const Warp warp = Geometry(part.images.first);
    const std::vector<float> xs = AsFloats(Columns(part.columns.first, part.columns.size()));
    Bounds all = {INFINITY, INFINITY, -INFINITY, -INFINITY};
    const auto window = [&] {
      return Extent{part.images, Around(all.top, all.bottom, input_->layout.height),
                    Around(all.left, all.right, input_->layout.width)};
    };
    // The first and the last row mostly tell whether it is too much.
    for (const size_t y : {part.rows.first, part.rows.last - 1}) {
      TargetKernels().warp.reach(warp, xs.data(), part.columns.size(), float(y), all);
    }
    if (may_stop && !Fits(window())) return window();
    std::mutex mutex;
    ForEachPiece(part.rows.size(), kSurveyedRows, [&, ends = all](size_t first, size_t last) {
      Bounds own = ends;
      for (size_t y = part.rows.first + first; y < part.rows.first + last; ++y) {
        TargetKernels().warp.reach(warp, xs.data(), part.columns.size(), float(y), own);
      }
      const std::lock_guard lock(mutex);
      all = {std::min(all.top, own.top), std::min(all.left, own.left),
             std::max(all.bottom, own.bottom), std::max(all.right, own.right)};
    });
    return window();
  }

  StagePtr input_, window_;
  Extent held_;  // The part of the input that the window has.
  float scale_ = 0;
  const std::vector<float> transforms_;
  const Interpolation interpolation_;
  const FillMode fill_mode_;
  std::vector<std::byte> fill_pixel_;
  const std::shared_ptr<Account> account_ = std::make_shared<Account>();
};

}  // namespace

StagePtr WarpImages(StagePtr input, std::span<const float> transforms, size_t height, size_t width,
                    Interpolation interpolation, FillMode fill_mode,
                    std::span<const std::byte> fill) {
  const Element element = input->layout.element;
  if (transforms.size() % 8 ||
      (transforms.size() != 8 && transforms.size() / 8 != input->layout.batch)) {
    throw std::invalid_argument("transforms must hold 8 numbers, or 8 for each image.");
  }
  if (fill.size() != input->layout.element_bytes)
    throw std::invalid_argument("fill must be one element.");

  if (interpolation == Interpolation::kNearest || element == Element::kUint8 ||
      element == Element::kFloat32) {
    return std::make_shared<WarpStage>(std::move(input), transforms, height, width, interpolation,
                                       fill_mode, fill);
  }
  // Blending is done in float32 whatever the type, so the rarer types go through it.
  float wide_fill;
  const std::vector<std::byte> aligned(fill.begin(), fill.end());
  TargetKernels().convert.to_float(element, aligned.data(), 1, &wide_fill);
  return Convert(WarpImages(Convert(std::move(input), Element::kFloat32), transforms, height, width,
                            interpolation, fill_mode, std::as_bytes(std::span(&wide_fill, 1))),
                 element);
}

}  // namespace pixgraph
