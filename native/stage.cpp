#include "stage.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <string>

#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

// A strip is long enough to pay for waking a thread, and short enough to balance the load.
constexpr size_t kStripElements = 1 << 15;
// A thread that takes a new strip recomputes the input rows that it shares with the one above.
constexpr size_t kLeastStripRows = 16;
constexpr size_t kWantedStrips = 16;
// Wider images are cut into tiles, so that the rows in a chain stay in cache.
constexpr size_t kTileColumns = 1 << 14;
constexpr size_t kStreamingBytes = size_t{16} << 20;

class SourceStage final : public Stage {
 public:
  SourceStage(const Layout& layout, const std::byte* pixels, std::shared_ptr<const void> owner)
      : Stage(layout), pixels_(pixels), owner_(std::move(owner)) {}

  const std::byte* pixels() const override { return pixels_; }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    if (!columns.contiguous()) return OpenByRange(*this, columns);
    return MakeReader([first = pixels_ + columns[0] * layout.pixel_bytes(), height = layout.height,
                       stride = layout.row_bytes()](size_t image, size_t y, std::byte*) {
      return first + (image * height + y) * stride;
    });
  }

 private:
  const std::byte* const pixels_;
  const std::shared_ptr<const void> owner_;
};

// An RGB pixel moves in one piece of kPadded bytes, whose spare channel the next pixel overwrites.
template <size_t kBytes, size_t kPadded = kBytes>
void CopyPickedOf(const std::byte* row, size_t width, std::span<const uint32_t> picks,
                  std::byte* out) {
  const std::byte* const last = out + (picks.size() - 1) * kBytes;
  for (const size_t pick : picks) {
    if (pick + 1 < width && out < last) {
      std::memcpy(out, row + pick * kBytes, kPadded);
    } else {
      std::memcpy(out, row + pick * kBytes, kBytes);
    }
    out += kBytes;
  }
}

size_t DivideUp(size_t count, size_t piece) { return (count + piece - 1) / piece; }

size_t SizeOf(Element element) {
  switch (element) {
    case Element::kUint8:
    case Element::kInt8: return 1;
    case Element::kUint16:
    case Element::kInt16:
    case Element::kFloat16:
    case Element::kBfloat16: return 2;
    case Element::kInt32:
    case Element::kFloat32: return 4;
    case Element::kInt64:
    case Element::kFloat64: return 8;
  }
  throw std::invalid_argument("unknown element type.");
}

// Memory that holds `extent` of a stage.
struct Target {
  std::byte* At(size_t image, size_t y, size_t x) const {
    const size_t row = (image - extent.images.first) * extent.rows.size() + y - extent.rows.first;
    return pixels + (row * extent.columns.size() + x - extent.columns.first) * pixel_bytes;
  }

  std::byte* pixels;
  Extent extent;
  size_t pixel_bytes;
  Writes writes;
};

void FillInStrips(const Stage& stage, const Extent& part, const Target& target) {
  const size_t rows = part.images.size() * part.rows.size();
  const size_t tile_width = std::min(part.columns.size(), kTileColumns);
  size_t strip_rows =
      std::max(kLeastStripRows, kStripElements / (tile_width * stage.layout.channels));
  // Once a helper is woken at all, short strips let it join in late and still end with the caller.
  if (rows > strip_rows) strip_rows = std::clamp(rows / kWantedStrips, kLeastStripRows, strip_rows);
  const size_t strips = DivideUp(rows, strip_rows);

  ShareTasks(DivideUp(part.columns.size(), tile_width) * strips, [&](Tasks& tasks) {
    std::unique_ptr<Reader> reader;
    size_t open_x = 0;
    while (const auto task = tasks.Next()) {
      const size_t x = part.columns.first + *task / strips * tile_width;
      const size_t width = std::min(tile_width, part.columns.last - x);
      if (!reader || x != open_x) reader = stage.Open(Columns(open_x = x, width), target.writes);
      const size_t first = *task % strips * strip_rows;
      size_t image = part.images.first + first / part.rows.size();
      size_t y = part.rows.first + first % part.rows.size();
      for (size_t row = first; row < std::min(rows, first + strip_rows) && tasks.AreWanted();
           ++row) {
        std::byte* out = target.At(image, y, x);
        const std::byte* pixels = reader->Read(image, y, out);
        if (pixels != out) std::memcpy(out, pixels, width * target.pixel_bytes);
        if (++y == part.rows.last) y = part.rows.first, ++image;
      }
    }
    if (target.writes == Writes::kStreaming) TargetKernels().finish_streaming();
  });
}

