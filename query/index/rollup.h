// Which of a card's runs are stored pooled, so that a history need not read each one.

#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "storage/card_histories.h"

namespace allocwatch::query {

// A card's undisturbed runs are rolled up in blocks of this many, counted from its first. A new run
// then redoes one small block, and a year of daily runs reads as a dozen rows.
inline constexpr size_t kRollupRuns = 32;

// Some of a card's undisturbed runs. Each configuration with several runs there has a roll-up.
struct RollupSpan {
  // As in storage::RollupId: a block's number, or for a week, -1 less the place of its first run.
  int64_t block = 0;
  absl::Span<const storage::IndexedRun> runs;
};

// The block itself, and then each week's part of it that no later run can join, for histories by
// week. `steady` holds all the card's undisturbed runs.
std::vector<RollupSpan> SpansOfBlock(absl::Span<const storage::IndexedRun> steady, size_t block);

}  // namespace allocwatch::query
