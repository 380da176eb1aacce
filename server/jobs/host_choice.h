// Finds the hosts that a user means.

#pragma once

#include <string>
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

std::vector<std::string> NamesOf(const std::vector<storage::HostRecord>& hosts);

// A bare key, such as "rack", stands for every value of it.
bool HasLabel(const storage::HostRecord& host, const std::string& label);

// In natural order. An empty choice means every host in `scope`, and only that may find none: a
// name or label that matches nothing is NotFound, listing what exists.
absl::StatusOr<std::vector<storage::HostRecord>> ChooseHosts(storage::Connection& db,
                                                             const v1::HostChoice& choice,
                                                             HostScope scope);

}  // namespace allocwatch
