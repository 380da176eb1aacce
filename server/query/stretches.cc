#include "server/query/stretches.h"

#include "absl/algorithm/container.h"
#include "common/proto_time.h"
#include "server/query/slot_changes.h"

namespace allocwatch::query {

Stretches::Stretches(Reader& reader, std::optional<SlotId> slot) : reader_(reader) {
  if (!slot) return;
  for (const storage::StoredChange& stored : LoadTimingChanges(reader, *slot)) {
    cuts_.push_back({.key = stored.after_run, .time = FromProto(stored.change.time())});
  }
}

void Stretches::CutAt(const SlotRun& run) {
  cuts_.insert(absl::c_upper_bound(cuts_, run, storage::RanBefore), run);
}

bool Stretches::Together(const SlotRun& a, const SlotRun& b) const {
  return a.configuration == b.configuration &&
         absl::c_upper_bound(cuts_, a, storage::RanBefore) ==
             absl::c_upper_bound(cuts_, b, storage::RanBefore);
}

std::vector<const RunSummary*> Stretches::AsHistory(absl::Span<const SlotRun> runs) const {
  std::vector<const RunSummary*> history;
  for (size_t i = 0; i < runs.size(); ++i) {
    if (i > 0 && !Together(runs[i - 1], runs[i])) history.push_back(nullptr);
    history.push_back(&reader_.Summary(runs[i].key));
  }
  return history;
}

}  // namespace allocwatch::query
