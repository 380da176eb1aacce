// Finds the hosts that a user means.

#pragma once

#include <vector>

#include "allocwatch/v1/job.pb.h"
#include "storage/hosts.h"

namespace allocwatch {

enum class HostScope {
  // Every host in the store.
  kAll,
  // All but the retired, unless they are named.
  kCurrent,
  // Those that can be given a job: joined and not retired. Naming another is an error.
  kMeasurable,
};

// In natural order. An empty choice means every host in `scope`, and only that may find none: a
// name or label that matches nothing is NotFound, listing what exists.
absl::StatusOr<std::vector<storage::HostRecord>> ChooseHosts(storage::Connection& db,
                                                             const v1::HostChoice& choice,
                                                             HostScope scope);

}  // namespace allocwatch
