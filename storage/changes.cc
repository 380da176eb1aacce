#include "storage/changes.h"

#include "model/comparison.h"
#include "model/derived_version.h"
#include "storage/damage.h"
#include "util/proto_time.h"
#include "util/status.h"

namespace allocwatch::storage {
namespace {

// For the indexed column `facts_only`. Most questions want all but the 1s, and reboot controls are
// sought among all the hosts' changes.
int ClassOfChange(const v1::CardChange& change) {
  if (change.kind() == v1::CardChange::KIND_FACTS) return 1;
  return IsRebootControl(change) ? -1 : 0;
}

}  // namespace

absl::Status InsertChange(Connection& db, CardHistoryId card_history, const StoredChange& change) {
  return db.ExecuteWithChecksum(
      R"(
      INSERT INTO changes (host, slot, facts_only, start_time, run, before_run, data, checksum)
      VALUES (?, ?, ?, ?, ?, ?, ?, ?))",
      {card_history.host, card_history.number, ClassOfChange(change.change),
       FromProto(change.change.time()), change.after_run, change.before_run,
       Blob{change.change.SerializeAsString()}});
}

absl::Status DeleteChangesFrom(Connection& db, CardHistoryId card_history,
                               const IndexedRun& first) {
  return db.Execute(R"(
      DELETE FROM changes
      WHERE host = ? AND slot = ? AND facts_only IN (-1, 0, 1) AND (start_time, run) >= (?, ?))",
                    {card_history.host, card_history.number, first.time, first.key});
}

absl::Status ReplaceChanges(Connection& db, CardHistoryId card_history,
                            const std::vector<StoredChange>& changes) {
  RETURN_IF_ERROR(db.Execute("DELETE FROM changes WHERE host = ? AND slot = ? AND facts_only <= 0",
                             {card_history.host, card_history.number}));
  for (const StoredChange& change : changes)
    RETURN_IF_ERROR(InsertChange(db, card_history, change));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<StoredChange>> LoadChanges(Connection& db, CardHistoryId card_history,
                                                      bool with_facts) {
  std::vector<StoredChange> changes;
  RETURN_IF_ERROR(db.TryQuery(
      R"(
      SELECT host, slot, facts_only, start_time, run, before_run, data, checksum FROM changes
      WHERE host = ? AND slot = ? AND facts_only <= ? ORDER BY start_time, run)",
      {card_history.host, card_history.number, with_facts}, [&](const Row& row) {
        changes.push_back({row.Int(5), row.Int(4)});
        if (row.MatchesChecksum(7) && ParseStored(row.Bytes(6), changes.back().change)) {
          return absl::OkStatus();
        }
        return DerivedDataDamaged("a change point", card_history.host);
      }));
  return changes;
}

absl::Status VisitRebootControls(Connection& db,
                                 absl::FunctionRef<void(Key host, v1::CardChange&)> visit) {
  v1::CardChange change;
  // CROSS JOIN fixes the order, so that the index skips all other changes. A host that an
  // earlier release indexed has its controls among those.
  return db.TryQuery(
      R"(
      SELECT c.host, c.slot, facts_only, start_time, run, before_run, data, c.checksum
      FROM slots s CROSS JOIN changes c
      WHERE c.host = s.host AND c.slot = s.slot AND facts_only = -1
      UNION ALL
      SELECT c.host, c.slot, facts_only, start_time, run, before_run, data, c.checksum
      FROM indexed_hosts i CROSS JOIN changes c
      WHERE version != ? AND c.host = i.host AND facts_only = 0)",
      {kDerivedVersion}, [&](const Row& row) {
        if (!row.MatchesChecksum(7) || !ParseStored(row.Bytes(6), change)) {
          return DerivedDataDamaged("a change point", row.Int(0));
        }
        if (IsRebootControl(change)) visit(row.Int(0), change);
        return absl::OkStatus();
      });
}

absl::Status InsertAcknowledgement(Connection& db, Key host, const StoredAcknowledgement& stored) {
  return db.Execute(R"(
      INSERT INTO acknowledgements (host, card, first_time, last_time, data)
      VALUES (?, ?, ?, ?, ?))",
                    {host, stored.card, stored.first_time, stored.last_time,
                     Blob{stored.acknowledgement.SerializeAsString()}});
}

absl::StatusOr<std::vector<StoredAcknowledgement>> LoadAcknowledgements(Connection& db, Key host) {
  std::vector<StoredAcknowledgement> stored;
  RETURN_IF_ERROR(db.Query(
      R"(
      SELECT card, first_time, last_time, data, rowid FROM acknowledgements WHERE host = ?
      ORDER BY rowid)",
      {host}, [&](const Row& row) {
        stored.push_back({row.Text(0), row.Time(1), row.Time(2), {}, row.Int(4)});
        // The change stays accepted without its note.
        ParseOrLog(row.Bytes(3), stored.back().acknowledgement, "the note on an accepted change");
      }));
  return stored;
}

}  // namespace allocwatch::storage
