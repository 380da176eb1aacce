// The curves of a run, series by series.

#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "allocwatch/v1/query.pb.h"

namespace allocwatch::answers {

struct SeriesCurves {
  std::string name;
  std::vector<const v1::Curve*> curves;
  std::set<uint64_t> sizes;
};

std::vector<SeriesCurves> BySeries(const v1::RunResult& result);

// The one curve that best stands for a series: its whole cycle, or else its costliest phase.
const v1::Curve& LeadCurve(const SeriesCurves& series);

// In nanoseconds; 0 where the curve lacks that size.
double TimeAt(const v1::Curve& curve, uint64_t size);

// Empty for 0.
std::string TimeText(double ns);

}  // namespace allocwatch::answers
