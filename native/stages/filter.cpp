#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "stages/stages.h"
#include "stopping.h"
#include "targets.h"
#include "thread_pool.h"

namespace pixgraph {
namespace {

// A checked copy of Taps, without those of weight 0.
class SparseTaps {
 public:
  struct Tap {
    uint32_t pixel;
    float weight;
  };

  SparseTaps(const Taps& given, size_t inputs) {
    if (given.pixels.size() != given.weights.size() || !given.each || !inputs) {
      throw std::invalid_argument("a filter needs pixels to read, and a weight for each tap.");
    }
    taps_.reserve(given.pixels.size());
    for (size_t first = 0; first + given.each <= given.pixels.size(); first += given.each) {
      for (size_t at = first; at < first + given.each; ++at) {
        const Tap tap = {uint32_t(given.pixels[at]), given.weights[at]};
        if (tap.pixel >= inputs) throw std::invalid_argument("a tap is outside the image.");
        if (tap.weight != 0) taps_.push_back(tap);
      }
      starts_.push_back(taps_.size());
    }
  }

  size_t size() const { return starts_.size() - 1; }
  std::span<const Tap> operator[](size_t i) const {
    return {taps_.data() + starts_[i], taps_.data() + starts_[i + 1]};
  }

  Interval Reach(Interval outputs) const {
    Interval inputs;
    for (size_t at = starts_[outputs.first]; at < starts_[outputs.last]; ++at) {
      inputs.Add(taps_[at].pixel);
    }
    return inputs.OrAny();
  }

 private:
  std::vector<Tap> taps_;
  std::vector<size_t> starts_ = {0};
};

// The least range of pixels that holds some taps.
struct Reach {
  void Add(std::span<const SparseTaps::Tap> taps) {
    for (const auto tap : taps) low = std::min(low, tap.pixel), high = std::max(high, tap.pixel);
    most_taps = std::max(most_taps, taps.size());
  }
  size_t first() const { return std::min(low, high); }
  size_t count() const { return high - first() + 1; }

  uint32_t low = UINT32_MAX, high = 0;
  size_t most_taps = 0;
};

// Keeps the rows that were read last, since neighbouring output rows share them.
class RecentRows {
 public:
  RecentRows(const Stage& input, const Columns& columns, size_t count)
      : reader_(input.Open(columns, Writes::kCached)),
        height_(input.layout.height),
        bytes_(input.pixels() && columns.contiguous()
                   ? 0
                   : columns.size() * input.layout.pixel_bytes()),
        memory_(CheckedProduct({count, bytes_})),
        slots_(count) {}

  // The result stays valid while the rows that are read are less than `count` away from it.
  const std::byte* Read(size_t image, size_t y) {
    const size_t row = image * height_ + y, at = y % slots_.size();
    if (slots_[at].row != row)
      slots_[at] = {row, reader_->Read(image, y, memory_.data() + at * bytes_)};
    return slots_[at].pixels;
  }

 private:
  struct Slot {
    size_t row = SIZE_MAX;
    const std::byte* pixels = nullptr;
  };

  std::unique_ptr<Reader> reader_;
  size_t height_, bytes_;
  Buffer memory_;
  std::vector<Slot> slots_;
};

class RowFilter final : public Chained<RowFilter> {
 public:
  RowFilter(StagePtr input, SparseTaps taps, float gain)
      : Chained(input->layout.With(Element::kFloat32).Resized(taps.size(), input->layout.width),
                input->pixels() ? AsBytesOrFloats(input) : Convert(input, Element::kFloat32)),
        taps_(std::move(taps)),
        gain_(gain) {
    for (size_t y = 0; y < taps_.size(); ++y) {
      Reach reach;
      reach.Add(taps_[y]);
      rows_at_once_ = std::max(rows_at_once_, reach.count());
    }
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    // Bytes are summed all at once, in place, since a sum so far could not be a term among them.
    if (input_->layout.element == Element::kUint8 && !columns.contiguous()) {
      return OpenByRange(*this, columns);
    }
    const size_t at_once = std::min(rows_at_once_, MostRowsKept(columns));
    return MakeReader([this, writes, at_once, count = columns.size() * layout.channels,
                       input = RecentRows(*input_, columns, at_once),
                       rows = std::vector<const void*>(), weights = std::vector<float>()](
                          size_t image, size_t y, std::byte* out) mutable {
      const auto sum = [&](float gain, Writes how) {
        const RowSum terms = {
            input_->layout.element, rows.data(), weights.data(), rows.size(), 0, gain};
        TargetKernels().filter.sum_rows(terms, count, how, reinterpret_cast<float*>(out));
      };
      rows.clear();
      weights.clear();
      Reach held;
      for (const auto& tap : taps_[y]) {
        if (held.Add({&tap, 1}); held.count() > at_once) {
          Stoppable::Check();
          sum(1, Writes::kCached);  // The sum so far becomes the first term, which changes no bit.
          rows.assign(1, out);
          weights.assign(1, 1);
          (held = {}).Add({&tap, 1});
        }
        rows.push_back(input.Read(image, tap.pixel));
        weights.push_back(tap.weight);
      }
      sum(gain_, writes);
      return out;
    });
  }

  Extent Needs(const Extent& extent) const {
    return {extent.images, taps_.Reach(extent.rows), extent.columns};
  }

 private:
  // The threads share one budget. Rows past it are computed again for each output that needs them.
  size_t MostRowsKept(const Columns& columns) const {
    if (input_->pixels() && columns.contiguous()) return SIZE_MAX;
    const size_t row_bytes = columns.size() * input_->layout.pixel_bytes();
    return std::max<size_t>(kMostKeptBytes / NumThreads() / row_bytes, 1);
  }

