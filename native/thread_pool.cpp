#include "thread_pool.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

namespace pixgraph {
namespace {

class Pool {
 public:
  void Run(size_t helpers, const std::function<void()>& job) {
    const std::unique_lock turn(turn_, std::try_to_lock);
    if (!turn) return job();

    std::unique_lock lock(mutex_);
    Hire(helpers);
    job_ = &job;
    failure_ = nullptr;
    openings_ = helpers;
    for (size_t i = 0; i < helpers; ++i) posted_.notify_one();
    Work(lock);
    openings_ = 0;  // A helper that has not woken yet would find nothing left to do.
    // The helpers are on their last tasks, and waking from a sleep can take longer than those do.
    lock.unlock();
    const auto patience = std::chrono::steady_clock::now() + std::chrono::microseconds(100);
    while (working_ > 0 && std::chrono::steady_clock::now() < patience) continue;
    lock.lock();
    finished_.wait(lock, [&] { return working_ == 0; });
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void Hire(size_t helpers) {
    try {
      for (; hired_ < helpers; ++hired_) std::thread([this] { Serve(); }).detach();
    } catch (const std::system_error&) {
      // The system allows no more threads. Those that exist do all the tasks.
    }
  }

  [[noreturn]] void Serve() {
    std::unique_lock lock(mutex_);
    for (;;) {
      posted_.wait(lock, [&] { return openings_ > 0; });
      --openings_;
      Work(lock);
      if (working_ == 0) finished_.notify_one();
    }
  }

  void Work(std::unique_lock<std::mutex>& lock) {
    std::exception_ptr failure;
    ++working_;
    lock.unlock();
    try {
      (*job_)();
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    --working_;
    if (failure) failure_ = failure;
  }

  std::mutex turn_, mutex_;
  std::condition_variable posted_, finished_;
  const std::function<void()>* job_ = nullptr;
  std::exception_ptr failure_;
  size_t hired_ = 0, openings_ = 0;
  std::atomic<size_t> working_ = 0;
};

// Never destroyed, since its threads outlive main. A forked child has none of those threads, and
// may have been handed locked mutexes, so it starts anew.
Pool* pool = new Pool;
[[maybe_unused]] const int fork_handler = pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });

std::atomic<size_t> requested_threads = 0;

size_t UsableProcessors() {
#if defined(__linux__)
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(std::thread::hardware_concurrency(), 1u);
}

}  // namespace

size_t NumThreads() {
  const size_t requested = requested_threads;
  return requested ? requested : UsableProcessors();
}

void SetNumThreads(size_t count) { requested_threads = count; }

void ShareTasks(size_t count, const std::function<void(Tasks&)>& work) {
  Tasks tasks(count);
  const size_t threads = count > 1 ? std::min(count, NumThreads()) : 1;
  if (threads == 1) return work(tasks);
  pool->Run(threads - 1, [&] {
    try {
      work(tasks);
    } catch (...) {
      tasks.Abandon();
      throw;
    }
  });
}

void ForEachPiece(size_t count, size_t piece, const std::function<void(size_t, size_t)>& work) {
  ShareTasks((count + piece - 1) / piece, [&](Tasks& tasks) {
    while (const auto task = tasks.Next()) {
      work(*task * piece, std::min(count, (*task + 1) * piece));
    }
  });
}

}  // namespace pixgraph