// Halves the part until what it needs of the stages before it is small enough.
void Fill(const Stage& stage, Extent part, const Target& target) {
  if (!stage.in_parts()) return FillInStrips(stage, part, target);
  Interval& longest = part.images.size() > 1 ? part.images
                      : 2 * part.rows.size() > part.columns.size() && part.rows.size() > 1
                          ? part.rows
                          : part.columns;
  if (const StagePtr ready = stage.Part(part, longest.size() == 1)) {
    return FillInStrips(*ready, part, target);
  }
  const auto [first, last] = longest;
  for (const Interval half :
       {Interval{first, (first + last) / 2}, Interval{(first + last) / 2, last}}) {
    longest = half;
    Fill(stage, part, target);
  }
}

Buffer Materialize(const Stage& stage, const Extent& extent) {
  Buffer result(extent.Within(stage.layout).bytes());
  const Writes writes = result.size() >= kStreamingBytes ? Writes::kStreaming : Writes::kCached;
  if (result.size()) {
    Fill(stage, extent, {result.data(), extent, stage.layout.pixel_bytes(), writes});
  }
  return result;
}

}  // namespace

Layout::Layout(Element element, size_t batch, size_t height, size_t width, size_t channels)
    : element(element),
      element_bytes(SizeOf(element)),
      batch(batch),
      height(height),
      width(width),
      channels(channels) {
  if (std::max({height, width, channels}) > INT32_MAX || width * channels > INT32_MAX) {
    throw std::invalid_argument(
        "an image can have at most 2^31 - 1 rows, and as many values in a "
        "row; got " +
        std::to_string(height) + " rows of " + std::to_string(width) + " x " +
        std::to_string(channels) + ".");
  }
  CheckedProduct({batch, height, width, channels, element_bytes});
}

void CopyPicked(const std::byte* row, size_t width, size_t pixel_bytes,
                std::span<const uint32_t> picks, std::byte* out) {
  switch (pixel_bytes) {
    case 1: return CopyPickedOf<1>(row, width, picks, out);
    case 2: return CopyPickedOf<2>(row, width, picks, out);
    case 3: return CopyPickedOf<3, 4>(row, width, picks, out);
    case 4: return CopyPickedOf<4>(row, width, picks, out);
    case 6: return CopyPickedOf<6, 8>(row, width, picks, out);
    case 8: return CopyPickedOf<8>(row, width, picks, out);
    case 12: return CopyPickedOf<12, 16>(row, width, picks, out);
    case 16: return CopyPickedOf<16>(row, width, picks, out);
  }
  for (const size_t pick : picks) out = std::copy_n(row + pick * pixel_bytes, pixel_bytes, out);
}

Columns Renumber(std::initializer_list<std::span<uint32_t>> lists) {
  std::vector<uint32_t> distinct;
  for (const auto list : lists) distinct.insert(distinct.end(), list.begin(), list.end());
  std::sort(distinct.begin(), distinct.end());
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  for (const auto list : lists) {
    for (uint32_t& at : list)
      at = uint32_t(std::ranges::lower_bound(distinct, at) - distinct.begin());
  }
  return Columns(std::move(distinct));
}

std::unique_ptr<Reader> OpenByRange(const Stage& stage, const Columns& columns) {
  std::vector<uint32_t> picks(columns.size());
  for (size_t i = 0; i < picks.size(); ++i) picks[i] = uint32_t(columns[i] - columns[0]);
  const size_t width = picks.back() + 1;
  return MakeReader([width, bytes = stage.layout.pixel_bytes(), picks = std::move(picks),
                     input = Input(stage, Columns(columns[0], width))](size_t image, size_t y,
                                                                       std::byte* out) mutable {
    CopyPicked(input.Read(image, y), width, bytes, picks, out);
    return out;
  });
}

StagePtr Source(const Layout& layout, const std::byte* pixels, std::shared_ptr<const void> owner) {
  static constexpr std::byte kNothing{};  // An empty array may have no address.
  return std::make_shared<SourceStage>(layout, pixels ? pixels : &kNothing, std::move(owner));
}

Buffer Materialize(const Stage& stage) { return Materialize(stage, Extent::Of(stage.layout)); }

StagePtr InMemory(const Stage& stage, const Extent& extent) {
  const auto buffer = std::make_shared<Buffer>(Materialize(stage, extent));
  return Source(extent.Within(stage.layout), buffer->data(), buffer);
}

StagePtr InMemory(StagePtr stage) {
  return stage->pixels() ? stage : InMemory(*stage, Extent::Of(stage->layout));
}

StagePtr InMemoryIfSmall(StagePtr stage) {
  return stage->layout.bytes() <= kMostKeptBytes / 8 ? InMemory(std::move(stage)) : stage;
}

}  // namespace pixgraph
