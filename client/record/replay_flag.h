// --replay, for the commands that take a plan.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "client/flags.h"
#include "model/plan.h"

namespace allocwatch {

void DeclareReplayFlag(Flags& flags, std::string& recording);

// BuildPlan(), or the plan that replays `recording` where that is not empty. It warns of any part
// that it leaves out, and sets `program_ns` to ReplayPart's.
absl::StatusOr<v1::Plan> BuildPlanOrReplay(const PlanFlags& flags, const std::string& recording,
                                           double* program_ns = nullptr);

}  // namespace allocwatch
