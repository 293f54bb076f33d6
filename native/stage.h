// A stage is a batch of images that computes its rows on demand, pulling what it needs from the
// stage before it. A chain of them runs in one pass, and computes only the pixels that are read.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "buffer.h"
#include "kernels.h"

namespace pixgraph {

// Checked on construction: the height and the elements in a row fit an int32, and the bytes a
// size_t.
struct Layout {
  Layout(Element element, size_t batch, size_t height, size_t width, size_t channels);

  Layout With(Element other) const { return {other, batch, height, width, channels}; }
  Layout Resized(size_t new_height, size_t new_width) const {
    return {element, batch, new_height, new_width, channels};
  }

  bool operator==(const Layout&) const = default;

  size_t pixel_bytes() const { return channels * element_bytes; }
  size_t row_bytes() const { return width * pixel_bytes(); }
  size_t image_bytes() const { return height * row_bytes(); }
  size_t bytes() const { return batch * image_bytes(); }

  Element element;
  size_t element_bytes, batch, height, width, channels;
};

// The numbers from `first` up to, but without, `last`.
struct Interval {
  size_t size() const { return last > first ? last - first : 0; }
  void Add(size_t at) { first = std::min(first, at), last = std::max(last, at + 1); }
  // A stage must be asked for something, even by one that will read none of it.
  Interval OrAny() const { return size() ? *this : Interval{0, 1}; }

  size_t first = SIZE_MAX, last = 0;
};

// A block of pixels.
struct Extent {
  static Extent Of(const Layout& layout) {
    return {{0, layout.batch}, {0, layout.height}, {0, layout.width}};
  }
  Layout Within(const Layout& whole) const {
    return {whole.element, images.size(), rows.size(), columns.size(), whole.channels};
  }

  Interval images, rows, columns;
};

// The columns that a reader is asked for, in rising order: a range, or a list.
class Columns {
 public:
  Columns(size_t first, size_t count) : first_(first), count_(count) {}
  explicit Columns(std::vector<uint32_t> list) : count_(list.size()), list_(std::move(list)) {}

  size_t size() const { return count_; }
  size_t operator[](size_t i) const { return list_.empty() ? first_ + i : list_[i]; }
  bool contiguous() const { return (*this)[count_ - 1] - (*this)[0] + 1 == count_; }

 private:
  size_t first_ = 0, count_;
  std::vector<uint32_t> list_;
};

// Reads the same columns from one row after another. It belongs to one thread.
class Reader {
 public:
  virtual ~Reader() = default;

  // Returns the pixels, packed together: in `out`, which has room for just them, or wherever they
  // are in memory already.
  virtual const std::byte* Read(size_t image, size_t y, std::byte* out) = 0;
};

// Makes a reader of a function like `Reader::Read`, which holds the reader's state.
template <typename Function>
std::unique_ptr<Reader> MakeReader(Function function) {
  struct Adapter final : Reader {
    explicit Adapter(Function&& function) : read(std::move(function)) {}
    const std::byte* Read(size_t image, size_t y, std::byte* out) override {
      return read(image, y, out);
    }
    Function read;
  };
  return std::make_unique<Adapter>(std::move(function));
}

class Stage;
using StagePtr = std::shared_ptr<const Stage>;

// Immutable, so any number of threads can read one. Work that needs a whole image is done as the
// stage is made.
class Stage {
 public:
  explicit Stage(const Layout& layout) : layout(layout) {}
  virtual ~Stage() = default;

  // `columns` is not empty, and neither is the stage. The stage must outlive the reader,
  // which is free to ignore `writes`.
  virtual std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const = 0;

  // All the pixels, if they are in memory.
  virtual const std::byte* pixels() const { return nullptr; }

  // A warp reads its input in any order. If that is too large to keep, the chain is run a part at
  // a time, and cannot be opened itself.
  virtual bool in_parts() const { return false; }

  // Returns an equal stage, that can be opened and read within `extent`. Returns null if that would
  // take too much memory, unless it is `the_least` that can be asked for.
  virtual StagePtr Part(const Extent&, bool /*the_least*/) const { return nullptr; }

  const Layout layout;
};

// A stage that pulls rows from one other. `Self::Needs(extent)` says which pixels those are.
template <typename Self>
class Chained : public Stage {
 public:
  Chained(const Layout& layout, StagePtr input) : Stage(layout), input_(std::move(input)) {}

  bool in_parts() const override { return input_->in_parts(); }

  StagePtr Part(const Extent& extent, bool the_least) const override {
    const Self& self = static_cast<const Self&>(*this);
    StagePtr input = input_->Part(self.Needs(extent), the_least);
    if (!input) return nullptr;
    const auto part = std::make_shared<Self>(self);
    part->input_ = std::move(input);
    return part;
  }

 protected:
  StagePtr input_;
};

// A reader, with room for the row that it reads.
class Input {
 public:
  Input(const Stage& stage, const Columns& columns)
      : reader_(stage.Open(columns, Writes::kCached)),
        row_(stage.pixels() && columns.contiguous() ? 0
                                                    : columns.size() * stage.layout.pixel_bytes()) {
  }

  template <typename T = std::byte>
  const T* Read(size_t image, size_t y) {
    return reinterpret_cast<const T*>(reader_->Read(image, y, row_.data()));
  }

 private:
  std::unique_ptr<Reader> reader_;
  Buffer row_;
};

// Copies pixels `picks` of a row that has `width` of them.
void CopyPicked(const std::byte* row, size_t width, size_t pixel_bytes,
                std::span<const uint32_t> picks, std::byte* out);

// Returns the columns that some lists name, and makes each entry its place among those.
Columns Renumber(std::initializer_list<std::span<uint32_t>> lists);

// Reads a list of columns from a stage that can only compute a range of them.
std::unique_ptr<Reader> OpenByRange(const Stage& stage, const Columns& columns);

// A stage over `layout.bytes()` bytes, which `owner` keeps alive.
StagePtr Source(const Layout& layout, const std::byte* pixels, std::shared_ptr<const void> owner);

// Computes all of a stage, in strips, on the thread pool.
Buffer Materialize(const Stage& stage);

// Returns an equal stage whose pixels are in memory. This ends a chain and starts another.
StagePtr InMemory(StagePtr stage);
StagePtr InMemory(const Stage& stage, const Extent& extent);

// The most that a stage keeps of its input, so as to read it freely: one 1080p photo, as floats.
constexpr size_t kMostKeptBytes = size_t{24} << 20;

// For an input whose rows are read many times. Each thread would else compute them all.
StagePtr InMemoryIfSmall(StagePtr stage);

}  // namespace pixgraph
