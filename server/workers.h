// Threads for work that blocks, which must stay off gRPC's own.

#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/time/time.h"

namespace allocwatch {

// A pool that starts its threads as they are needed.
class Workers {
 public:
  Workers(size_t max_threads, size_t max_waiting)
      : max_threads_(max_threads), max_waiting_(max_waiting) {}
  // Finishes all work that was accepted.
  ~Workers();

  // False where too much is waiting already.
  [[nodiscard]] bool Submit(std::function<void()> work);

 private:
  void Serve();

  const size_t max_threads_;
  const size_t max_waiting_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> waiting_;
  size_t unfinished_ = 0;
  bool closing_ = false;
  std::vector<std::thread> threads_;
};

// One thread that calls `work` at once, then after each `interval`, and sooner when woken.
class Periodic {
 public:
  Periodic(absl::Duration interval, std::function<void()> work);
  // Waits for a call in progress.
  ~Periodic();

  void Wake();

 private:
  std::mutex mutex_;
  std::condition_variable wake_;
  bool woken_ = false;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace allocwatch