  const SparseTaps taps_;
  const float gain_;
  size_t rows_at_once_ = 1;
};

// Every output pixel gets the same number of taps. The spare ones read zeros past the row's end.
class ColumnReader final : public Reader {
 public:
  ColumnReader(const Stage& input, const SparseTaps& taps, const Columns& outputs, Reach reach)
      : reader_(input.Open(Columns(reach.first(), reach.count()), Writes::kCached)),
        channels_(input.layout.channels),
        values_(reach.count() * channels_),
        row_(values_ + channels_ + 3),
        offsets_(CheckedProduct({reach.most_taps, outputs.size()}), uint32_t(values_)),
        weights_(offsets_.size()),
        sum_{offsets_.data(), weights_.data(), reach.most_taps, outputs.size(), channels_} {
    for (size_t x = 0; x < outputs.size(); ++x) {
      for (size_t at = x; const auto [pixel, weight] : taps[outputs[x]]) {
        offsets_[at] = uint32_t((pixel - reach.first()) * channels_);
        weights_[at] = weight;
        at += outputs.size();
      }
    }
  }

  const std::byte* Read(size_t image, size_t y, std::byte* out) override {
    std::byte* own = reinterpret_cast<std::byte*>(row_.data());
    if (const std::byte* read = reader_->Read(image, y, own); read != own) {
      std::memcpy(own, read, values_ * sizeof(float));
    }
    TargetKernels().filter.sum_columns(sum_, row_.data(), reinterpret_cast<float*>(out));
    return out;
  }

 private:
  const std::unique_ptr<Reader> reader_;
  const size_t channels_, values_;
  std::vector<float> row_;
  std::vector<uint32_t> offsets_;
  std::vector<float> weights_;
  const ColumnSum sum_;
};

class ColumnFilter final : public Chained<ColumnFilter> {
 public:
  ColumnFilter(StagePtr input, SparseTaps taps)
      : Chained(input->layout.With(Element::kFloat32).Resized(input->layout.height, taps.size()),
                Convert(input, Element::kFloat32)),
        taps_(std::move(taps)) {}

  std::unique_ptr<Reader> Open(const Columns& columns, Writes) const override {
    Reach reach;
    for (size_t x = 0; x < columns.size(); ++x) reach.Add(taps_[columns[x]]);
    return std::make_unique<ColumnReader>(*input_, taps_, columns, reach);
  }

  Extent Needs(const Extent& extent) const {
    return {extent.images, extent.rows, taps_.Reach(extent.columns)};
  }

 private:
  const SparseTaps taps_;
};

// Each tap of the window is a row of the input, shifted.
class Correlation final : public Chained<Correlation> {
 public:
  Correlation(StagePtr input, std::span<const float> weights, size_t rows, size_t columns)
      : Chained(input->layout.With(Element::kFloat32)
                    .Resized(input->layout.height + 1 - rows, input->layout.width + 1 - columns),
                AsBytesOrFloats(input)),
        rows_(rows),
        columns_(columns) {
    const size_t channels = layout.channels;
    for (size_t first = 0; first < weights.size(); first += channels) {
      for (size_t at = 0; at < channels + kSumVectors * kMaxLanes; ++at) {
        weights_.push_back(weights[first + at % channels]);
      }
    }
  }

  std::unique_ptr<Reader> Open(const Columns& columns, Writes writes) const override {
    if (!columns.contiguous()) return OpenByRange(*this, columns);
    const Columns wider(columns[0], columns.size() + columns_ - 1);
    return MakeReader([this, writes, count = columns.size() * layout.channels,
                       input = RecentRows(*input_, wider, rows_),
                       taps = std::vector<const void*>(rows_ * columns_)](size_t image, size_t y,
                                                                          std::byte* out) mutable {
      const Layout& from = input_->layout;
      for (size_t row = 0; row < rows_; ++row) {
        const std::byte* pixels = input.Read(image, y + row);
        for (size_t x = 0; x < columns_; ++x)
          taps[row * columns_ + x] = pixels + x * from.pixel_bytes();
      }
      const RowSum sum = {from.element, taps.data(),   weights_.data(),
                          taps.size(),  from.channels, 1};
      TargetKernels().filter.sum_rows(sum, count, writes, reinterpret_cast<float*>(out));
      return out;
    });
  }

  Extent Needs(Extent extent) const {
    extent.rows.last += rows_ - 1, extent.columns.last += columns_ - 1;
    return extent;
  }

 private:
  const size_t rows_, columns_;
  std::vector<float> weights_;
};

}  // namespace

StagePtr FilterRows(StagePtr input, const Taps& taps, float gain) {
  SparseTaps own(taps, input->layout.height);
  if (own.size() > input->layout.height) input = InMemoryIfSmall(std::move(input));
  return std::make_shared<RowFilter>(std::move(input), std::move(own), gain);
}

StagePtr FilterColumns(StagePtr input, const Taps& taps) {
  SparseTaps own(taps, input->layout.width);
  return std::make_shared<ColumnFilter>(std::move(input), std::move(own));
}

StagePtr Correlate(StagePtr input, std::span<const float> weights, size_t rows, size_t columns) {
  const Layout& from = input->layout;
  if (!rows || !columns || rows > from.height + 1 || columns > from.width + 1 ||
      weights.size() != CheckedProduct({rows, columns, from.channels})) {
    throw std::invalid_argument("the window must fit the image, with a weight for each channel.");
  }
  return std::make_shared<Correlation>(std::move(input), weights, rows, columns);
}

}  // namespace pixgraph
