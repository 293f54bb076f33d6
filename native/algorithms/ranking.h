// Candidates by falling score, sorted only as far as they are asked for.
#pragma once

#include <optional>

#include "algorithms/algorithms.h"

namespace pixgraph {

// One pass puts the scores above a threshold into buckets, and each is sorted when its turn comes.
class Ranking {
 public:
  // A score and an index in one number, such that the one to take first is the least.
  using Key = uint64_t;
  static Key KeyOf(float score, uint32_t index);
  static float ScoreOf(Key key);
  static uint32_t IndexOf(Key key) { return uint32_t(key); }

  Ranking(Strided scores, size_t count, float threshold);

  std::optional<Key> Peek();
  void Pop() { ++next_; }

 private:
  std::vector<Key> keys_;
  std::vector<uint32_t> bucket_ends_;
  size_t next_ = 0, sorted_ = 0, bucket_ = 0;
};

}  // namespace pixgraph
