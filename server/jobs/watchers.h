// Tells those who watch a job of each change, at a pace that a large job can afford.

#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "allocwatch/v1/job.pb.h"
#include "server/workers.h"
#include "storage/sqlite.h"

namespace allocwatch {

// Thread-safe.
class JobWatchers {
 public:
  using Load = std::function<absl::StatusOr<v1::Job>(storage::Key job)>;
  // Must not block. Returns false to be called no more.
  using Watcher = std::function<bool(const absl::StatusOr<v1::Job>&)>;

  explicit JobWatchers(Load load);

  // `watcher` is called soon, after changes, and at least every few seconds.
  void Add(storage::Key job, Watcher watcher);

  void Changed(storage::Key job);
  // A host came or went, which may show in any job.
  void AllChanged();

 private:
  struct Watched {
    std::vector<Watcher> watchers;
    bool changed = true;
  };

  void Publish();

  const Load load_;
  std::mutex mutex_;
  std::map<storage::Key, Watched> jobs_;
  Periodic publisher_;
};

}  // namespace allocwatch
