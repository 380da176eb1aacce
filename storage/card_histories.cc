#include "storage/card_histories.h"

#include <array>
#include <optional>

#include "absl/strings/str_cat.h"
#include "storage/damage.h"
#include "storage/query_while.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

constexpr std::array kCardHistoryTables = {"slots", "slot_runs", "rollups", "changes"};

constexpr char kSelectIndexedRuns[] = R"(
    SELECT start_time, run, fact_set, configuration, gpu_index, imported, disturbed, layout,
           checksum, host, slot
    FROM slot_runs WHERE host = ? AND slot = ? )";

absl::Status VisitIndexedRuns(Connection& db, CardHistoryId card_history, absl::string_view order,
                              absl::FunctionRef<bool(const IndexedRun&)> visit) {
  bool intact = true;
  const auto read = [&](const Row& row) {
    const IndexedRun run = {
        .key = row.Int(1),
        .time = row.Time(0),
        .fact_set = row.Int(2),
        .configuration = row.Int(3),
        .layout = row.Int(7),
        .gpu_index = row.IsNull(4) ? std::nullopt : std::optional(row.Uint32(4)),
        .imported = row.Bool(5),
        .disturbed = row.Bool(6)};
    // The host and slot as stored: a scan also returns a row in which they are damaged.
    intact = row.MatchesChecksum(
        8, {row.Int(9), row.Int(10), run.time, run.key, run.fact_set, run.configuration,
            run.gpu_index, run.imported, run.disturbed, run.layout});
    return intact && visit(run);
  };
  RETURN_IF_ERROR(QueryWhile(db, absl::StrCat(kSelectIndexedRuns, order),
                             {card_history.host, card_history.number}, read));
  return intact ? absl::OkStatus() : DerivedDataDamaged("a card's list of runs", card_history.host);
}

}  // namespace

absl::StatusOr<std::vector<CardHistoryId>> ListCardHistories(Connection& db, Key host) {
  std::vector<CardHistoryId> card_histories;
  RETURN_IF_ERROR(
      db.Query("SELECT slot FROM slots WHERE host = ? ORDER BY slot", {host}, [&](const Row& row) {
        card_histories.push_back({host, row.Int(0)});
      }));
  return card_histories;
}

absl::StatusOr<std::vector<IndexedRun>> LoadCardHistory(Connection& db,
                                                        CardHistoryId card_history) {
  std::vector<IndexedRun> runs;
  RETURN_IF_ERROR(
      VisitIndexedRuns(db, card_history, "ORDER BY start_time, run", [&](const IndexedRun& run) {
        runs.push_back(run);
        return true;
      }));
  return runs;
}

absl::Status VisitCardHistoryBackwards(Connection& db, CardHistoryId card_history,
                                       absl::FunctionRef<bool(const IndexedRun&)> visit) {
  return VisitIndexedRuns(db, card_history, "ORDER BY start_time DESC, run DESC", visit);
}

absl::StatusOr<std::optional<CardHistoryId>> FindCardHistoryOfRun(Connection& db, Key run) {
  std::optional<CardHistoryId> card_history;
  // CROSS JOIN fixes the order, which makes this one look-up for each of the host's cards.
  RETURN_IF_ERROR(db.Query(R"(
      SELECT s.host, s.slot FROM runs r CROSS JOIN slots s CROSS JOIN slot_runs sr
      WHERE r.key = ? AND s.host = r.host AND sr.host = s.host AND sr.slot = s.slot
        AND sr.start_time = r.start_time AND sr.run = r.key)",
                           {run}, [&](const Row& row) {
                             card_history = CardHistoryId{row.Int(0), row.Int(1)};
                           }));
  return card_history;
}

absl::Status AddToCardHistory(Connection& db, CardHistoryId card_history, const IndexedRun& run) {
  RETURN_IF_ERROR(db.ExecuteWithChecksum(
      "INSERT INTO slots (host, slot, past, checksum) VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING",
      {card_history.host, card_history.number, Blob{}}));
  return db.ExecuteWithChecksum(
      R"(
      INSERT INTO slot_runs (host, slot, start_time, run, fact_set, configuration, gpu_index,
                             imported, disturbed, layout, checksum)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
      {card_history.host, card_history.number, run.time, run.key, run.fact_set, run.configuration,
       run.gpu_index, run.imported, run.disturbed, run.layout});
}

absl::Status ClearCardHistories(Connection& db, Key host) {
  for (const char* table : kCardHistoryTables) {
    RETURN_IF_ERROR(db.Execute(absl::StrCat("DELETE FROM ", table, " WHERE host = ?"), {host}));
  }
  return absl::OkStatus();
}

absl::Status DeleteOrphanedRows(Connection& db) {
  for (const char* table : kCardHistoryTables) {
    RETURN_IF_ERROR(db.Execute(
        absl::StrCat("DELETE FROM ", table, " WHERE host NOT IN (SELECT key FROM hosts)")));
  }
  return db.Execute("DELETE FROM summaries WHERE run NOT IN (SELECT key FROM runs)");
}

absl::Status SavePast(Connection& db, CardHistoryId card_history, const v1::CardStanding& past) {
  return db.ExecuteWithChecksum(
      "UPDATE slots SET past = ?3, checksum = ?4 WHERE host = ?1 AND slot = ?2",
      {card_history.host, card_history.number, Blob{past.SerializeAsString()}});
}

absl::StatusOr<v1::CardStanding> LoadPast(Connection& db, CardHistoryId card_history) {
  v1::CardStanding past;
  RETURN_IF_ERROR(db.TryQuery(
      "SELECT host, slot, past, checksum FROM slots WHERE host = ? AND slot = ?",
      {card_history.host, card_history.number}, [&](const Row& row) {
        if (row.MatchesChecksum(3) && ParseStored(row.Bytes(2), past)) return absl::OkStatus();
        return DerivedDataDamaged("a card's comparison with its past", card_history.host);
      }));
  return past;
}

}  // namespace allocwatch::storage
