// Which runs of a card may be taken as repeats of one another.

#pragma once

#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "common/summary.h"
#include "server/query/reader.h"

namespace allocwatch::query {

// Cuts a card's runs at every change of its times or its configuration. A reboot alone cuts
// nothing, so what it does to the times counts as noise until it is found to be a change.
class Stretches {
 public:
  // Without a slot, only the configuration cuts.
  Stretches(Reader& reader, std::optional<SlotId> slot);

  // Also cuts just before `run`.
  void CutAt(const SlotRun& run);

  bool Together(const SlotRun& a, const SlotRun& b) const;

  // `runs`, oldest first, as the history of a CardRuns.
  std::vector<const RunSummary*> AsHistory(absl::Span<const SlotRun> runs) const;

 private:
  Reader& reader_;
  // The first run after each cut, oldest first.
  std::vector<SlotRun> cuts_;
};

}  // namespace allocwatch::query
