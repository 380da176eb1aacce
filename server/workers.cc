#include "server/workers.h"

#include <utility>

namespace allocwatch {

Workers::~Workers() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool Workers::Submit(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (closing_ || unfinished_ >= max_threads_ + max_waiting_) return false;
  waiting_.push_back(std::move(work));
  if (++unfinished_ > threads_.size() && threads_.size() < max_threads_) {
    threads_.emplace_back([this] { Serve(); });
  }
  wake_.notify_one();
  return true;
}

void Workers::Serve() {
  std::unique_lock lock(mutex_);
  while (true) {
    wake_.wait(lock, [this] { return closing_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    std::function<void()> work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    std::exchange(work, nullptr)();
    lock.lock();
    --unfinished_;
  }
}

Periodic::Periodic(absl::Duration interval, std::function<void()> work)
    : thread_([this, interval, work = std::move(work)] {
        while (true) {
          work();
          std::unique_lock lock(mutex_);
          wake_.wait_for(lock, absl::ToChronoNanoseconds(interval),
                         [this] { return closing_ || woken_; });
          if (closing_) return;
          woken_ = false;
        }
      }) {}

Periodic::~Periodic() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Periodic::Wake() {
  const std::lock_guard lock(mutex_);
  woken_ = true;
  wake_.notify_one();
}

}  // namespace allocwatch
