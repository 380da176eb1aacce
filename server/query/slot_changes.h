// The changes in one slot's history.

#pragma once

#include <string>
#include <vector>

#include "absl/types/span.h"
#include "analysis/options.h"
#include "server/query/reader.h"
#include "storage/changes.h"

namespace allocwatch::query {

// The changes of every kind whose first run is `steady[from]` or a later one, oldest first.
std::vector<storage::StoredChange> FindSlotChanges(Reader& reader, absl::Span<const SlotRun> steady,
                                                   size_t from, const JudgeOptions& options);

// The stored changes of times alone, oldest first.
std::vector<storage::StoredChange> LoadTimingChanges(Reader& reader, SlotId slot);

std::string CardOfChange(const v1::CardChange& change);

// Null where nobody has accepted the change.
const v1::Acknowledgement* FindAcknowledgement(
    absl::Span<const storage::StoredAcknowledgement> of_host, const v1::CardChange& change);

}  // namespace allocwatch::query
