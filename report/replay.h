// What a pool saved in the replays of some runs.

#pragma once

#include "allocwatch/v1/query.pb.h"
#include "report/document.h"
#include "util/json.h"

namespace allocwatch {

// Both are empty where no run has a replay both as recorded and through a pool. `program_ns`
// is what the recorded program itself spent in those calls, or 0 where the recording is not at
// hand.
Document ReplayDocument(const v1::ShowRunsResponse& answer, double program_ns = 0);
Json ReplayJson(const v1::ShowRunsResponse& answer, double program_ns = 0);

}  // namespace allocwatch
