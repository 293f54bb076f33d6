// A row and a column that are each other's nearest are matched by the greedy rule, whatever else
// it does. Following "nearest free partner" from any start brings ever smaller distances, so it
// must reach such a pair. Each row and column joins that chain once at most, which keeps the work
// in proportion to the size of the matrix, with no sort, even if all distances are equal.
#include <algorithm>
#include <cmath>
#include <compare>
#include <numeric>
#include <stdexcept>
#include <utility>
#include <vector>

#include "algorithms/algorithms.h"

namespace pixgraph {
namespace {

constexpr int32_t kNone = -1;

struct Nearest {
  int32_t index = kNone;
  float distance = INFINITY;
};

// The rows, or the columns.
class Side {
 public:
  explicit Side(size_t count) : free_(count), joined_(count), taken_(count) {
    std::iota(free_.begin(), free_.end(), 0);
  }

  const std::vector<int32_t>& free() const { return free_; }
  bool IsFree(size_t index) const { return !taken_[index]; }
  void Take(int32_t index) {
    taken_[index] = true;
    free_.erase(std::lower_bound(free_.begin(), free_.end(), index));
  }

  // Returns `index`, which can join a chain a second time only if another thread changes distances.
  int32_t Join(int32_t index) {
    if (joined_[index]) throw std::invalid_argument("the distances changed as they were matched.");
    joined_[index] = true;
    return index;
  }

 private:
  std::vector<int32_t> free_;  // In rising order, which settles ties.
  std::vector<uint8_t> joined_, taken_;
};

Nearest NearestInRow(const float* row, const Side& columns) {
  Nearest nearest;
  // A search for each new least, so that the common step does not wait on the one before it.
  const auto is_nearer = [&](int32_t column) {
    return nearest.index == kNone ? !std::isnan(row[column]) : row[column] < nearest.distance;
  };
  const auto end = columns.free().end();
  for (auto at = columns.free().begin(); (at = std::find_if(at, end, is_nearer)) != end; ++at) {
    nearest = {*at, row[*at]};
  }
  return nearest;
}

// Reading down a column misses the cache at every step. So one pass along the rows finds each
// column's least distance within each band of rows, and a search reads only the bands that may win.
class ColumnSearch {
 public:
  ColumnSearch(const float* distances, size_t rows, size_t columns)
      : distances_(distances),
        rows_(rows),
        columns_(columns),
        bands_((rows + kBand - 1) / kBand),
        bounds_(bands_ * columns) {
    std::vector<float> least(columns);
    for (size_t band = 0; band < bands_; ++band) {
      std::fill(least.begin(), least.end(), INFINITY);
      for (size_t row = band * kBand; row < End(band); ++row) {
        const float* line = distances + row * columns;
        for (size_t i = 0; i < columns; ++i) least[i] = line[i] < least[i] ? line[i] : least[i];
      }
      for (size_t i = 0; i < columns; ++i) bounds_[i * bands_ + band] = least[i];
    }
  }

  Nearest NearestIn(size_t column, const Side& rows) {
    float* bounds = bounds_.data() + column * bands_;
    Nearest nearest;
    const auto search = [&](size_t band) {
      const bool may_win_tie = nearest.index == kNone || band * kBand < size_t(nearest.index);
      if (bounds[band] > nearest.distance || (bounds[band] == nearest.distance && !may_win_tie))
        return;
      bounds[band] = INFINITY;
      for (size_t row = band * kBand; row < End(band); ++row) {
        if (!rows.IsFree(row)) continue;
        const float distance = distances_[row * columns_ + column];
        bounds[band] = std::min(bounds[band], distance);
        if (distance < nearest.distance ||
            (distance == nearest.distance && row < uint32_t(nearest.index))) {
          nearest = {int32_t(row), distance};
        }
      }
    };
    if (bands_) search(std::min_element(bounds, bounds + bands_) - bounds);
    for (size_t band = 0; band < bands_; ++band) search(band);
    return nearest;
  }

 private:
  static constexpr size_t kBand = 32;
  size_t End(size_t band) const { return std::min((band + 1) * kBand, rows_); }

  const float* const distances_;
  const size_t rows_, columns_, bands_;
  std::vector<float> bounds_;  // No free row is nearer. They rise as rows are taken.
};

struct Match {
  float distance;
  int32_t row, column;

  auto operator<=>(const Match&) const = default;
};

std::vector<Match> MatchAll(const float* distances, size_t row_count, size_t column_count) {
  Side sides[] = {Side(row_count), Side(column_count)};
  ColumnSearch columns(distances, row_count, column_count);
  // Chains start on the shorter side, whose lines are as many as the matches can be.
  const size_t shorter = column_count < row_count;
  std::vector<Match> matches;
  std::vector<int32_t> chain;  // Its members are rows and columns in turn.
  while (!sides[shorter].free().empty()) {
    if (chain.empty()) chain.push_back(sides[shorter].Join(sides[shorter].free().front()));
    const size_t side = (shorter + chain.size() - 1) % 2;
    Side &own = sides[side], &other = sides[1 - side];
    const int32_t tip = chain.back();
    const auto [nearest, distance] = side == 0 ? NearestInRow(distances + tip * column_count, other)
                                               : columns.NearestIn(tip, other);
    if (nearest == kNone) {  // Only the start of a chain can have no partner.
      own.Take(tip);
      chain.clear();
    } else if (chain.size() >= 2 && chain.end()[-2] == nearest) {
      own.Take(tip);
      other.Take(nearest);
      chain.resize(chain.size() - 2);
      matches.push_back(side == 0 ? Match{distance, tip, nearest} : Match{distance, nearest, tip});
    } else {
      chain.push_back(other.Join(nearest));
    }
  }
  return matches;
}

}  // namespace

void MatchGreedily(const float* distances, int64_t limit, std::span<int32_t> row_to_column,
                   std::span<int32_t> column_to_row) {
  std::vector<Match> matches = MatchAll(distances, row_to_column.size(), column_to_row.size());
  if (limit > 0 && size_t(limit) < matches.size()) {
    // The greedy rule finds its matches in this order, so its first ones are the least.
    std::nth_element(matches.begin(), matches.begin() + limit, matches.end());
    matches.resize(limit);
  }
  std::fill(row_to_column.begin(), row_to_column.end(), kNone);
  std::fill(column_to_row.begin(), column_to_row.end(), kNone);
  for (const auto [distance, row, column] : matches) {
    row_to_column[row] = column;
    column_to_row[column] = row;
  }
}

}  // namespace pixgraph
