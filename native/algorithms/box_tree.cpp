#include "algorithms/box_tree.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>
#include <utility>

namespace pixgraph {

constexpr size_t kSampleEvery = 16;

Box ReadBox(const float* corners) {
  const float y1 = corners[0], x1 = corners[1], y2 = corners[2], x2 = corners[3];
  const float area = std::abs((y2 - y1) * (x2 - x1));
  return {{std::min(y1, y2), std::min(x1, x2), std::max(y1, y2), std::max(x1, x2)},
          std::isfinite(area) ? area : 0};
}

bool Range::Add(const Box& box) {
  bool grew = false;
  for (int i = 0; i < 4; ++i) {
    grew |= (box.edges[i] < low[i]) | (box.edges[i] > high[i]);
    low[i] = std::min(low[i], box.edges[i]), high[i] = std::max(high[i], box.edges[i]);
  }
  return grew;
}

// Two boxes overlap no more than their sides do along either axis. So the other box must cover
// `threshold` of this one's side, and can stick out by 1 / threshold - 1 of it at most.
Query::Query(const Box& box, uint32_t index, float threshold)
    : box(box), index(index), threshold(threshold) {
  const double least = threshold * (1 - 1e-5);  // A computed overlap may be rounded up.
  for (int axis = 0; axis < 2; ++axis) {
    const double start = box.edges[axis], end = box.edges[axis + 2], side = end - start;
    const double covered = side * least, beyond = least > 0 ? side / least - side : INFINITY;
    range.low[axis] = float(start - beyond), range.high[axis] = float(end - covered);
    range.low[axis + 2] = float(start + covered), range.high[axis + 2] = float(end + beyond);
  }
}

BoxTree::Entry BoxTree::Leaf::At(size_t i) const {
  const auto& edges = block.edges;
  return {{{edges[0][i], edges[1][i], edges[2][i], edges[3][i]}, block.areas[i]}, indices[i]};
}

// A split halves a full leaf and its sample, which bounds the number of leaves.
BoxTree::BoxTree(Strided candidates, size_t count, size_t most_kept)
    : candidates_(candidates),
      count_(count),
      leaves_(((most_kept + count / kSampleEvery) / (kBlockBoxes / 2 - 1) + 1) * sizeof(Leaf)),
      forks_(1),
      nodes_(1) {
  LeafOf(0) = {};
}

void BoxTree::AddToLeaf(size_t node, const Entry& entry, uint32_t rank) {
  Leaf& leaf = LeafOf(node);
  const size_t at = nodes_[node].count++;
  for (int i = 0; i < 4; ++i) leaf.block.edges[i][at] = entry.box.edges[i];
  leaf.block.areas[at] = entry.box.area, leaf.indices[at] = entry.index, leaf.ranks[at] = rank;
  nodes_[node].ranks_below = rank + 1;
  while (nodes_[node].range.Add(entry.box)) node = nodes_[node].parent;
}

void BoxTree::Approach(std::span<Query> queries) const {
  for (bool moved = true; std::exchange(moved, false);) {
    for (Query& query : queries) {
      const Fork& fork = forks_[query.start];
      const uint32_t past = query.range.low[fork.axis] > fork.split.edge;
      const uint32_t moves =
          (fork.children != 0) & (past | (query.range.high[fork.axis] < fork.split.edge));
      query.start += (fork.children + past - query.start) & -moves;  // No branch could predict it.
      moved |= moves;
    }
  }
}

void BoxTree::Insert(const Query& query, uint32_t rank) {
  const Entry entry = {query.box, query.index};
  for (size_t at = query.start;; Split(at)) {
    while (forks_[at].children) at = forks_[at].Side(entry);
    if (nodes_[at].count < kBlockBoxes) return AddToLeaf(at, entry, rank);
  }
}

// One of each few candidates, but never at a fixed stride, since anchors come in regular patterns.
void BoxTree::TakeSample() {
  std::minstd_rand random;
  for (size_t first = 0; first + kSampleEvery <= count_; first += kSampleEvery) {
    const size_t index = first + random() % kSampleEvery;
    const Box box = ReadBox(candidates_.at(index));
    if (box.area > 0) sample_.push_back({box, uint32_t(index)});
  }
  nodes_[0].sample = sample_;
}

// Takes the edge that varies most for the size of the boxes, since a search's range grows with
// that.
BoxTree::Fork BoxTree::ChooseSplit(size_t node) const {
  const auto for_each = [&](auto visit) {
    for (const Entry& entry : nodes_[node].sample) visit(entry);
    for (size_t i = 0; i < kBlockBoxes; ++i) visit(LeafOf(node).At(i));
  };
  Range range;
  double sides[2] = {};
  for_each([&](const Entry& entry) {
    range.Add(entry.box);
    for (int i = 0; i < 2; ++i) sides[i] += entry.box.edges[i + 2] - entry.box.edges[i];
  });
  const auto spread = [&](uint32_t i) {
    return (double{range.high[i]} - range.low[i]) / sides[i % 2];
  };
  const uint32_t axis =
      std::max({0u, 1u, 2u, 3u}, [&](uint32_t a, uint32_t b) { return spread(a) < spread(b); });

  std::vector<Place> places;
  places.reserve(nodes_[node].sample.size() + kBlockBoxes);
  for_each([&](const Entry& entry) { places.push_back(entry.At(axis)); });
  const auto middle = places.begin() + (places.size() - 1) / 2;
  std::nth_element(places.begin(), middle, places.end());
  return {*middle, axis, uint32_t(nodes_.size()), forks_[node].leaf};
}

void BoxTree::Split(size_t node) {
  if (node == 0) TakeSample();
  const Fork fork = forks_[node] = ChooseSplit(node);
  const Leaf full = LeafOf(node);
  const std::span<Entry> sample = nodes_[node].sample;
  const auto goes_first = [&](const Entry& entry) { return fork.Side(entry) == fork.children; };
  const size_t first_count =
      std::partition(sample.begin(), sample.end(), goes_first) - sample.begin();

  const uint32_t new_leaf = uint32_t(nodes_.size() / 2 + 1);
  if ((new_leaf + 1) * sizeof(Leaf) > leaves_.size())
    throw std::invalid_argument("the boxes changed as they were suppressed.");
  for (const bool second : {false, true}) {
    forks_.emplace_back().leaf = second ? new_leaf : fork.leaf;
    nodes_.emplace_back().parent = uint32_t(node);
    nodes_.back().sample = second ? sample.subspan(first_count) : sample.first(first_count);
  }
  LeafOf(fork.children + 1) = {};
  for (size_t i = 0; i < kBlockBoxes; ++i)
    AddToLeaf(fork.Side(full.At(i)), full.At(i), full.ranks[i]);
}

}  // namespace pixgraph
