// Writes a small program that repeats one cell and needs nothing of allocwatch.

#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "allocwatch/v1/analysis.pb.h"

namespace allocwatch {

struct RepeatSource {
  std::string text;
  // The command that builds it, from a file named repeat.cc.
  std::string build;
};

// Unimplemented for a series whose conditions take more than one plain process.
absl::StatusOr<RepeatSource> WriteRepeatSource(const v1::CellComparison& cell);

}  // namespace allocwatch
