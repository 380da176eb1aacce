// Runs and their raw samples.

#pragma once

#include <optional>
#include <vector>

#include "allocwatch/v1/measurement.pb.h"
#include "storage/fact_sets.h"
#include "storage/replicate_codec.h"
#include "storage/sqlite.h"

namespace allocwatch::storage {

struct RunRef {
  Key key = 0;
  Key host = 0;
  // Empty for an imported run.
  std::optional<Key> job;
  v1::State state = v1::STATE_UNSPECIFIED;
  uint32_t stored_replicate_count = 0;

  bool operator==(const RunRef&) const = default;
};

absl::StatusOr<std::optional<RunRef>> FindRun(Connection& db, absl::string_view id);

// Stores `run` with no replicates yet. Its own host and host_id are ignored.
absl::StatusOr<Key> InsertRun(Connection& db, const v1::Run& run, Key host, std::optional<Key> job);

// A run whose description or facts are damaged comes without them, and with a note that says so.
absl::StatusOr<v1::Run> LoadRun(Connection& db, Key run);

// Only its id, state and disturbed mark, which cost far less to read.
absl::StatusOr<v1::Run> LoadRunOutline(Connection& db, Key run);

// Saves the state, reason, notes and disturbed mark of a run that LoadRun returned.
absl::Status UpdateRun(Connection& db, Key key, const v1::Run& run);

// The runs of one host for one job, in order.
absl::StatusOr<std::vector<RunRef>> RunsOfTask(Connection& db, Key job, Key host);

// The host's runs that have ended, oldest first.
absl::StatusOr<std::vector<RunRef>> EndedRunsOfHost(Connection& db, Key host);

absl::StatusOr<RunRef> LoadRunRef(Connection& db, Key run);

// When the host's latest measured, not imported, run up to `until` began.
absl::StatusOr<std::optional<absl::Time>> LatestStartTime(Connection& db, Key host,
                                                          absl::Time until);

// Removes the run with its samples and summary. Its host must then be reindexed.
absl::Status DeleteRun(Connection& db, Key run);

// False where the run has this series and number already, which then stays as it is.
absl::StatusOr<bool> InsertReplicate(Connection& db, Key run, const v1::Replicate& replicate);

absl::StatusOr<bool> HasReplicates(Connection& db, Key run);

// In the order stored.
absl::Status ForEachReplicate(Connection& db, Key run,
                              absl::FunctionRef<absl::Status(v1::Replicate)> visit);

absl::StatusOr<v1::RunData> LoadRunData(Connection& db, Key run);

// All of a run's replicates at once, in order, but for any that are damaged.
absl::StatusOr<std::vector<const v1::Replicate*>> LoadReplicates(Connection& db, Key run,
                                                                 ReplicateArena& arena);

}  // namespace allocwatch::storage
