#include "storage/index_state.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "model/derived_version.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

// No rows give a sum of -1.
constexpr char kSelectIndexStates[] = R"(
    SELECT key, coalesce(version != ?1, 0), stale,
           coalesce(key_sum, -EXISTS (SELECT 1 FROM runs WHERE runs.host = hosts.key)),
           future_run_count, damaged_run_count
    FROM hosts LEFT JOIN indexed_hosts ON host = key )";

IndexState ReadIndexState(const Row& row) {
  return {row.Int(0), row.Bool(1), row.Bool(2), row.Int(3), row.Int(4), row.Int(5)};
}

// A host that is not stored has no row.
absl::Status QueryIndexState(Connection& db, Key host, absl::FunctionRef<void(const Row&)> visit) {
  return db.Query(absl::StrCat(kSelectIndexStates, "WHERE key = ?2"), {kDerivedVersion, host},
                  visit);
}

absl::StatusOr<std::optional<int64_t>> SumKeys(Connection& db, Key host) {
  return db.QueryInt(R"(
      SELECT (SELECT coalesce(sum((1 + (slot & 65535)) * (1 + (
                SELECT count(*) FROM slot_runs WHERE host = ?1 AND slot = slots.slot))), 0)
              FROM slots WHERE host = ?1)
           + (SELECT coalesce(sum(1 + ((slot + block + configuration) & 65535)), 0)
              FROM rollups WHERE host = ?1)
           + (SELECT coalesce(sum(1 + ((slot + facts_only) & 65535)), 0)
              FROM changes WHERE host = ?1))",
                     {host});
}

}  // namespace

absl::Status AddIndexStateBeforeFirstRun(Connection& db, Key host) {
  return db.Execute(R"(
      INSERT INTO indexed_hosts (host, version)
      SELECT ?1, ?2 WHERE NOT EXISTS (SELECT 1 FROM runs WHERE host = ?1) ON CONFLICT DO NOTHING)",
                    {host, kDerivedVersion});
}

absl::StatusOr<IndexState> LoadIndexState(Connection& db, Key host) {
  IndexState state{.host = host};
  RETURN_IF_ERROR(QueryIndexState(db, host, [&](const Row& row) { state = ReadIndexState(row); }));
  return state;
}

absl::StatusOr<std::vector<IndexState>> ListIndexStates(Connection& db) {
  std::vector<IndexState> states;
  RETURN_IF_ERROR(db.Query(kSelectIndexStates, {kDerivedVersion},
                           [&](const Row& row) { states.push_back(ReadIndexState(row)); }));
  return states;
}

absl::StatusOr<std::vector<IndexState>> ListIncompleteIndexes(Connection& db, absl::Time now) {
  // Has an entry for every host to list.
  std::map<Key, int64_t> future_run_counts;
  RETURN_IF_ERROR(db.Query("SELECT host FROM runs INDEXED BY runs_by_time WHERE start_time > ?",
                           {now + kClockTolerance},
                           [&](const Row& row) { ++future_run_counts[row.Int(0)]; }));
  RETURN_IF_ERROR(db.Query(R"(
      SELECT host FROM indexed_hosts
      WHERE version != ? OR stale OR future_run_count OR damaged_run_count)",
                           {kDerivedVersion},
                           [&](const Row& row) { future_run_counts.try_emplace(row.Int(0)); }));
  std::vector<IndexState> states;
  for (const auto& entry : future_run_counts) {
    RETURN_IF_ERROR(QueryIndexState(db, entry.first, [&](const Row& row) {
      IndexState& state = states.emplace_back(ReadIndexState(row));
      if (state.future_run_count != entry.second) state.stale = true;
    }));
  }
  return states;
}

absl::StatusOr<bool> HasLostRows(Connection& db, const IndexState& state) {
  if (!state.current()) return false;
  ASSIGN_OR_RETURN(const std::optional<int64_t> sum, SumKeys(db, state.host));
  return sum != state.key_sum;
}

absl::Status MarkCurrent(Connection& db, const IndexState& state) {
  ASSIGN_OR_RETURN(const std::optional<int64_t> sum, SumKeys(db, state.host));
  return db.Execute(
      R"(
      REPLACE INTO indexed_hosts (host, version, key_sum, future_run_count, damaged_run_count)
      VALUES (?, ?, ?, ?, ?))",
      {state.host, kDerivedVersion, sum, state.future_run_count, state.damaged_run_count});
}

absl::Status MarkStale(Connection& db, Key host) {
  return db.Execute(R"(
      INSERT INTO indexed_hosts (host, version, stale) VALUES (?, ?, 1)
      ON CONFLICT DO UPDATE SET stale = 1)",
                    {host, kDerivedVersion});
}

}  // namespace allocwatch::storage
