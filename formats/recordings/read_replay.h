// The part of a recording that a replay sends to hosts.

#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "model/replay.h"

namespace allocwatch {

// A replay ends once the recorded allocations have taken this long, as after kMaxReplayCalls.
inline constexpr uint64_t kMaxReplayAllocationNs = 10'000'000'000;

struct ReplayPart {
  ReplaySteps steps;
  // What the recorded program spent in them, less what its frees probably spent waiting.
  double program_ns = 0;
  // Which part, for the series' name: "-process3-first50000". Empty for the whole.
  std::string suffix;
  // The same in words, and what else was left out.
  std::vector<std::string> notes;
};

// Takes the process that spent longest in calls, from its start. `in` must be able to seek. All
// errors are InvalidArgument.
absl::StatusOr<ReplayPart> ReadReplayPart(std::istream& in);

}  // namespace allocwatch
