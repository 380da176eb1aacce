// The files of a bug report for a driver's vendor.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "allocwatch/v1/query.pb.h"

namespace allocwatch {

struct BundleInput {
  // Of one GPU model.
  v1::CompareResponse comparison;
  // Neither may be empty.
  std::vector<v1::RunData> a;
  std::vector<v1::RunData> b;
  // The sides had more runs than these.
  bool shortened = false;
};

// Replaces the names of hosts, and UUIDs.
void Anonymise(BundleInput& input);

// Each file's contents, by its name.
absl::StatusOr<std::map<std::string, std::string>> BundleFiles(const BundleInput& input);

}  // namespace allocwatch
