#include "algorithms/ranking.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace pixgraph {
namespace {

// Reverses the order of the positive floats' bits, which puts them ahead of the negative ones.
uint32_t Flip(uint32_t bits) { return bits >> 31 ? bits : bits ^ INT32_MAX; }

}  // namespace

Ranking::Key Ranking::KeyOf(float score, uint32_t index) {
  return Key{Flip(std::bit_cast<uint32_t>(score + 0.0f))} << 32 | index;  // -0 is 0.
}

float Ranking::ScoreOf(Key key) { return std::bit_cast<float>(Flip(key >> 32)); }

Ranking::Ranking(Strided scores, size_t count, float threshold) {
  const Buffer memory(count * sizeof(Key));
  Key* passed = memory.data<Key>();
  size_t size = 0;
  for (size_t i = 0; i < count; ++i) {
    const float score = *scores.at(i);
    passed[size] = KeyOf(score, uint32_t(i));
    size += score > threshold;
  }
  if (size == 0) return;

  Key least = passed[0], most = passed[0];
  for (size_t i = 0; i < size; ++i)
    least = std::min(least, passed[i]), most = std::max(most, passed[i]);
  // With many more buckets than this, filling them would miss the cache at each step.
  constexpr size_t kMostBuckets = 1 << 15;
  const int bucket_bits = std::bit_width(std::min(size / 4 + 1, kMostBuckets));
  const int shift = std::max(int(std::bit_width(most - least)) - bucket_bits, 0);
  bucket_ends_.resize(((most - least) >> shift) + 1);
  for (size_t i = 0; i < size; ++i) ++bucket_ends_[(passed[i] - least) >> shift];
  std::exclusive_scan(bucket_ends_.begin(), bucket_ends_.end(), bucket_ends_.begin(), 0u);
  keys_.resize(size);
  for (size_t i = 0; i < size; ++i) keys_[bucket_ends_[(passed[i] - least) >> shift]++] = passed[i];
}

std::optional<Ranking::Key> Ranking::Peek() {
  if (next_ == keys_.size()) return std::nullopt;
  while (next_ == sorted_) {
    sorted_ = bucket_ends_[bucket_++];
    const auto first = keys_.begin() + next_, last = keys_.begin() + sorted_;
    if (!std::is_sorted(first, last)) std::sort(first, last);
  }
  return keys_[next_];
}

}  // namespace pixgraph
