// As ops/image/greedy.py.
#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>
#include <queue>

#include "algorithms/box_tree.h"
#include "algorithms/ranking.h"

namespace pixgraph {
namespace {

// Returns `score` after the kept boxes from `first_rank` on have lowered it, the latest first.
float Decayed(float score, const Box& box, uint32_t first_rank, float sigma, BoxTree& kept,
              std::vector<std::pair<uint32_t, float>>& overlaps) {
  overlaps.clear();
  if (score == 0) return score;
  kept.Search(box, 0, first_rank, [&](uint32_t rank, float iou) {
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

}  // namespace

size_t SuppressBoxes(Strided boxes, Strided scores, size_t count, const SuppressionRules& rules,
                     std::span<int32_t> indices, float* final_scores) {
  Ranking fresh(scores, count, rules.score_threshold);
  // Those whose score has been lowered, and how many kept boxes that took account of.
  using Lowered = std::pair<Ranking::Key, uint32_t>;
  std::priority_queue<Lowered, std::vector<Lowered>, std::greater<>> lowered;
  std::vector<std::pair<uint32_t, float>> scratch;
  BoxTree tree(boxes, count);
  const bool soft = rules.sigma > 0;

  uint32_t kept = 0;
  while (kept < indices.size()) {
    const auto best = fresh.Peek();
    if (!best && lowered.empty()) break;
    if (best) __builtin_prefetch(boxes.at(fresh.Upcoming()));
    const bool is_fresh = best && (lowered.empty() || *best < lowered.top().first);
    const auto [key, seen] = is_fresh ? Lowered(*best, 0) : lowered.top();
    is_fresh ? fresh.Pop() : lowered.pop();

    const uint32_t index = Ranking::IndexOf(key);
    const float score = Ranking::ScoreOf(key);
    const Box box = ReadBox(boxes.at(index));
    if (box.area > 0 && (soft || rules.overlap_threshold < 1)) {
      if (!soft) {
        if (tree.Search(box, rules.overlap_threshold, 0, [](uint32_t, float) { return true; }))
          continue;
      } else if (const float now = Decayed(score, box, seen, rules.sigma, tree, scratch);
                 now != score) {
        if (now > rules.score_threshold) lowered.emplace(Ranking::KeyOf(now, index), kept);
        continue;
      }
      tree.Insert(box, index, kept);
    }
    indices[kept] = int32_t(index);
    final_scores[kept++] = score;
  }
  return kept;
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
