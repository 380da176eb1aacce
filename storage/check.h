// Looks for damage in a store.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "storage/sqlite.h"

namespace allocwatch::storage {

struct CheckReport {
  // Empty for a sound store. At most 100.
  std::vector<std::string> problems;
  int64_t run_count = 0;
  int64_t replicate_count = 0;
};

// Checks SQLite's own structures and references, and that every run's samples are there and can be
// read. Damage is reported; other failures are errors.
absl::StatusOr<CheckReport> CheckStore(Connection& db);

}  // namespace allocwatch::storage
