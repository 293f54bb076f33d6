// Stopping long work early, for Ctrl-C or a timeout.
#pragma once

#include <time.h>

#include <cstdint>
#include <functional>

namespace pixgraph {

// While one of these lives, its thread calls `check` now and then. That stops the work by throwing.
class Stoppable {
 public:
  explicit Stoppable(std::function<void()> check) : check_(std::move(check)) { innermost_ = this; }
  Stoppable(const Stoppable&) = delete;
  ~Stoppable() { innermost_ = outer_; }

  // Call this between pieces of work. It does nothing on the pool's own threads.
  static void Check() {
    Stoppable* const self = innermost_;
    if (!self || Milliseconds() < self->due_) return;
    self->check_();
    self->due_ = Milliseconds() + kInterval;
  }

 private:
  static int64_t Milliseconds() {
    timespec now;
#if defined(CLOCK_MONOTONIC_COARSE)
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);  // Cheap enough to read for each row.
#else
    clock_gettime(CLOCK_MONOTONIC, &now);
#endif
    return int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
  }

  // A check may wait 5 ms for the GIL, and most kernels are done before the first.
  static constexpr int64_t kInterval = 200;
  static inline thread_local Stoppable* innermost_ = nullptr;

  const std::function<void()> check_;
  Stoppable* const outer_ = innermost_;  // A signal's handler may call a kernel too.
  int64_t due_ = Milliseconds() + kInterval;
};

}  // namespace pixgraph
