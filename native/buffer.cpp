#include "buffer.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <new>
#include <vector>

namespace pixgraph {
namespace {

constexpr std::align_val_t kCacheLine{64};
constexpr size_t kHugePage = size_t{2} << 20;
#if defined(PIXGRAPH_SANITIZED)
constexpr size_t kLarge = SIZE_MAX;  // ASan knows where a block ends only if it is on the heap.
#else
constexpr size_t kLarge = 2 * kHugePage;
#endif

// Large blocks that were freed lately. The system zeroes each page of a new block as it is first
// touched, which takes longer than most kernels do, so a loop over images reuses its blocks.
class Spares {
 public:
  void* Take(size_t capacity) {
    const std::lock_guard lock(mutex_);
    const auto fits = [&](Block block) { return block.capacity == capacity; };
    if (const auto found = std::find_if(blocks_.rbegin(), blocks_.rend(), fits);
        found != blocks_.rend()) {
      void* memory = found->memory;
      blocks_.erase(found.base() - 1);
      bytes_ -= capacity;
      return memory;
    }
    ShrinkTo(bytes_ - std::min(bytes_, capacity));  // The new block takes the place of old ones.
    return nullptr;
  }

  void Keep(void* memory, size_t capacity) {
    if (capacity > kMostBytes) {
      munmap(memory, capacity);
      return;
    }
    const std::lock_guard lock(mutex_);
    ShrinkTo(kMostBytes - capacity);
    blocks_.push_back({memory, capacity});
    bytes_ += capacity;
  }

  Spares() { blocks_.reserve(kMostBytes / kLarge); }  // So that Keep cannot throw.
  std::mutex& mutex() { return mutex_; }

 private:
  static constexpr size_t kMostBytes = size_t{256} << 20;

  struct Block {
    void* memory;
    size_t capacity;
  };

  void ShrinkTo(size_t bytes) {
    while (bytes_ > bytes) {
      munmap(blocks_.front().memory, blocks_.front().capacity);
      bytes_ -= blocks_.front().capacity;
      blocks_.erase(blocks_.begin());
    }
  }

  std::mutex mutex_;
  std::vector<Block> blocks_;  // The oldest first.
  size_t bytes_ = 0;
};

// Never destroyed, since arrays may be freed as the process exits.
Spares& spares = *new Spares;
[[maybe_unused]] const int fork_handlers =
    pthread_atfork([] { spares.mutex().lock(); }, [] { spares.mutex().unlock(); },
                   [] { spares.mutex().unlock(); });

void* MapBlock(size_t capacity) {
  void* memory =
      mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#if defined(MADV_HUGEPAGE)
  madvise(memory, capacity, MADV_HUGEPAGE);
#endif
  return memory;
}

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
  if (size < kLarge) {
    memory_ = {operator new(size, kCacheLine), Release{size}};
    return;
  }
  const size_t capacity = (size + kHugePage - 1) / kHugePage * kHugePage;
  void* spare = spares.Take(capacity);
  memory_ = {spare ? spare : MapBlock(capacity), Release{capacity}};
}

void Buffer::Release::operator()(void* memory) const {
  if (capacity < kLarge) return operator delete(memory, kCacheLine);
  spares.Keep(memory, capacity);
}

}  // namespace pixgraph
