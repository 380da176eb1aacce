#include "storage/runs.h"

#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/str_cat.h"
#include "storage/damage.h"
#include "storage/index_state.h"
#include "storage/replicate_codec.h"
#include "storage/run_columns.h"
#include "util/proto_time.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

// The subquery sorts keys alone, so that no blob passes through the sorter.
constexpr char kReplicatesOfRun[] = R"(
    SELECT data FROM replicates WHERE key IN (SELECT key FROM replicates WHERE run = ?)
    ORDER BY key)";

std::string RunDetails(v1::Run run, bool has_job) {
  run.clear_id();
  if (has_job) run.clear_job_id();
  run.clear_host_id();
  run.clear_host();
  run.clear_gpu_index();
  run.clear_state();
  run.clear_start_time();
  run.mutable_facts()->clear_configuration();
  run.clear_imported();
  run.clear_disturbed();
  run.clear_stored_replicate_count();
  return run.SerializeAsString();
}

constexpr char kSelectRunRef[] = "SELECT key, host, job, state, stored_replicate_count FROM runs ";

RunRef ReadRunRef(const Row& row) {
  return {.key = row.Int(0),
          .host = row.Int(1),
          .job = row.IsNull(2) ? std::nullopt : std::optional(row.Int(2)),
          .state = static_cast<v1::State>(row.Int(3)),
          .stored_replicate_count = row.Uint32(4)};
}

absl::Status UpdateColumnSum(Connection& db, Key run) {
  return db.Execute(absl::StrCat("UPDATE runs SET column_sum = ", kRunColumnSum, " WHERE key = ?"),
                    {run});
}

}  // namespace

absl::StatusOr<std::optional<RunRef>> FindRun(Connection& db, absl::string_view id) {
  std::optional<RunRef> run;
  RETURN_IF_ERROR(db.Query(absl::StrCat(kSelectRunRef, "WHERE id = ?"), {id},
                           [&](const Row& row) { run = ReadRunRef(row); }));
  return run;
}

absl::StatusOr<std::vector<RunRef>> RunsOfTask(Connection& db, Key job, Key host) {
  std::vector<RunRef> runs;
  RETURN_IF_ERROR(db.Query(absl::StrCat(kSelectRunRef, "WHERE job = ? AND host = ? ORDER BY key"),
                           {job, host}, [&](const Row& row) { runs.push_back(ReadRunRef(row)); }));
  return runs;
}

absl::StatusOr<std::vector<RunRef>> EndedRunsOfHost(Connection& db, Key host) {
  std::vector<RunRef> runs;
  RETURN_IF_ERROR(db.Query(
      absl::StrCat(kSelectRunRef, "WHERE host = ? AND state >= 3 ORDER BY start_time, key"), {host},
      [&](const Row& row) { runs.push_back(ReadRunRef(row)); }));
  return runs;
}

absl::StatusOr<RunRef> LoadRunRef(Connection& db, Key run) {
  absl::StatusOr<RunRef> found = absl::NotFoundError("that run is no longer stored");
  RETURN_IF_ERROR(db.Query(absl::StrCat(kSelectRunRef, "WHERE key = ?"), {run},
                           [&](const Row& row) { found = ReadRunRef(row); }));
  return found;
}

absl::StatusOr<Key> InsertRun(Connection& db, const v1::Run& run, Key host,
                              std::optional<Key> job) {
  ASSIGN_OR_RETURN(const Key fact_set, InternFactSet(db, run.facts()));
  const std::string details = RunDetails(run, job.has_value());
  RETURN_IF_ERROR(AddIndexStateBeforeFirstRun(db, host));
  absl::StatusOr<Key> key = db.Insert(
      R"(
      INSERT INTO runs (id, host, job, gpu_index, state, start_time, fact_set, imported, disturbed,
                        stored_replicate_count, details, checksum)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, ?))",
      {run.id(), host, job, run.has_gpu_index() ? Value(run.gpu_index()) : Value(std::nullopt),
       run.state(), FromProto(run.start_time()), fact_set, run.imported(), run.disturbed(),
       Blob{details}, Checksum(details)});
  if (key.ok()) RETURN_IF_ERROR(UpdateColumnSum(db, *key));
  return key;
}

absl::StatusOr<v1::Run> LoadRun(Connection& db, Key run) {
  v1::Run result;
  const auto note_damage = [&](const std::string& what) {
    LogErrorOnce(absl::StrCat("run ", result.id(), ": ", what, " damaged; run `allocwatch check`"));
    const std::string note = absl::StrCat("In the store, ", what, " damaged.");
    if (!absl::c_linear_search(result.notes(), note)) result.add_notes(note);
  };
  std::optional<Key> fact_set;
  const auto read = [&](const Row& row) {
    const bool intact = row.MatchesChecksum(1) && ParseStored(row.Bytes(0), result);
    if (!intact) result.Clear();
    result.set_id(row.Text(2));
    if (!row.IsNull(3)) result.set_job_id(row.Text(3));
    result.set_host_id(row.Text(4));
    result.set_host(row.Text(5));
    if (!row.IsNull(6)) result.set_gpu_index(row.Uint32(6));
    result.set_state(static_cast<v1::State>(row.Int(7)));
    *result.mutable_start_time() = ToProto(row.Time(8));
    result.set_imported(row.Bool(9));
    result.set_disturbed(row.Bool(10));
    result.set_stored_replicate_count(row.Uint32(11));
    fact_set = row.Int(12);
    if (!intact) note_damage("its description is");
  };
  RETURN_IF_ERROR(db.Query(R"(
      SELECT details, checksum, runs.id, jobs.id, hosts.id, hosts.name, gpu_index, state,
             start_time, imported, disturbed, stored_replicate_count, fact_set
      FROM runs JOIN hosts ON hosts.key = host LEFT JOIN jobs ON jobs.key = job
      WHERE runs.key = ?)",
                           {run}, read));
  if (!fact_set) return absl::NotFoundError("that run is no longer stored");
  absl::StatusOr<v1::Facts> facts = LoadFactSet(db, *fact_set);
  if (absl::IsDataLoss(facts.status())) {
    note_damage("its facts are");
    return result;
  }
  RETURN_IF_ERROR(facts.status());
  result.mutable_facts()->mutable_configuration()->swap(*facts->mutable_configuration());
  return result;
}

