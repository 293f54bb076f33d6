// As `blocks` in ops/philox.py.
#include "algorithms/algorithms.h"
#include "thread_pool.h"

namespace pixgraph {

void Philox(uint64_t key, uint64_t counter_low, uint64_t counter_high, uint64_t stride,
            std::span<uint32_t> words) {
  constexpr size_t kPieceBlocks = 1 << 14;
  ForEachPiece(words.size() / 4, kPieceBlocks, [=](size_t first, size_t last) {
    for (size_t block = first; block < last; ++block) {
      const uint64_t low = counter_low + block * stride, high = counter_high + (low < counter_low);
      uint32_t a = uint32_t(low), b = low >> 32, c = uint32_t(high), d = high >> 32;
      for (uint32_t step = 0; step < 10; ++step) {
        const uint64_t left = uint64_t{a} * 0xD2511F53, right = uint64_t{c} * 0xCD9E8D57;
        a = uint32_t(right >> 32) ^ b ^ (uint32_t(key) + step * 0x9E3779B9);
        c = uint32_t(left >> 32) ^ d ^ (uint32_t(key >> 32) + step * 0xBB67AE85);
        b = uint32_t(right), d = uint32_t(left);
      }
      uint32_t* out = &words[4 * block];
      out[0] = a, out[1] = b, out[2] = c, out[3] = d;
    }
  });
}

}  // namespace pixgraph
