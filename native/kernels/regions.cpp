// Connected regions, by union-find over runs. The image is read once, into bits; after that a
// population count says which run holds any pixel, so no label is stored until the last pass.
#include "kernels/elements.h"
#include "kernels/table.h"

namespace pixgraph::PIXGRAPH_TARGET {
namespace {

constexpr size_t kWord = 64;

template <typename T>
PIXGRAPH_INLINE bool Equal(T a, T b) {
  if constexpr (__is_class(T)) {
    return Widen(a) == Widen(b);
  } else {
    return a == b;
  }
}

// Bit k is `test(start + k)` for pixels in [begin, end), and 0 for the others.
template <typename Test>
PIXGRAPH_INLINE uint64_t TestWord(size_t start, size_t begin, size_t end, Test test) {
  if (start >= begin && start + kWord <= end) {
    uint8_t flags[kWord];
    for (size_t k = 0; k < kWord; ++k) flags[k] = test(start + k) ? 0xFF : 0;
    return simd::Bits64(flags);
  }
  uint64_t bits = 0;
  for (size_t at = simd::AtLeast(start, begin); at < simd::AtMost(start + kWord, end); ++at) {
    bits |= uint64_t{test(at)} << (at - start);
  }
  return bits;
}

void Mark(Element element, const void* pixels, size_t size, size_t width, bool diagonals,
          size_t first, size_t last, PixelBits* bits) {
  WithType(element, [=]<typename T>(T zero) {
    const T* p = static_cast<const T*>(pixels);
    size_t row_start = (first * kWord + width - 1) / width * width;
    for (size_t word = first; word < last; ++word) {
      const size_t start = word * kWord;
      const uint64_t set = TestWord(start, 0, size, [=](size_t i) { return !Equal(p[i], zero); });
      uint64_t left = TestWord(start, 1, size, [=](size_t i) { return Equal(p[i], p[i - 1]); });
      const uint64_t up =
          TestWord(start, width, size, [=](size_t i) { return Equal(p[i], p[i - width]); });
      uint64_t row_starts = 0;
      for (; row_start < start + kWord; row_start += width)
        row_starts |= uint64_t{1} << (row_start - start);
      left &= ~row_starts;
      // If the pixel to the left is in the same run and also equals the one above it, that link
      // has joined the same two runs already.
      bits[word] = {set, set & ~left, {0, set & up & ~(left & up << 1), 0}, 0};
      if (!diagonals) continue;
      const auto equals_before = [=](size_t begin, size_t back) {
        return set & ~up &
               TestWord(start, begin, size, [=](size_t i) { return Equal(p[i], p[i - back]); });
      };
      const uint64_t row_ends = row_starts >> 1 | uint64_t{row_start == start + kWord}
                                                      << (kWord - 1);
      bits[word].links[0] = equals_before(width + 1, width + 1) & ~row_starts & ~left;
      bits[word].links[2] = equals_before(width, width - 1) & ~row_ends;
    }
  });
}

uint32_t CountRuns(PixelBits* bits, size_t words) {
  uint32_t runs = 0;
  for (size_t word = 0; word < words; ++word) {
    bits[word].runs_before = runs;
    runs += __builtin_popcountll(bits[word].run_starts);
  }
  return runs;
}

PIXGRAPH_INLINE uint32_t RunAt(const PixelBits* bits, size_t pixel) {
  const PixelBits& word = bits[pixel / kWord];
  return word.runs_before + __builtin_popcountll(word.run_starts << (kWord - 1 - pixel % kWord));
}

PIXGRAPH_INLINE uint32_t FindRoot(uint32_t* parents, uint32_t run) {
  // Nearly all runs are within two steps of their root, and steps past the root do no harm, so
  // taking two unasked saves most of the branches that could not be predicted.
  uint32_t at = parents[parents[run]];
  while (parents[at] != at) at = parents[at] = parents[parents[at]];
  return parents[run] = at;
}

uint32_t JoinRuns(const PixelBits* bits, size_t words, size_t width, uint32_t runs,
                  uint32_t* regions) {
  uint32_t* parents = regions;
  for (size_t run = 0; run <= runs; ++run) parents[run] = uint32_t(run);
  for (size_t word = 0; word < words; ++word) {
    for (size_t side = 0; side < 3; ++side) {
      for (uint64_t links = bits[word].links[side]; links; links &= links - 1) {
        const size_t pixel = word * kWord + __builtin_ctzll(links);
        const uint32_t a = FindRoot(parents, RunAt(bits, pixel));
        const uint32_t b = FindRoot(parents, RunAt(bits, pixel + side - 1 - width));
        parents[simd::AtLeast(a, b)] = simd::AtMost(a, b);
      }
    }
  }
  // A parent comes before its children, so it has been given its region by the time they ask.
  uint32_t count = 0;
  for (size_t run = 1; run <= runs; ++run) {
    const uint32_t parent = parents[run];
    count += parent == run;
    regions[run] = Choose(parent == run, count, regions[parent]);
  }
  return count;
}

void Paint(const PixelBits* bits, size_t size, size_t first, size_t last, const uint32_t* regions,
           int64_t offset, int64_t* labels) {
  for (size_t word = first; word < last; ++word) {
    auto [foreground, run_starts, links, run] = bits[word];
    int64_t* out = labels + word * kWord;
    const size_t count = simd::AtMost(size - word * kWord, kWord);
    if (count == kWord && (foreground == 0 || (~foreground | run_starts) == 0)) {
      const int64_t label = foreground ? offset + regions[run] : 0;
      for (size_t k = 0; k < kWord; ++k) out[k] = label;
      continue;
    }
    for (size_t k = 0; k < count; ++k, foreground >>= 1, run_starts >>= 1) {
      run += run_starts & 1;
      out[k] = (offset + regions[run]) & -int64_t(foreground & 1);
    }
  }
}

}  // namespace

constinit const RegionKernels kRegions = {Mark, CountRuns, JoinRuns, Paint};

}  // namespace pixgraph::PIXGRAPH_TARGET
