// How `run` and `watch` end.

#pragma once

#include "absl/status/statusor.h"
#include "allocwatch/v1/job.pb.h"
#include "client/exit_status.h"
#include "client/output.h"
#include "client/store.h"

namespace allocwatch {

bool HasRuns(const v1::Job& job);

// InvalidArgument where every host refused the job as being beyond its limits.
absl::Status CheckNotRefused(const v1::Job& job);

// Prints the job's runs, with `explain` their findings, and then names every host that did not
// finish. `store` is for PrintAnswer().
absl::StatusOr<Exit> PrintOutcome(const Connection& connection, const std::string& store,
                                  const v1::Job& job, const OutputFlags& output, bool explain);

}  // namespace allocwatch
