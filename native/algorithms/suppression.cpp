// As ops/image/greedy.py.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <queue>

#include "algorithms/box_tree.h"
#include "algorithms/ranking.h"
#include "stopping.h"

namespace pixgraph {
namespace {

// What has been kept, in order.
struct Results {
  bool Full() const { return count == indices.size(); }
  void Add(Ranking::Key key) {
    indices[count] = int32_t(Ranking::IndexOf(key));
    scores[count++] = Ranking::ScoreOf(key);
  }

  std::span<int32_t> indices;
  float* scores;
  uint32_t count = 0;
};

Query QueryFor(Strided boxes, Ranking::Key key, float threshold) {
  const uint32_t index = Ranking::IndexOf(key);
  return {ReadBox(boxes.at(index)), index, threshold};
}

void SuppressHard(Strided boxes, Ranking& ranking, float threshold, BoxTree& tree, Results& kept) {
  constexpr size_t kBatch = 32;
  while (!kept.Full() && ranking.Peek()) {
    Stoppable::Check();
    Ranking::Key keys[kBatch];
    size_t count = 0;
    for (; count < kBatch && ranking.Peek(); ranking.Pop()) {
      keys[count++] = *ranking.Peek();
      __builtin_prefetch(boxes.at(Ranking::IndexOf(keys[count - 1])));
    }
    Query queries[kBatch];
    for (size_t i = 0; i < count; ++i) queries[i] = QueryFor(boxes, keys[i], threshold);
    tree.Approach({queries, count});
    for (size_t i = 0; i < count && !kept.Full(); ++i) {
      if (queries[i].box.area > 0 && threshold < 1) {
        if (tree.Search(queries[i], 0, [](uint32_t, float) { return true; })) continue;
        tree.Insert(queries[i], kept.count);
      }
      kept.Add(keys[i]);
    }
  }
}

// Returns `score` after the kept boxes from `first_rank` on have lowered it, the latest first.
float Decayed(float score, const Query& query, uint32_t first_rank, float sigma, BoxTree& tree,
              std::vector<std::pair<uint32_t, float>>& overlaps) {
  overlaps.clear();
  if (score == 0) return score;
  tree.Search(query, first_rank, [&](uint32_t rank, float iou) {
    overlaps.emplace_back(rank, iou);
    return false;
  });
  std::sort(overlaps.begin(), overlaps.end(), std::greater());
  const float decay = -0.5f / sigma;
  for (const auto& [rank, iou] : overlaps) {
    score *= float(std::exp(double{decay * iou * iou}));
    if (std::abs(score) < FLT_MIN) return 0;
  }
  return score;
}

void SuppressSoftly(Strided boxes, Ranking& fresh, const SuppressionRules& rules, BoxTree& tree,
                    Results& kept) {
  constexpr size_t kTurnsBetweenChecks = 64;
  // Those whose score has been lowered, and how many kept boxes that took account of.
  using Lowered = std::pair<Ranking::Key, uint32_t>;
  std::priority_queue<Lowered, std::vector<Lowered>, std::greater<>> lowered;
  std::vector<std::pair<uint32_t, float>> scratch;
  for (size_t turn = 0; !kept.Full() && (fresh.Peek() || !lowered.empty()); ++turn) {
    if (turn % kTurnsBetweenChecks == 0) Stoppable::Check();
    const auto best = fresh.Peek();
    const bool is_fresh = best && (lowered.empty() || *best < lowered.top().first);
    const auto [key, seen] = is_fresh ? Lowered(*best, 0) : lowered.top();
    is_fresh ? fresh.Pop() : lowered.pop();

    if (const Query query = QueryFor(boxes, key, 0); query.box.area > 0) {
      const float score = Ranking::ScoreOf(key);
      if (const float now = Decayed(score, query, seen, rules.sigma, tree, scratch); now != score) {
        if (now > rules.score_threshold)
          lowered.emplace(Ranking::KeyOf(now, query.index), kept.count);
        continue;
      }
      tree.Insert(query, kept.count);
    }
    kept.Add(key);
  }
}

}  // namespace

size_t SuppressBoxes(Strided boxes, Strided scores, size_t count, const SuppressionRules& rules,
                     std::span<int32_t> indices, float* final_scores) {
  Ranking ranking(scores, count, rules.score_threshold);
  BoxTree tree(boxes, count, indices.size());
  Results kept = {indices, final_scores};
  if (rules.sigma > 0) {
    SuppressSoftly(boxes, ranking, rules, tree, kept);
  } else {
    SuppressHard(boxes, ranking, rules.overlap_threshold, tree, kept);
  }
  return kept.count;
}

std::vector<int32_t> SuppressOverlaps(const float* overlaps, std::span<const float> scores,
                                      size_t limit, const SuppressionRules& rules) {
  Ranking ranking({scores.data(), 1}, scores.size(), rules.score_threshold);
  std::vector<int32_t> kept;
  for (; kept.size() < limit && ranking.Peek(); ranking.Pop()) {
    const uint32_t index = Ranking::IndexOf(*ranking.Peek());
    const float* row = overlaps + index * scores.size();
    const auto suppresses = [&](int32_t other) { return row[other] > rules.overlap_threshold; };
    if (std::none_of(kept.begin(), kept.end(), suppresses)) kept.push_back(int32_t(index));
  }
  return kept;
}

}  // namespace pixgraph
