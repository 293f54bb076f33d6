// The boxes that suppression has kept, in a k-d tree over their four edges.
#pragma once

#include <array>
#include <bit>
#include <vector>

#include "algorithms/algorithms.h"
#include "targets.h"

namespace pixgraph {

// Returns a box with its corners in order. If it is empty or not finite, its area is 0.
Box ReadBox(const float* corners);

// Bounds on each of the four edges.
struct Range {
  // Tells whether it grew.
  bool Add(const Box& box);
  bool Meets(const Range& other) const {
    bool meets = true;
    for (int i = 0; i < 4; ++i) meets &= (low[i] <= other.high[i]) & (high[i] >= other.low[i]);
    return meets;
  }

  static constexpr float kFar = __builtin_inff();
  std::array<float, 4> low = {kFar, kFar, kFar, kFar}, high = {-kFar, -kFar, -kFar, -kFar};
};

// A box, and where in a tree the boxes are that overlap it by more than a threshold.
struct Query {
  Query() = default;
  Query(const Box& box, uint32_t index, float threshold);

  Box box;
  uint32_t index;
  float threshold;
  Range range;
  uint32_t start =
      0;  // A node that has all of the range below it. The tree only grows, so it stays one.
};

// An overlap above a threshold bounds all four edges of the other box, and the more tightly the
// higher the threshold is. So a search meets few boxes even in a heap where all overlap.
class BoxTree {
 public:
  // Boxes often come in order of place. Leaves are therefore split at the median of a sample of all
  // the `candidates`, which keeps the tree shallow without ever rebuilding it.
  BoxTree(Strided candidates, size_t count, size_t most_kept);

  // `rank` rises from call to call.
  void Insert(const Query& query, uint32_t rank);

  // Moves the starts down as far as they can go. A step down waits for the one before it, so
  // several queries take them together, which leaves the depth of the tree with little cost.
  void Approach(std::span<Query> queries) const;

  // Calls `found(rank, iou)` for the boxes from `first_rank` on that the query asks for,
  // until that returns true. Tells whether it did.
  bool Search(const Query& query, uint32_t first_rank, auto found) {
    const Box& box = query.box;
    const Range& range = query.range;
    const auto overlaps = TargetKernels().boxes.overlaps;
    for (waiting_.assign(1, query.start); !waiting_.empty();) {
      uint32_t at = waiting_.back();
      waiting_.pop_back();
      if (!nodes_[at].range.Meets(range)) continue;
      // Towards the box itself first, where an overlap is likeliest.
      while (const uint32_t children = forks_[at].children) {
        const auto [edge, axis] = std::pair(forks_[at].split.edge, forks_[at].axis);
        const bool near = box.edges[axis] > edge;
        if ((range.low[axis] <= edge) & (range.high[axis] >= edge)) {
          waiting_.push_back(children + !near);
        }
        at = children + near;
      }
      const Node& node = nodes_[at];
      const Leaf& leaf = LeafOf(at);
      if (node.ranks_below <= first_rank || !node.range.Meets(range)) continue;
      float ious[kBlockBoxes];
      for (uint64_t hits = overlaps(box, leaf.block, node.count, query.threshold, ious); hits;
           hits &= hits - 1) {
        const int hit = std::countr_zero(hits);
        if (leaf.ranks[hit] >= first_rank && found(leaf.ranks[hit], ious[hit])) return true;
      }
    }
    return false;
  }

 private:
  // The index settles ties, so that even equal boxes can be split.
  struct Place {
    auto operator<=>(const Place&) const = default;

    float edge;
    uint32_t index;
  };

  struct Entry {
    Place At(int axis) const { return {box.edges[axis], index}; }

    Box box;
    uint32_t index;
  };

  struct Leaf {
    Entry At(size_t i) const;

    BoxBlock block;
    uint32_t indices[kBlockBoxes], ranks[kBlockBoxes];
  };

  // The part of a node that a descent reads, kept apart so that it stays in the cache.
  struct Fork {
    uint32_t Side(const Entry& entry) const {
      const float edge = entry.box.edges[axis];
      return children +
             ((edge > split.edge) | ((edge == split.edge) & (entry.index > split.index)));
    }

    Place split = {};
    uint32_t axis = 0;
    // The first of two, or 0 for a leaf. The second has what is past `split`.
    uint32_t children = 0;
    uint32_t leaf = 0;
  };

  struct Node {
    Range range;  // Of the kept boxes below it.
    uint32_t parent = 0;
    uint32_t count = 0, ranks_below = 0;  // For a leaf.
    std::span<Entry> sample;
  };

  Leaf& LeafOf(size_t node) const { return leaves_.data<Leaf>()[forks_[node].leaf]; }
  void TakeSample();
  void AddToLeaf(size_t node, const Entry& entry, uint32_t rank);
  Fork ChooseSplit(size_t node) const;
  void Split(size_t node);

  const Strided candidates_;
  const size_t count_;
  const Buffer leaves_;  // One block, so that a large tree is on few pages.
  std::vector<Fork> forks_;
  std::vector<Node> nodes_;
  std::vector<Entry> sample_;
  std::vector<uint32_t> waiting_;
};

}  // namespace pixgraph
