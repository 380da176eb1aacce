// How `run` and `watch` end.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "allocwatch/v1/job.pb.h"
#include "client/exit_status.h"
#include "client/output.h"
#include "client/store.h"
#include "report/suggested_commands.h"

namespace allocwatch {

bool HasRuns(const v1::Job& job);

// InvalidArgument where every host refused the job as being beyond its limits.
absl::Status CheckNotRefused(const v1::Job& job);

struct OutcomeOptions {
  // For PrintAnswer().
  std::string store;
  CommandTarget target;
  // What to give `explain` instead of the job's id, where the store is not kept.
  std::string file;
  // For ReplayDocument().
  double program_ns = 0;
};

// Prints the job's runs and an opinion on them, and then names every host that did not finish.
absl::StatusOr<Exit> PrintOutcome(const Connection& connection, const v1::Job& job,
                                  const OutputFlags& output, const OutcomeOptions& options);

}  // namespace allocwatch