absl::StatusOr<v1::Run> LoadRunOutline(Connection& db, Key run) {
  absl::StatusOr<v1::Run> found = absl::NotFoundError("that run is no longer stored");
  RETURN_IF_ERROR(
      db.Query("SELECT id, state, disturbed FROM runs WHERE key = ?", {run}, [&](const Row& row) {
        v1::Run& outline = found.emplace();
        outline.set_id(row.Text(0));
        outline.set_state(static_cast<v1::State>(row.Int(1)));
        outline.set_disturbed(row.Bool(2));
      }));
  return found;
}

absl::Status UpdateRun(Connection& db, Key key, const v1::Run& run) {
  const std::string details = RunDetails(run, !run.imported());
  RETURN_IF_ERROR(db.Execute(
      "UPDATE runs SET state = ?, disturbed = ?, details = ?, checksum = ? WHERE key = ?",
      {run.state(), run.disturbed(), Blob{details}, Checksum(details), key}));
  return UpdateColumnSum(db, key);
}

absl::StatusOr<std::optional<absl::Time>> LatestStartTime(Connection& db, Key host,
                                                          absl::Time until) {
  std::optional<absl::Time> latest;
  RETURN_IF_ERROR(db.Query(R"(
      SELECT start_time FROM runs WHERE host = ? AND start_time <= ? AND NOT imported
      ORDER BY start_time DESC LIMIT 1)",
                           {host, until}, [&](const Row& row) { latest = row.Time(0); }));
  return latest;
}

absl::Status DeleteRun(Connection& db, Key run) {
  for (const char* sql :
       {"DELETE FROM replicates WHERE run = ?", "DELETE FROM summaries WHERE run = ?",
        "DELETE FROM unreviewed_runs WHERE run = ?",
        "UPDATE alert_cards SET held_run = NULL, held_time = NULL WHERE held_run = ?",
        "DELETE FROM runs WHERE key = ?"}) {
    RETURN_IF_ERROR(db.Execute(sql, {run}));
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> InsertReplicate(Connection& db, Key run, const v1::Replicate& replicate) {
  ASSIGN_OR_RETURN(const std::string data, EncodeReplicate(replicate));
  RETURN_IF_ERROR(
      db.Execute("INSERT INTO replicates (run, series, number, data) VALUES (?, ?, ?, ?) ON "
                 "CONFLICT DO NOTHING",
                 {run, replicate.series(), replicate.number(), Blob{data}}));
  if (db.changes() == 0) return false;
  RETURN_IF_ERROR(db.Execute(
      "UPDATE runs SET stored_replicate_count = stored_replicate_count + 1 WHERE key = ?", {run}));
  return true;
}

absl::StatusOr<bool> HasReplicates(Connection& db, Key run) {
  ASSIGN_OR_RETURN(const auto found,
                   db.QueryInt("SELECT 1 FROM replicates WHERE run = ? LIMIT 1", {run}));
  return found.has_value();
}

absl::Status ForEachReplicate(Connection& db, Key run,
                              absl::FunctionRef<absl::Status(v1::Replicate)> visit) {
  return db.TryQuery(kReplicatesOfRun, {run}, [&](const Row& row) -> absl::Status {
    ASSIGN_OR_RETURN(v1::Replicate replicate, DecodeReplicate(row.Bytes(0)));
    return visit(std::move(replicate));
  });
}

absl::StatusOr<std::vector<const v1::Replicate*>> LoadReplicates(Connection& db, Key run,
                                                                 ReplicateArena& arena) {
  std::vector<const v1::Replicate*> replicates;
  RETURN_IF_ERROR(db.Query(kReplicatesOfRun, {run}, [&](const Row& row) {
    v1::Replicate& replicate = arena.New();
    if (DecodeReplicate(row.Bytes(0), replicate).ok()) replicates.push_back(&replicate);
  }));
  return replicates;
}

absl::StatusOr<v1::RunData> LoadRunData(Connection& db, Key run) {
  v1::RunData data;
  ASSIGN_OR_RETURN(*data.mutable_run(), LoadRun(db, run));
  RETURN_IF_ERROR(ForEachReplicate(db, run, [&](v1::Replicate replicate) {
    *data.add_replicates() = std::move(replicate);
    return absl::OkStatus();
  }));
  return data;
}

}  // namespace allocwatch::storage
