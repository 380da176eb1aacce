// Whether a series needs more processes than its plan asked for, because they disagree or too few
// found a quiet core.

#pragma once

#include <optional>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "allocwatch/v1/agent_state.pb.h"
#include "model/plan.h"

namespace allocwatch {

// A series is decided once the standard error of its level is this small. Runs of an unchanged
// quiet host differ by about as much, so more processes would not sharpen a comparison.
inline constexpr double kDecidedStandardError = 0.02;
// Added processes take at most this share of the time that the planned ones took.
inline constexpr double kAddedTimeShare = 1.0 / 3;

// One figure for a process: the mean over its sizes of the logarithm of the median iteration.
// Empty for a process that failed or has no samples.
std::optional<double> ProcessLevel(const v1::Replicate& replicate);

// After the planned `steps` of `run`: one more process for the least decided series that may have
// it, if that fits in the share of time and well within `time_left`. The choice looks at the CPU
// control and the spread, never at the level, so it favours no verdict.
std::optional<PlanStep> NextAddedStep(absl::Span<const PlanStep> steps, const v1::OpenRun& run,
                                      absl::Duration time_left);

}  // namespace allocwatch
