// Whether each host's derived data is up to date. It is rebuilt a whole host at a time.

#pragma once

#include <cstdint>
#include <vector>

#include "storage/sqlite.h"

namespace allocwatch::storage {

// A time farther ahead of the clock than this is a wrong date. It is wide enough for a local time
// that was read as UTC.
inline constexpr absl::Duration kClockTolerance = absl::Hours(24);

struct IndexState {
  Key host = 0;
  // Other code than this release's made it.
  bool outdated = false;
  // It is damaged, or no longer matches the host's runs.
  bool stale = false;
  // A sum over the keys of its card histories, roll-ups and changes. No query reads a row that is
  // missing or whose key is damaged, so only this shows one.
  int64_t key_sum = 0;
  // Runs that were left out of the card histories.
  int64_t future_run_count = 0;
  int64_t damaged_run_count = 0;

  bool current() const { return !outdated && !stale; }
  bool operator==(const IndexState&) const = default;
};

// Every host with runs has a state from then on, so one that is missing shows lost rows.
absl::Status AddIndexStateBeforeFirstRun(Connection& db, Key host);

// A host with no derived data yet is current.
absl::StatusOr<IndexState> LoadIndexState(Connection& db, Key host);

// For every host.
absl::StatusOr<std::vector<IndexState>> ListIndexStates(Connection& db);

// For the hosts that are not current or have runs left out. One is also `stale` if the clock has
// since moved past its runs, either way.
absl::StatusOr<std::vector<IndexState>> ListIncompleteIndexes(Connection& db, absl::Time now);

// Whether the host's rows no longer give `state.key_sum`. False unless the state is current.
absl::StatusOr<bool> HasLostRows(Connection& db, const IndexState& state);

// Records that the host is current, with the rows that it has now and the runs that `state` left
// out.
absl::Status MarkCurrent(Connection& db, const IndexState& state);

absl::Status MarkStale(Connection& db, Key host);

}  // namespace allocwatch::storage
