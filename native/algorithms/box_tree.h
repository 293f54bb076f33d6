// The boxes that suppression has kept, in a k-d tree over their four edges.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "algorithms/algorithms.h"
#include "targets.h"

namespace pixgraph {

// Returns a box with its corners in order. If it is empty or not finite, its area is 0.
Box ReadBox(const float* corners);

// An overlap above a threshold bounds all four edges of the other box, and the more tightly the
// higher the threshold is. So a search meets few boxes even in a heap where all overlap.
class BoxTree {
 public:
  // Boxes often come in order of place. Leaves are therefore split at the median of a sample of all
  // the `candidates`, which keeps the tree shallow without ever rebuilding it.
  BoxTree(Strided candidates, size_t count)
      : candidates_(candidates), count_(count), forks_(1), nodes_(1) {}

  // `rank` rises from call to call.
  void Insert(const Box& box, uint32_t index, uint32_t rank);

  // Calls `found(rank, iou)` for the boxes from `first_rank` on that overlap `box` by more than
  // `threshold`, until that returns true. Tells whether it did.
  bool Search(const Box& box, float threshold, uint32_t first_rank, auto found) {
    const Range range = RangeOfOverlaps(box, threshold);
    const auto overlaps = TargetKernels().boxes.overlaps;
    for (waiting_.assign(1, 0); !waiting_.empty();) {
      uint32_t at = waiting_.back();
      waiting_.pop_back();
      if (!nodes_[at].range.Meets(range)) continue;
      // Towards the box itself. Most splits leave all of the range on one side, and cost no branch
      // that could be mispredicted.
      while (const uint32_t children = forks_[at].children) {
        const auto [edge, axis] = std::pair(forks_[at].split.edge, forks_[at].axis);
        const bool near = box.edges[axis] > edge;
        if ((range.low[axis] <= edge) & (range.high[axis] >= edge))
          waiting_.push_back(children + !near);
        at = children + near;
      }
      const Leaf& leaf = *nodes_[at].leaf;
      if (!nodes_[at].range.Meets(range) || !leaf.count || leaf.ranks[leaf.count - 1] < first_rank)
        continue;
      float ious[kBlockBoxes];
      for (uint64_t hits = overlaps(box, leaf.block, leaf.count, threshold, ious); hits;
           hits &= hits - 1) {
        const int hit = std::countr_zero(hits);
        if (leaf.ranks[hit] >= first_rank && found(leaf.ranks[hit], ious[hit])) return true;
      }
    }
    return false;
  }

 private:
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
    uint32_t BestAxis() const;

    BoxBlock block = {};
    uint32_t indices[kBlockBoxes], ranks[kBlockBoxes];
    size_t count = 0;
    std::vector<Entry> sample;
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
    uint32_t children =
        0;  // The first of two, or 0 for a leaf. The second has what is past `split`.
  };

  struct Node {
    Range range;  // Of the kept boxes below it.
    uint32_t parent = 0;
    std::unique_ptr<Leaf> leaf = std::make_unique<Leaf>();
  };

  static Range RangeOfOverlaps(const Box& box, float threshold);
  std::vector<Entry> Sample() const;
  void AddToLeaf(size_t node, const Entry& entry, uint32_t rank);
  void Split(size_t node);

  const Strided candidates_;
  const size_t count_;
  std::vector<Fork> forks_;
  std::vector<Node> nodes_;
  std::vector<uint32_t> waiting_;
};

}  // namespace pixgraph
