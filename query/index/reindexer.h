// Rebuilds derived data from the stored runs, while the store goes on serving.

#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "storage/database.h"
#include "storage/index_state.h"
#include "util/clock.h"
#include "util/mutex.h"

namespace allocwatch::query {

// Works one host at a time. Summarising samples is most of the cost, and is done on snapshots in
// parallel. The writer is held only to rebuild one host's card histories from its summaries.
// Thread-safe. No method may be called from inside a write.
class Reindexer {
 public:
  struct Counts {
    int64_t run_count = 0;
    int64_t damaged_run_count = 0;
  };
  using Progress = std::function<void(int64_t done_host_count, int64_t host_count)>;

  Reindexer(storage::Database& store, Clock clock) : store_(store), clock_(std::move(clock)) {}

  // Rebuilds everything of one host, even summaries that look right.
  absl::StatusOr<Counts> Reindex(storage::Key host);

  // Marks the hosts that have lost derived rows as stale. It reads every card history's index.
  absl::Status FindLostRows();
  // The same for these hosts alone. Says whether any had.
  absl::StatusOr<bool> FindLostRows(absl::Span<const storage::Key> hosts);

  // Rebuilds stale hosts and then outdated ones, until none is left or `limit` has passed. A host
  // that is too damaged to rebuild is logged and passed over.
  absl::Status CatchUp(absl::Duration limit, const Progress& progress = {});

  // Runs `work`. If it meets damaged derived data, rebuilds that host and runs `work` again.
  absl::Status RepairAndRetry(absl::FunctionRef<absl::Status()> work);

  // The same for a query, which should see the newest runs: stale hosts are rebuilt first, for a
  // bounded time.
  absl::Status WithRepair(absl::FunctionRef<absl::Status()> work);

 private:
  enum class Summaries { kAll, kDamagedOrOutdated };

  absl::Status RebuildPending(bool with_outdated, absl::Duration limit, const Progress& progress);
  absl::Status RebuildIfPending(storage::Key host);
  absl::StatusOr<Counts> Rebuild(storage::Key host, Summaries which);

  storage::Database& store_;
  const Clock clock_;
  // Held while a pending host is rebuilt, so that two threads do not both do it.
  Mutex rebuild_mutex_;
  Mutex mutex_;
  // When to try again each host whose rebuild failed.
  std::map<storage::Key, CondVar::Deadline> retry_times_ ABSL_GUARDED_BY(mutex_);
  // The same after a failure of the whole store, such as a full disk.
  CondVar::Deadline store_retry_time_ ABSL_GUARDED_BY(mutex_);
  absl::Status store_error_ ABSL_GUARDED_BY(mutex_);
};

// What an answer should say of the derived data behind it: hosts that are not rebuilt yet, and runs
// that are left out. `name_if_covered` gives null for a host that the answer is not about.
absl::StatusOr<std::vector<std::string>> IndexWarnings(
    storage::Connection& db, absl::Time now,
    absl::FunctionRef<const std::string*(storage::Key host)> name_if_covered);

}  // namespace allocwatch::query
