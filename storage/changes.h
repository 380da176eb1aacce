// The change points of each card history, and who accepted them.

#pragma once

#include <string>
#include <vector>

#include "allocwatch/v1/query.pb.h"
#include "storage/card_histories.h"
#include "storage/sqlite.h"

namespace allocwatch::storage {

struct StoredChange {
  // The last run before the change and the first after it.
  Key before_run = 0;
  Key after_run = 0;
  // Its host is named as it was at the time.
  v1::CardChange change;
};

absl::Status InsertChange(Connection& db, CardHistoryId card_history, const StoredChange& change);

// Drops the changes whose first run is `first` or a later one.
absl::Status DeleteChangesFrom(Connection& db, CardHistoryId card_history, const IndexedRun& first);

// Stores anew what LoadChanges gave without facts.
absl::Status ReplaceChanges(Connection& db, CardHistoryId card_history,
                            const std::vector<StoredChange>& changes);

// Oldest first. Changes of configuration that had no effect come only `with_facts`.
absl::StatusOr<std::vector<StoredChange>> LoadChanges(Connection& db, CardHistoryId card_history,
                                                      bool with_facts);

// Those of every card in the store: see IsRebootControl.
absl::Status VisitRebootControls(Connection& db,
                                 absl::FunctionRef<void(Key host, v1::CardChange&)> visit);

// Covers the changes of one card whose first run lies between two times, both included. Rows
// are only ever added, and the latest that covers a change says whether it is accepted.
struct StoredAcknowledgement {
  std::string card;
  absl::Time first_time;
  absl::Time last_time;
  v1::Acknowledgement acknowledgement;
  // Rises in the order of storing, over all hosts. Only loading sets it.
  int64_t sequence = 0;
};

absl::Status InsertAcknowledgement(Connection& db, Key host, const StoredAcknowledgement& stored);

// Oldest first.
absl::StatusOr<std::vector<StoredAcknowledgement>> LoadAcknowledgements(Connection& db, Key host);

}  // namespace allocwatch::storage
