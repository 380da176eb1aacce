// What a replicate's CPU control says about each of its sizes.

#pragma once

#include <compare>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "allocwatch/v1/measurement.pb.h"

namespace allocwatch {

// A core is quiet while its loop takes at most this many times the best. A busy sibling thread
// doubles it, and steps of the clock frequency mostly stay below.
inline constexpr double kQuietTolerance = 1.2;

// A size needs this many processes on a quiet core: half of the default, and enough for a spread.
inline constexpr uint32_t kFewestQuietProcesses = 4;

// The state of the core while one size was measured. Quiet ones come first, and then faster ones.
struct CoreReading {
  bool contended = false;
  // 0 where no control was timed.
  uint64_t loop_ns = 0;
  auto operator<=>(const CoreReading&) const = default;
};

// The fastest loop that any process of one series knew of. A later one may have found a faster one.
uint64_t BestLoopNs(absl::Span<const v1::Replicate* const> replicates);

// For the size at `index`, against the result of BestLoopNs. Without a control, every size is as
// the replicate is marked.
CoreReading CoreReadingAt(const v1::Replicate& replicate, int index, uint64_t best_ns);

// Takes sizes out together with their readings, which are matched to them by position.
void EraseSizes(v1::Replicate& replicate, absl::FunctionRef<bool(const v1::SizeResult&)> unwanted);

}  // namespace allocwatch
