#include "algorithms/box_tree.h"

#include <algorithm>
#include <cmath>

namespace pixgraph {

Box ReadBox(const float* corners) {
  const float y1 = corners[0], x1 = corners[1], y2 = corners[2], x2 = corners[3];
  const float area = std::abs((y2 - y1) * (x2 - x1));
  return {{std::min(y1, y2), std::min(x1, x2), std::max(y1, y2), std::max(x1, x2)},
          std::isfinite(area) ? area : 0};
}

void BoxTree::Range::Add(const Box& box) {
  for (int i = 0; i < 4; ++i)
    low[i] = std::min(low[i], box.edges[i]), high[i] = std::max(high[i], box.edges[i]);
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

void BoxTree::Node::Add(const Entry& entry, uint32_t rank) {
  range.Add(entry.box);
  ranks_below = rank + 1;
  if (!leaf) return;
  const size_t at = leaf->count++;
  for (int i = 0; i < 4; ++i) leaf->block.edges[i][at] = entry.box.edges[i];
  leaf->block.areas[at] = entry.box.area, leaf->indices[at] = entry.index, leaf->ranks[at] = rank;
}

void BoxTree::Insert(const Box& box, uint32_t index, uint32_t rank) {
  const Entry entry = {box, index};
  for (size_t at = 0;;) {
    if (nodes_[at].leaf && nodes_[at].leaf->count == kBlockBoxes) Split(at);
    Node& node = nodes_[at];
    node.Add(entry, rank);
    if (node.leaf) return;
    at = node.children + (entry.At(node.axis) > node.split);
  }
}

void BoxTree::Split(size_t at) {
  constexpr size_t kSampleEvery = 17;  // A prime, since anchors come in regular patterns.
  const std::unique_ptr<Leaf> leaf = std::move(nodes_[at].leaf);
  for (size_t i = 0; at == 0 && i < count_; i += kSampleEvery) {
    const Box box = ReadBox(candidates_.at(i));
    if (box.area > 0) leaf->sample.push_back({box, uint32_t(i)});
  }

  Range range = nodes_[at].range;
  for (const Entry& entry : leaf->sample) range.Add(entry.box);
  int axis = 0;
  for (int i = 1; i < 4; ++i) {
    if (range.high[i] - range.low[i] > range.high[axis] - range.low[axis]) axis = i;
  }
  std::vector<Place> places;
  places.reserve(leaf->sample.size() + leaf->count);
  for (const Entry& entry : leaf->sample) places.push_back(entry.At(axis));
  for (size_t i = 0; i < leaf->count; ++i) places.push_back(leaf->At(i).At(axis));
  const auto middle = places.begin() + (places.size() - 1) / 2;
  std::nth_element(places.begin(), middle, places.end());

  const size_t children = nodes_.size();
  nodes_.resize(children + 2);
  nodes_[at].children = uint32_t(children), nodes_[at].axis = axis, nodes_[at].split = *middle;
  const auto side = [&](const Entry& entry) -> Node& {
    return nodes_[children + (entry.At(axis) > *middle)];
  };
  for (const Entry& entry : leaf->sample) side(entry).leaf->sample.push_back(entry);
  for (size_t i = 0; i < leaf->count; ++i) side(leaf->At(i)).Add(leaf->At(i), leaf->ranks[i]);
}

}  // namespace pixgraph
