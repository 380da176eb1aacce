// Lines up the curves of many runs, which may differ in series, sizes and method.

#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "analysis/constants.h"
#include "model/summary.h"

namespace allocwatch {

// One series and phase, with every size that any of the runs measured, ascending.
struct CurveLayout {
  std::string series;
  std::string phase;
  std::vector<uint64_t> sizes;
  // For each size, the time of the series' longest phase, which is its cycle where it has one.
  std::vector<double> cycle_ns;
  DriftPrior drift = kHostMemoryDrift;
  // A control beside series that are not.
  bool is_control = false;
  // Its index among the layouts, which is where most runs have its curve too.
  size_t position = 0;
};

// In the order of CurveBefore.
std::vector<CurveLayout> LayOut(absl::Span<const RunSummary* const> runs);

size_t CountCells(absl::Span<const CurveLayout> layouts);

// The run's curve for `layout`. Failing that, another curve of the series, if it lists failures
// that may explain the gap. Otherwise null.
const CurveSummary* FindCurve(const RunSummary& run, const CurveLayout& layout);

// Lists with an entry for each size stay off the heap up to this length.
inline constexpr size_t kUsualSizeCount = 32;

}  // namespace allocwatch
