#include "storage/slots.h"

#include "absl/strings/str_cat.h"
#include "common/status.h"
#include "storage/message.h"
#include "storage/query_while.h"

namespace allocwatch::storage {
namespace {

constexpr char kSelectSlotRuns[] = R"(
    SELECT run, start_time, fact_set, configuration, gpu_index, imported, disturbed, layout
    FROM slot_runs WHERE host = ? AND slot = ? )";

SlotRun ReadSlotRun(const Row& row) {
  return {.key = row.Int(0),
          .time = row.Time(1),
          .fact_set = row.Int(2),
          .configuration = row.Int(3),
          .layout = row.Int(7),
          .gpu_index = row.IsNull(4) ? std::nullopt : std::optional(row.Uint32(4)),
          .imported = row.Bool(5),
          .disturbed = row.Bool(6)};
}

}  // namespace

absl::StatusOr<std::vector<SlotId>> ListSlots(Connection& db, Key host) {
  std::vector<SlotId> slots;
  RETURN_IF_ERROR(
      db.Query("SELECT slot FROM slots WHERE host = ? ORDER BY slot", {host}, [&](const Row& row) {
        slots.push_back({host, row.Int(0)});
      }));
  return slots;
}

absl::StatusOr<std::vector<SlotRun>> LoadSlotRuns(Connection& db, SlotId slot) {
  std::vector<SlotRun> runs;
  RETURN_IF_ERROR(db.Query(absl::StrCat(kSelectSlotRuns, "ORDER BY start_time, run"),
                           {slot.host, slot.number},
                           [&](const Row& row) { runs.push_back(ReadSlotRun(row)); }));
  return runs;
}

absl::Status VisitSlotRunsBackwards(Connection& db, SlotId slot,
                                    absl::FunctionRef<bool(const SlotRun&)> visit) {
  return QueryWhile(db, absl::StrCat(kSelectSlotRuns, "ORDER BY start_time DESC, run DESC"),
                    {slot.host, slot.number},
                    [&](const Row& row) { return visit(ReadSlotRun(row)); });
}

absl::StatusOr<std::optional<SlotId>> FindSlotOfRun(Connection& db, Key run) {
  std::optional<SlotId> slot;
  // CROSS JOIN fixes the order, which makes this one look-up for each of the host's slots.
  RETURN_IF_ERROR(db.Query(R"(
      SELECT s.host, s.slot FROM runs r CROSS JOIN slots s CROSS JOIN slot_runs sr
      WHERE r.key = ? AND s.host = r.host AND sr.host = s.host AND sr.slot = s.slot
        AND sr.start_time = r.start_time AND sr.run = r.key)",
                           {run}, [&](const Row& row) {
                             slot = SlotId{row.Int(0), row.Int(1)};
                           }));
  return slot;
}

absl::Status AddSlotRun(Connection& db, SlotId slot, const SlotRun& run) {
  RETURN_IF_ERROR(db.Execute("INSERT INTO slots (host, slot) VALUES (?, ?) ON CONFLICT DO NOTHING",
                             {slot.host, slot.number}));
  return db.Execute(R"(
      INSERT INTO slot_runs (host, slot, start_time, run, fact_set, configuration, gpu_index,
                             imported, disturbed, layout)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?))",
                    {slot.host, slot.number, run.time, run.key, run.fact_set, run.configuration,
                     run.gpu_index, run.imported, run.disturbed, run.layout});
}

absl::Status ClearSlots(Connection& db, Key host) {
  for (const char* table : {"slots", "slot_runs", "rollups", "changes"}) {
    RETURN_IF_ERROR(db.Execute(absl::StrCat("DELETE FROM ", table, " WHERE host = ?"), {host}));
  }
  return absl::OkStatus();
}

absl::Status SavePast(Connection& db, SlotId slot, const v1::CardStanding& past) {
  return db.Execute("UPDATE slots SET past = ? WHERE host = ? AND slot = ?",
                    {Blob{past.SerializeAsString()}, slot.host, slot.number});
}

absl::StatusOr<v1::CardStanding> LoadPast(Connection& db, SlotId slot) {
  v1::CardStanding past;
  RETURN_IF_ERROR(db.TryQuery("SELECT past FROM slots WHERE host = ? AND slot = ?",
                              {slot.host, slot.number},
                              [&](const Row& row) { return ParseStored(row.Bytes(0), past); }));
  return past;
}

}  // namespace allocwatch::storage
