// Ratios as colours, with a row for each card and a column for each size.

#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "allocwatch/v1/analysis.pb.h"
#include "report/charts/chart.h"

namespace allocwatch {

struct HeatCell {
  double ratio = 1;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
};

struct HeatRow {
  std::string label;
  std::string link;
  // By size.
  std::map<uint64_t, HeatCell> cells;
};

// `rows` come worst first. The first two dozen are named. The rest share thin strips, each showing
// the worst of its cards at each size, so the picture stays the same size however large the lab.
Chart HeatMap(const std::string& title, const std::string& subtitle,
              const std::vector<HeatRow>& rows);

}  // namespace allocwatch
