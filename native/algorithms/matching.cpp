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

// The rows, or the columns.
class Side {
 public:
  Side(size_t count, size_t stride) : stride_(stride), free_(count), joined_(count) {
    std::iota(free_.begin(), free_.end(), 0);
  }

  size_t stride() const { return stride_; }
  const std::vector<int32_t>& free() const { return free_; }
  void Take(int32_t index) { free_.erase(std::lower_bound(free_.begin(), free_.end(), index)); }

  // Returns `index`, which can join a chain a second time only if another thread changes distances.
  int32_t Join(int32_t index) {
    if (joined_[index]) throw std::invalid_argument("the distances changed as they were matched.");
    joined_[index] = true;
    return index;
  }

  // Returns the nearest free index, and its distance. `line` is a row or column of the other side.
  std::pair<int32_t, float> Nearest(const float* line) const {
    int32_t nearest = kNone;
    float least = NAN;
    // A search for each new least, so that the common step does not wait on the one before it.
    const auto is_nearer = [&](int32_t index) {
      return nearest == kNone ? !std::isnan(line[index * stride_]) : line[index * stride_] < least;
    };
    for (auto at = free_.begin(); (at = std::find_if(at, free_.end(), is_nearer)) != free_.end();
         ++at) {
      nearest = *at;
      least = line[nearest * stride_];
    }
    return {nearest, least};
  }

 private:
  const size_t stride_;
  std::vector<int32_t> free_;  // In rising order, which settles ties.
  std::vector<bool> joined_;
};

struct Match {
  float distance;
  int32_t row, column;

  auto operator<=>(const Match&) const = default;
};

std::vector<Match> MatchAll(const float* distances, size_t row_count, size_t column_count) {
  Side sides[] = {{row_count, column_count}, {column_count, 1}};
  // Chains start on the shorter side, whose lines are as many as the matches can be.
  const size_t shorter = column_count < row_count;
  std::vector<Match> matches;
  std::vector<int32_t> chain;  // Its members are rows and columns in turn.
  while (!sides[shorter].free().empty()) {
    if (chain.empty()) chain.push_back(sides[shorter].Join(sides[shorter].free().front()));
    const size_t side = (shorter + chain.size() - 1) % 2;
    Side &own = sides[side], &other = sides[1 - side];
    const int32_t tip = chain.back();
    const auto [nearest, distance] = other.Nearest(distances + tip * own.stride());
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
