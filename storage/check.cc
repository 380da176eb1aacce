#include "storage/check.h"

#include <map>

#include "absl/strings/str_cat.h"
#include "allocwatch/v1/agent_service.pb.h"
#include "allocwatch/v1/operations.pb.h"
#include "storage/card_histories.h"
#include "storage/changes.h"
#include "storage/damage.h"
#include "storage/fact_sets.h"
#include "storage/index_state.h"
#include "storage/replicate_codec.h"
#include "storage/run_columns.h"
#include "storage/summaries.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

constexpr size_t kMaxProblems = 100;

enum class DataKind { kRecord, kDerived };

class Checker {
 public:
  explicit Checker(Connection& db) : db_(db) {}

  absl::StatusOr<CheckReport> Run() {
    for (const auto step :
         {&Checker::CheckFile, &Checker::CheckRuns, &Checker::CheckReplicates,
          &Checker::CheckFactSets, &Checker::CheckMessages, &Checker::CheckSummaries,
          &Checker::CheckHosts, &Checker::CheckCardHistories}) {
      absl::Status status = (this->*step)();
      if (!status.ok() && !absl::IsDataLoss(status)) return status;
      if (!status.ok()) Report(DataKind::kRecord, status.message());
    }
    return report_;
  }

 private:
  template <typename... Parts>
  void Report(DataKind kind, const Parts&... parts) {
    if (kind == DataKind::kRecord) report_.record_damaged = true;
    if (report_.problems.size() < kMaxProblems) report_.problems.push_back(absl::StrCat(parts...));
  }

  // Reports the damage that reading found, and passes other errors on.
  template <typename... Parts>
  absl::Status ReportIfDamaged(const absl::Status& read, DataKind kind, const Parts&... parts) {
    if (!absl::IsDataLoss(read)) return read;
    Report(kind, parts..., " cannot be read");
    return absl::OkStatus();
  }

  absl::Status CheckFile() {
    RETURN_IF_ERROR(db_.Query("PRAGMA main.integrity_check", {}, [&](const Row& row) {
      if (row.Bytes(0) != "ok") Report(DataKind::kRecord, row.Bytes(0));
    }));
    return db_.Query("PRAGMA main.foreign_key_check", {}, [&](const Row& row) {
      const bool derived = row.Bytes(0) == "slots" || row.Bytes(0) == "summaries";
      Report(derived ? DataKind::kDerived : DataKind::kRecord, "a row of ", row.Bytes(0),
             " refers to a missing row of ", row.Bytes(2));
    });
  }

