// A stage is a batch of images that computes its rows on demand, pulling what it needs from the
// stage before it. A chain of them runs in one pass, and computes only the pixels that are read.
#pragma once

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

  const Layout layout;
};

using StagePtr = std::shared_ptr<const Stage>;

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

// Reads a list of columns from a stage that can only compute a range of them.
std::unique_ptr<Reader> OpenByRange(const Stage& stage, const Columns& columns);

// A stage over `layout.bytes()` bytes, which `owner` keeps alive.
StagePtr Source(const Layout& layout, const std::byte* pixels, std::shared_ptr<const void> owner);

// Computes all of a stage, in strips, on the thread pool.
Buffer Materialize(const Stage& stage);

// Returns an equal stage whose pixels are in memory. This ends a chain and starts another.
StagePtr InMemory(StagePtr stage);

}  // namespace pixgraph
