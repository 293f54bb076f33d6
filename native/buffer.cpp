#include "buffer.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <new>

namespace pixgraph {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

size_t CheckedProduct(std::initializer_list<size_t> sizes) {
  size_t product = 1;
  bool overflowed = false;
  for (const size_t size : sizes) {
    if (size == 0) return 0;
    overflowed |= __builtin_mul_overflow(product, size, &product);
  }
  if (overflowed || product > PTRDIFF_MAX / 2) throw std::bad_alloc();
  return product;
}

Buffer::Buffer(size_t size) : size_(size) {
  const bool large = size >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, kCacheLine, size ? size : 1)) throw std::bad_alloc();
#if defined(MADV_HUGEPAGE)
  if (large) madvise((void*)(uintptr_t(memory) & ~4095ul), size, MADV_HUGEPAGE);
#endif
  memory_ = {memory, Release{size}};
}

void Buffer::Release::operator()(void* memory) const { std::free(memory); }

}  // namespace pixgraph
