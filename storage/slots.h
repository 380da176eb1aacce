// Finished runs in order of time, by slot: one GPU of a host, through any replacements of its card.

#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "allocwatch/v1/query.pb.h"
#include "storage/sqlite.h"

namespace allocwatch::storage {

struct SlotId {
  Key host = 0;
  // From 0 on each host. A rebuild may renumber them.
  int64_t number = 0;

  auto operator<=>(const SlotId&) const = default;
};

// Enough of a run to choose it by.
struct SlotRun {
  Key key = 0;
  absl::Time time;
  Key fact_set = 0;
  // The fact set without the boot id, which far more runs share.
  Key configuration = 0;
  // Equal for runs of the same series, phases and sizes; 0 where that is not known.
  int64_t layout = 0;
  std::optional<uint32_t> gpu_index;
  bool imported = false;
  bool disturbed = false;
};

// The order of history. Runs of one moment are in the order in which they were stored.
inline bool RanBefore(const SlotRun& a, const SlotRun& b) {
  return std::tie(a.time, a.key) < std::tie(b.time, b.key);
}

absl::StatusOr<std::vector<SlotId>> ListSlots(Connection& db, Key host);

// Oldest first.
absl::StatusOr<std::vector<SlotRun>> LoadSlotRuns(Connection& db, SlotId slot);

// Newest first, for as long as `visit` returns true.
absl::Status VisitSlotRunsBackwards(Connection& db, SlotId slot,
                                    absl::FunctionRef<bool(const SlotRun&)> visit);

// Empty for a run that has no place in history.
absl::StatusOr<std::optional<SlotId>> FindSlotOfRun(Connection& db, Key run);

// Makes the slot where it is new.
absl::Status AddSlotRun(Connection& db, SlotId slot, const SlotRun& run);

// Drops the host's slots with their roll-ups and changes, before a rebuild.
absl::Status ClearSlots(Connection& db, Key host);

// How the slot's latest steady run stands against its past.
absl::Status SavePast(Connection& db, SlotId slot, const v1::CardStanding& past);
absl::StatusOr<v1::CardStanding> LoadPast(Connection& db, SlotId slot);

}  // namespace allocwatch::storage