  absl::Status CheckRuns() {
    const std::string sql = absl::StrCat(R"(
        SELECT details, checksum, id, state, stored_replicate_count,
               (SELECT count(*) FROM replicates WHERE run = runs.key), thinned, column_sum != )",
                                         kRunColumnSum, " FROM runs");
    return db_.Query(sql, {}, [&](const Row& row) {
      ++report_.run_count;
      v1::Run run;
      if (!row.MatchesChecksum(1) || !ParseStored(row.Bytes(0), run) || row.Int(3) == 0 ||
          !v1::State_IsValid(static_cast<int>(row.Int(3)))) {
        Report(DataKind::kRecord, "run ", row.Bytes(2), ": its description cannot be read");
      } else if (row.Bool(7)) {
        Report(DataKind::kRecord, "run ", row.Bytes(2),
               ": its state, time, host or GPU is not what was stored");
      }
      if (row.Int(5) != row.Int(4) && !(row.Bool(6) && row.Int(5) == 0)) {
        Report(DataKind::kRecord, "run ", row.Bytes(2), " has ", row.Int(5), " of its ", row.Int(4),
               " replicates");
      }
    });
  }

  absl::Status CheckReplicates() {
    return db_.Query("SELECT id, series, number, data FROM replicates JOIN runs ON runs.key = run",
                     {}, [&](const Row& row) {
                       ++report_.replicate_count;
                       if (ReplicateArena arena; DecodeReplicate(row.Bytes(3), arena.New()).ok())
                         return;
                       Report(DataKind::kRecord, "run ", row.Bytes(0), ": replicate ", row.Int(2),
                              " of ", row.Bytes(1), " cannot be read");
                     });
  }

  absl::Status CheckFactSets() {
    RETURN_IF_ERROR(db_.TryQuery(
        "SELECT fact_set, min(id), count(*) FROM runs GROUP BY fact_set", {}, [&](const Row& row) {
          return ReportIfDamaged(
              LoadFactSet(db_, row.Int(0)).status(), DataKind::kRecord, "the facts of run ",
              row.Bytes(1), row.Int(2) > 1 ? absl::StrCat(" and ", row.Int(2) - 1, " more") : "");
        }));
    return db_.TryQuery("SELECT configuration FROM slot_runs EXCEPT SELECT fact_set FROM runs", {},
                        [&](const Row& row) {
                          return ReportIfDamaged(LoadFactSet(db_, row.Int(0)).status(),
                                                 DataKind::kDerived, "a set of facts");
                        });
  }

  // `sql` gives a message, and what to call it.
  template <typename Message>
  absl::Status CheckColumn(const char* sql) {
    return db_.Query(sql, {}, [&](const Row& row) {
      if (Message message; ParseStored(row.Bytes(0), message)) return;
      Report(DataKind::kRecord, row.Bytes(1), " cannot be read");
    });
  }

  absl::Status CheckMessages() {
    RETURN_IF_ERROR(
        CheckColumn<v1::Hello>("SELECT hello, 'the description of host ' || name FROM hosts"));
    RETURN_IF_ERROR(CheckColumn<v1::Plan>("SELECT plan, 'the plan of job ' || id FROM jobs"));
    RETURN_IF_ERROR(CheckColumn<v1::Schedule>("SELECT data, 'schedule ' || name FROM schedules"));
    RETURN_IF_ERROR(CheckColumn<v1::Alert>("SELECT data, 'alert number ' || key FROM alerts"));
    return CheckColumn<v1::Acknowledgement>(
        "SELECT data, 'the note on a change of ' || card FROM acknowledgements");
  }

  absl::Status CheckSummaries() {
    return db_.TryQuery(
        R"(
        SELECT key, id, stored_replicate_count, EXISTS (SELECT 1 FROM replicates WHERE run = runs.key),
               (SELECT stale FROM indexed_hosts WHERE indexed_hosts.host = runs.host),
               host, state IN (3, 4)
        FROM runs WHERE state >= 3)",
        {}, [&](const Row& row) {
          // Once a run's samples are gone, its summary is the record.
          const DataKind kind = row.Bool(3) ? DataKind::kDerived : DataKind::kRecord;
          const absl::StatusOr<std::optional<RunSummary>> summary = LoadSummary(db_, row.Int(0));
          const bool about_to_be_made = row.Bool(3) && row.Bool(4);
          if (summary.ok() && !*summary && row.Int(2) > 0 && !about_to_be_made) {
            Report(kind, "run ", row.Bytes(1), ": its summary is missing");
          }
          if (row.Bool(6) && summary.ok() && *summary && !(*summary)->curves.empty()) {
            ++runs_with_results_[row.Int(5)];
          }
          return ReportIfDamaged(summary.status(), kind, "run ", row.Bytes(1), ": its summary");
        });
  }

  absl::Status CheckHosts() {
    return db_.TryQuery(R"(
        SELECT key, name, EXISTS (
          SELECT 1 FROM slot_runs s LEFT JOIN runs r ON r.key = s.run
          WHERE s.host = hosts.key
            AND (s.host, s.start_time, s.fact_set, s.gpu_index, s.imported, s.disturbed, TRUE)
                IS NOT (r.host, r.start_time, r.fact_set, r.gpu_index, r.imported, r.disturbed,
                        r.state IN (3, 4))),
               (SELECT count(*) FROM slot_runs WHERE host = hosts.key)
        FROM hosts)",
                        {}, [&](const Row& row) -> absl::Status {
                          host_names_[row.Int(0)] = row.Text(1);
                          ASSIGN_OR_RETURN(const IndexState state, LoadIndexState(db_, row.Int(0)));
                          ASSIGN_OR_RETURN(const bool rows_lost, HasLostRows(db_, state));
                          const bool runs_unlisted =
                              runs_with_results_[state.host] >
                              row.Int(3) + state.future_run_count + state.damaged_run_count;
                          if (rows_lost || ((row.Bool(2) || runs_unlisted) && !state.stale)) {
                            Report(DataKind::kDerived, "host ", row.Bytes(1),
                                   ": its derived data does not match its runs");
                          }
                          return absl::OkStatus();
                        });
  }

  absl::Status CheckCardHistories() {
    const auto report = [&](const absl::Status& read, Key host, const char* what) {
      return ReportIfDamaged(read, DataKind::kDerived, "host ", host_names_[host], ": ", what);
    };
    RETURN_IF_ERROR(db_.TryQuery(
        "SELECT host, slot FROM slots UNION SELECT host, slot FROM slot_runs UNION SELECT host, "
        "slot FROM changes",
        {}, [&](const Row& row) -> absl::Status {
          const CardHistoryId card{row.Int(0), row.Int(1)};
          RETURN_IF_ERROR(
              report(LoadCardHistory(db_, card).status(), card.host, "a card's list of runs"));
          RETURN_IF_ERROR(
              report(LoadPast(db_, card).status(), card.host, "a card's comparison with its past"));
          return report(LoadChanges(db_, card, /*with_facts=*/true).status(), card.host,
                        "a change point");
        }));
    return db_.TryQuery("SELECT host, slot, block, configuration FROM rollups", {},
                        [&](const Row& row) {
                          const RollupId id{{row.Int(0), row.Int(1)}, row.Int(2), row.Int(3)};
                          return report(LoadRollup(db_, id).status(), row.Int(0), "a roll-up");
                        });
  }

  Connection& db_;
  CheckReport report_;
  std::map<Key, std::string> host_names_;
  // By host: how many runs belong in its card histories.
  std::map<Key, int64_t> runs_with_results_;
};

}  // namespace

absl::StatusOr<CheckReport> CheckStore(Connection& db) {
  // One snapshot for all the steps.
  if (!db.in_transaction()) RETURN_IF_ERROR(db.Execute("BEGIN"));
  return Checker(db).Run();
}

}  // namespace allocwatch::storage
