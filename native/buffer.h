// Memory for results and for scratch space.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <memory>

namespace pixgraph {

// Multiplies sizes. Throws std::bad_alloc if no allocation could be that large.
size_t CheckedProduct(std::initializer_list<size_t> sizes);

// Uninitialised bytes, aligned to a cache line.
class Buffer {
 public:
  explicit Buffer(size_t size);

  size_t size() const { return size_; }

  template <typename T = std::byte>
  T* data() const {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Release {
    size_t capacity;
    void operator()(void* memory) const;
  };

  size_t size_;
  std::unique_ptr<void, Release> memory_;
};

}  // namespace pixgraph
