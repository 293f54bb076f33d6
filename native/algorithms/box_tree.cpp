#include "algorithms/box_tree.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace pixgraph {

Box ReadBox(const float* corners) {
  const float y1 = corners[0], x1 = corners[1], y2 = corners[2], x2 = corners[3];
  const float area = std::abs((y2 - y1) * (x2 - x1));
  return {{std::min(y1, y2), std::min(x1, x2), std::max(y1, y2), std::max(x1, x2)},
          std::isfinite(area) ? area : 0};
}

bool BoxTree::Range::Add(const Box& box) {
  bool grew = false;
  for (int i = 0; i < 4; ++i) {
    grew |= (box.edges[i] < low[i]) | (box.edges[i] > high[i]);
    low[i] = std::min(low[i], box.edges[i]), high[i] = std::max(high[i], box.edges[i]);
  }
  return grew;
}

// Two boxes overlap no more than their sides do along either axis. So the other box must cover
// `threshold` of this one's side, and can stick out by 1 / threshold - 1 of it at most.
BoxTree::Range BoxTree::RangeOfOverlaps(const Box& box, float threshold) {
  const double least = threshold * (1 - 1e-5);  // A computed overlap may be rounded up.
  Range range;
  for (int axis = 0; axis < 2; ++axis) {
    const double start = box.edges[axis], end = box.edges[axis + 2], side = end - start;
    const double covered = side * least, beyond = least > 0 ? side / least - side : INFINITY;
    range.low[axis] = float(start - beyond), range.high[axis] = float(end - covered);
    range.low[axis + 2] = float(start + covered), range.high[axis + 2] = float(end + beyond);
  }
  return range;
}

BoxTree::Entry BoxTree::Leaf::At(size_t i) const {
  const auto& edges = block.edges;
  return {{{edges[0][i], edges[1][i], edges[2][i], edges[3][i]}, block.areas[i]}, indices[i]};
}

void BoxTree::AddToLeaf(size_t node, const Entry& entry, uint32_t rank) {
  Leaf& leaf = *nodes_[node].leaf;
  const size_t at = leaf.count++;
  for (int i = 0; i < 4; ++i) leaf.block.edges[i][at] = entry.box.edges[i];
  leaf.block.areas[at] = entry.box.area, leaf.indices[at] = entry.index, leaf.ranks[at] = rank;
  while (nodes_[node].range.Add(entry.box)) node = nodes_[node].parent;
}

void BoxTree::Insert(const Box& box, uint32_t index, uint32_t rank) {
  const Entry entry = {box, index};
  for (size_t at = 0;; Split(at)) {
    while (forks_[at].children) at = forks_[at].Side(entry);
    if (nodes_[at].leaf->count < kBlockBoxes) return AddToLeaf(at, entry, rank);
  }
}

// One of each few candidates, but never at a fixed stride, since anchors come in regular patterns.
std::vector<BoxTree::Entry> BoxTree::Sample() const {
  constexpr size_t kEvery = 16;
  std::vector<Entry> sample;
  std::minstd_rand random;
  for (size_t first = 0; first + kEvery <= count_; first += kEvery) {
    const size_t index = first + random() % kEvery;
    const Box box = ReadBox(candidates_.at(index));
    if (box.area > 0) sample.push_back({box, uint32_t(index)});
  }
  return sample;
}

// The edge that varies most for the size of the boxes, since a search's range grows with that.
uint32_t BoxTree::Leaf::BestAxis() const {
  Range range;
  double sides[2] = {};
  const auto add = [&](const Box& box) {
    range.Add(box);
    for (int axis = 0; axis < 2; ++axis) sides[axis] += box.edges[axis + 2] - box.edges[axis];
  };
  for (const Entry& entry : sample) add(entry.box);
  for (size_t i = 0; i < count; ++i) add(At(i).box);
  const auto spread = [&](uint32_t i) {
    return (double{range.high[i]} - range.low[i]) / sides[i % 2];
  };
  return std::max({0u, 1u, 2u, 3u}, [&](uint32_t a, uint32_t b) { return spread(a) < spread(b); });
}

void BoxTree::Split(size_t at) {
  const std::unique_ptr<Leaf> leaf = std::move(nodes_[at].leaf);
  if (at == 0) leaf->sample = Sample();
  const uint32_t axis = leaf->BestAxis();
  std::vector<Place> places;
  places.reserve(leaf->sample.size() + leaf->count);
  for (const Entry& entry : leaf->sample) places.push_back(entry.At(axis));
  for (size_t i = 0; i < leaf->count; ++i) places.push_back(leaf->At(i).At(axis));
  const auto middle = places.begin() + (places.size() - 1) / 2;
  std::nth_element(places.begin(), middle, places.end());

  const Fork fork = forks_[at] = {*middle, axis, uint32_t(nodes_.size())};
  for (int child = 0; child < 2; ++child) {
    forks_.emplace_back();
    nodes_.emplace_back().parent = uint32_t(at);
  }
  for (const Entry& entry : leaf->sample) nodes_[fork.Side(entry)].leaf->sample.push_back(entry);
  for (size_t i = 0; i < leaf->count; ++i)
    AddToLeaf(fork.Side(leaf->At(i)), leaf->At(i), leaf->ranks[i]);
}

}  // namespace pixgraph
