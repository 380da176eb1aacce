// SIGINT and SIGTERM as a request to stop.

#pragma once

#include <functional>
#include <thread>

#include "absl/synchronization/notification.h"
#include "absl/time/time.h"

namespace allocwatch {

// Catches both signals while it lives; only one may live at a time. If stopping hangs, another
// signal a second or more later ends the process at once. Child processes are not affected.
class StopSignal {
 public:
  // `on_stop` runs once, on a thread of its own, when a signal comes. The destructor waits for it.
  explicit StopSignal(std::function<void()> on_stop = {});
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;
  ~StopSignal();

  bool requested() const { return requested_.HasBeenNotified(); }
  void Wait() const { requested_.WaitForNotification(); }
  // Whether a signal came within `limit`.
  bool WaitFor(absl::Duration limit) const {
    return requested_.WaitForNotificationWithTimeout(limit);
  }

 private:
  absl::Notification requested_;
  std::thread listener_;
};

}  // namespace allocwatch
