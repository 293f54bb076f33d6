// The one thread pool.
#pragma once

#include <atomic>
#include <cstddef>
#include <functional>
#include <optional>

#include "stopping.h"

namespace pixgraph {

// The most threads that one kernel uses, the caller's included.
size_t NumThreads();
// 0 means one for each processor that this process may run on.
void SetNumThreads(size_t count);

// Hands out the numbers below `count`, each once.
class Tasks {
 public:
  explicit Tasks(size_t count) : count_(count) {}

  std::optional<size_t> Next() {
    if (!AreWanted()) return std::nullopt;
    const size_t task = next_.fetch_add(1, std::memory_order_relaxed);
    return task < count_ ? std::optional(task) : std::nullopt;
  }

  // A long task asks this as it goes. It throws on the caller's thread, if that is told to stop.
  bool AreWanted() const {
    Stoppable::Check();
    return !abandoned_.load(std::memory_order_relaxed);
  }

  void Abandon() { abandoned_ = true; }

 private:
  const size_t count_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> abandoned_ = false;
};

// Calls `work` on this thread and on any helpers that are free; each call takes tasks until none
// is left. While the pool serves one caller, others work alone rather than wait.
void ShareTasks(size_t count, const std::function<void(Tasks&)>& work);

// Calls `work(first, last)` on pieces of [0, count), whose bounds do not depend on the threads.
void ForEachPiece(size_t count, size_t piece, const std::function<void(size_t, size_t)>& work);

}  // namespace pixgraph
